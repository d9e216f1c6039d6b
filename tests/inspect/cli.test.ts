// One real session, inspected while it lives and after it has closed.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, before, test } from "node:test";
import type { ChildReport, Snapshot } from "../../extension/wire.ts";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { INSPECT, Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { audit, type Entry, fingerprint, HOSTILE, json, log, OBEYED } from "./scenes.ts";

const COMMANDS = ["list", "log", "replay", "show sa-1", "show sa-2", "timeline", "stats", "verify", "audit"];

let box: Sandbox;
let parent: Parent;

const shell = (line: string, env = {}) => box.exec("bash", ["-o", "pipefail", "-c", line], { INSPECT, ...env });
const states = ({ children }: Snapshot) => children.map(({ state }) => state.outcome ?? state.status);

before(async () => {
  box = await Sandbox.create();
  // A parent that was woken with the second report would have read it.
  box.write("agent/subagents.json", { wake: false });
  parent = await Parent.start(box);
  await parent.subagent({ command: "spawn", prompt: `[[first]] ${HOSTILE}` });
  await parent.subagent({ command: "spawn", prompt: "[[second]] Review it.", model: "scripted/other" });
  (await box.model.next("first")).call(HOSTILE, {});
  (await box.model.next("first")).say(`Found ${HOSTILE}`);
  await parent.subagent({ command: "wait", ids: ["sa-1"] });
  await until("sa-2 to start", () => box.model.of("second").length > 0);
});
after(() => box.close());

test("a live journal is read, and a live run is no finding and is not repaired", async () => {
  const view = await json<Snapshot>(box, 0, "replay");
  assert.deepEqual(states(view), ["completed", "running"]);
  assert.equal((await json<{ journals: { live: boolean }[] }>(box, 0, "list")).journals[0]?.live, true);
  for (const command of COMMANDS) assert.equal((await box.inspect(...command.split(" "))).code, 0, command);

  const [lock = ""] = box.locks();
  assert.deepEqual(await audit(box, "--repair"), []);
  const forced = await box.inspect("audit", "--repair", "--force", lock);
  assert.equal(forced.code, 1);
  assert.match(forced.stdout, /belongs to a live run/);
  assert.deepEqual(box.locks(), [lock]);
  assert.equal(box.model.of("second")[0]?.isOpen, true);
});

test("log --follow prints each event once, as it happens and past the daemon's exit", async () => {
  const follower = spawn(INSPECT, ["log", "--follow", "--json"], { env: box.env });
  let printed = "";
  follower.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await until("the history", () => printed.includes("task_accepted"));
  (await box.model.next("second")).fail(401, `refused ${HOSTILE}`);
  await until("the new event", () => printed.includes("refused"));
  // A parent that quit before Pi had given up would cancel the child.
  await until("the child to fail", async () => states(await json<Snapshot>(box, 0, "replay"))[1] === "failed");
  await parent.finish();
  await parent.quit();
  await until("the daemon to exit", () => box.daemons().length === 0);
  const whole = (await box.inspect("log", "--json")).stdout;
  await until("the last event", () => printed.length >= whole.length);
  follower.kill();
  assert.equal(printed, whole);
});

test("every command reads a closed journal, keeps a child's text as text, and changes nothing", async () => {
  const untouched = fingerprint(box.agentDir);
  for (const args of COMMANDS.flatMap((command) => [command, `${command} --json`])) {
    const { code, stdout, stderr } = await box.inspect(...args.split(" "));
    assert.deepEqual([code, stderr], [0, ""], args);
    assert.doesNotMatch(stdout, OBEYED, args);
    if (args.endsWith("--json")) for (const line of stdout.trimEnd().split("\n")) JSON.parse(line);
  }
  assert.deepEqual(fingerprint(box.agentDir), untouched);
  assert.deepEqual(
    readdirSync(join(box.root, "tmp")).filter((name) => name.startsWith("pi-sub")),
    [],
  );
});

test("colour is for a terminal, where it is the only control sequence and tables fit", async () => {
  for (const command of COMMANDS) {
    const onTerminal = (env: object) => shell(`script -qec 'stty cols 90 rows 40; $INSPECT ${command}' /dev/null`, env);
    const coloured = (await onTerminal({ TERM: "xterm" })).stdout.replaceAll("\r\n", "\n");
    const bare = coloured.replace(/\p{Cc}\[[\d;]+m/gu, "");
    assert.notEqual(bare, coloured, command);
    assert.doesNotMatch(bare, OBEYED, command);
    if (["log", "replay", "timeline"].includes(command)) {
      for (const line of bare.split("\n")) assert.ok([...line].length <= 90, line);
      assert.equal((await onTerminal({ TERM: "xterm", NO_COLOR: "1" })).stdout.replaceAll("\r\n", "\n"), bare);
    }
  }
});

test("the page is self-contained, and a child's text is text in it", async () => {
  assert.equal((await box.inspect("timeline", "--html", "page.html")).code, 0);
  const page = readFileSync(join(box.cwd, "page.html"), "utf8");
  assert.match(page, /&lt;script&gt;alert\(1\)/);
  assert.doesNotMatch(page, /<script|src=|href=|url\(/);
  assert.doesNotMatch(page, OBEYED);
});

test("log filters by child, kind and moment", async () => {
  const all = await log(box);
  assert.deepEqual(
    all.map(({ seq }) => seq),
    all.map((_, index) => index + 1),
  );
  const only = (matches: (entry: Entry) => boolean) => all.filter(matches);
  const middle = all.find(({ kind }) => kind === "task_accepted");
  assert.ok(middle);
  const cases: [string[], Entry[]][] = [
    [["--child", "SA-2"], only(({ child }) => child === "sa-2")],
    [["--kind", "Admitted,collected"], only(({ kind }) => kind === "admitted" || kind === "collected")],
    [["--since", String(middle.seq)], only(({ seq }) => seq >= middle.seq)],
    [["--since", new Date(middle.at).toISOString()], only(({ at }) => at >= middle.at)],
    [["--since", "1h"], all],
  ];
  for (const [flags, expected] of cases) assert.deepEqual(await log(box, ...flags), expected, flags.join(" "));
});

test("replay --at gives the view as it was", async () => {
  const [ended] = await log(box, "--kind", "execution_ended");
  assert.ok(ended);
  const earlier = await json<Snapshot>(box, 0, "replay", "--at", String(ended.seq - 1));
  assert.deepEqual([earlier.seq, states(earlier), earlier.inbox], [ended.seq - 1, ["running", "running"], []]);
  assert.deepEqual((await json<Snapshot>(box, 0, "replay", "--at", "2001-01-01")).children, []);
  const end = await json<Snapshot>(box, 0, "replay");
  assert.deepEqual([states(end), end.inbox, end.locks, end.intents], [["completed", "failed"], ["sa-2"], [], []]);
});

test("show and stats tell what happened, and times are local", async () => {
  const { child } = await json<{ child: ChildReport }>(box, 0, "show", "sa-1");
  assert.equal(child.output, `Found ${HOSTILE}`);
  const story = (await box.exec(INSPECT, ["show", child.id], { TZ: "JST-9" })).stdout;
  const started = new Date(child.startedAt + 9 * 3_600_000).toISOString().slice(0, 19).replace("T", " ");
  assert.match(story, new RegExp(`^sa-1 completed\n.*started +${started}\n.*charged +.*2000 tokens`, "s"));
  assert.match((await box.inspect("show", "sa-2")).stdout, /why +401.*collected +no: the report is unread/s);

  type Tally = { tokens: number; outcomes: object };
  const { total, byModel } = await json<{ total: Tally; byModel: Record<string, Tally> }>(box, 0, "stats");
  assert.deepEqual([total.tokens, total.outcomes], [2 * CHILD_TOKENS, { completed: 1, failed: 1 }]);
  assert.deepEqual(byModel["scripted/other"]?.outcomes, { failed: 1 });
});

test("a closed pipe ends it quietly, and a full disk loudly", async () => {
  for (const flags of ["", "--json"]) {
    // The reader is gone before the first write, which `head` only sometimes is.
    const closed = await shell(`exec 3> >(:); wait $!; $INSPECT log ${flags} >&3`);
    assert.deepEqual([closed.code, closed.stderr], [0, ""]);
  }
  const { code, stdout, stderr } = await shell("$INSPECT log | head -1");
  assert.deepEqual([code, stdout.split("\n").length, stderr], [0, 2, ""]);
  const full = await shell("$INSPECT log > /dev/full");
  assert.equal(full.code, 2);
  assert.match(full.stderr, /cannot write the output: No space left/);
});

test("a journal is named by id, prefix or directory, and a mistake exits 2 with a hint", async () => {
  const [journal = ""] = box.journals();
  const [id = ""] = basename(journal).split("_");
  const twin = join(box.agentDir, "subagents/journals", `${id.slice(0, 8)}-twin_1`);
  cpSync(journal, twin, { recursive: true });
  for (const name of [id, id.slice(0, 13).toUpperCase(), journal]) {
    assert.equal((await json<{ journal: string }>(box, 0, "verify", name)).journal, journal);
  }
  const elsewhere = await box.exec(INSPECT, ["verify", id, "--agent-dir", box.agentDir], {
    PI_CODING_AGENT_DIR: box.cwd,
  });
  assert.equal(elsewhere.code, 0);

  const mistakes: [string[], RegExp][] = [
    [["log", id.slice(0, 8)], /matches 2 journals.*\nhint: give more of the id/],
    [["log", "nothing"], /no journal matches "nothing"\nhint: `pi-sub-inspect list`/],
    [["log", "--agent-dir", box.cwd], /there is no journal in .*\nhint: /],
    [["list", "--agent-dir", "missing"], /cannot use missing.*\nhint: check --agent-dir/],
    [["show", "sa-9"], /unknown subagent "sa-9"\nhint: .*sa-1, sa-2/],
    [["log", "--child", "sa-9"], /unknown subagent "sa-9"\nhint: /],
    [["log", "--kind", "admited"], /a similar value exists: 'admitted'/],
    [["replay", "--at", "9999"], /there is no record 9999\nhint: the journal ends at \d+/],
    [["replay", "--at", "noonish"], /give a record's number/],
    [["timeline", "--html", "missing/page.html"], /cannot write missing\/page.html.*\nhint: /],
    [["audit", "--repair", "--force", "page.html"], /page.html is not a lock file\nhint: /],
  ];
  for (const [args, message] of mistakes) {
    const { code, stdout, stderr } = await box.inspect(...args);
    assert.deepEqual([code, stdout], [2, ""], args.join(" "));
    assert.match(stderr, message);
  }
});
