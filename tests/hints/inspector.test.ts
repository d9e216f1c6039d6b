// The hints and remedies of `pi-sub-inspect`, and those that send the user to a repair.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport } from "../../extension/wire.ts";
import { INSPECT, type Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { Specimen } from "../inspect/specimen.ts";
import { onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";
import { inSandbox } from "../support/scenario.ts";
import { filesHolding } from "../support/steps.ts";
import {
  ASK_FOR_REPAIR,
  adviceIn,
  after,
  answerOf,
  first,
  follow,
  hintOf,
  namesIn,
  paste,
  RUN,
  type Send,
  succeeds,
  TASK,
  toolOf,
} from "./follow.ts";

/** Takes `{ line }`, which follows `{ program }`. */
function inspector(box: Sandbox): Send {
  return (args) => {
    const { program = "pi-sub-inspect", line } = args as Record<string, string>;
    return paste(box, `${program} ${line}`);
  };
}

inSandbox("hints about the inspector's arguments", async (box) => {
  const send = inspector(box);
  const specimen = await Specimen.record(box);
  const other = join(box.root, "other agent");
  for (const key of ["abc-1_1", "abc-2_1"]) specimen.copyTo(join(other, "subagents/journals", key));
  const at = (line: string) => ({ line: `--agent-dir '${other}' ${line}` });
  const shows = (wanted: RegExp) => async (command: string) => {
    assert.match(await succeeds(paste(box, command)), wanted);
    return [];
  };
  const lock = box.write("project/chat.jsonl.subagent-lock", "garbage");
  await follow(send, {}, [
    [{ line: "list --agent-dir missing" }, "check --agent-dir", at("list")],
    [
      { line: "log" },
      "a session gets one when it first delegates; for another agent directory, give --agent-dir",
      at("log"),
    ],
    [{ line: `list --agent-dir ${lock}` }, "check its permissions, or give --agent-dir", at("list")],
    [
      at("log xyz"),
      "`{} list` shows the journals",
      (program) => shows(/abc-1.*abc-2|abc-2.*abc-1/s)(`${program} list`),
    ],
    [at("log abc"), "give more of the id; `{}` shows the journals", at("log abc-1"), shows(/abc-1/)],
    [
      at("log abc-1 --child sa-9"),
      "`pi-sub-inspect timeline {}` shows them all",
      (dir) => shows(/sa-3/)(`pi-sub-inspect timeline ${dir}`),
    ],
    [at("show sa-9"), "this session's latest are {}", (list) => namesIn(list).map((it) => at(`show ${it}`))],
    [at("replay --at 9999"), "the journal ends at {}", (last) => at(`replay --at ${last}`)],
    [at("timeline --html missing/page.html"), "give a file in an existing folder", at("timeline --html page.html")],
    [at("log >/dev/full"), "check where it goes", at("log >log.txt")],
    [
      after(() => cpSync(INSPECT, join(box.cwd, "copy")), { program: "./copy", line: "list" }),
      "keep {} and pi-subd in one folder, and link to them there",
      first(() => paste(box, `ln -sf ${INSPECT} copy`)),
    ],
    [
      { program: "trap '' XFSZ; ulimit -f 1; pi-sub-inspect", ...at("log") },
      "check its permissions, and that the temporary directory has room for a copy",
      { program: "pi-sub-inspect" },
    ],
    [{ line: "roles --project missing" }, "check the path", { line: "roles --project ." }],
    [
      { line: "audit --repair --force chat.jsonl" },
      "give an existing path that ends in {}",
      (suffix) => ({ line: `audit --repair --force chat.jsonl${suffix}` }),
    ],
    [
      after(() => box.write("agent/subagents.json", "{"), { line: "gc" }),
      "correct that file; nothing was removed",
      first(() => box.write("agent/subagents.json", {})),
    ],
  ]);

  const cramped = await send({ program: "trap '' XFSZ; ulimit -f 1; pi-sub-inspect", ...at("audit") });
  adviceIn(cramped.text, "check the disk's free space and the folder's permissions");
  await succeeds(send(at("audit")));

  const { text } = await send(at("replay --at soon"));
  adviceIn(text, `give a record's number (120), a time (14:05, "2026-03-01 14:05:30") or an age (10m, 2h)`);
  for (const moment of ["120", "14:05", "2026-03-01 14:05:30", "10m", "2h"])
    await succeeds(send(at(`log --since '${moment}'`)), moment);

  box.write("project/.pi/agents/local.md", "---\ndescription: Of this project\n---\nYou work.");
  hintOf(await succeeds(send({ line: "roles" })), "--project DIR adds a project's roles");
  assert.match((await send({ line: `roles --project .` })).text, /\blocal\b/);
  box.write("agent/trust.json", { [box.cwd]: false });
  const refused = (await send({ line: `roles --project .` })).text;
  hintOf(refused, "you told Pi not to trust this project, so it was not read; --approve reads it");
  assert.doesNotMatch(refused, /\blocal\b/);
  assert.match(await succeeds(send({ line: `roles --project . --approve` })), /\blocal\b/);
});

inSandbox("the repair that a damaged journal's hint names repairs that journal, wherever it is", async (box) => {
  const send = inspector(box);
  const specimen = await Specimen.record(box);
  const other = join(box.root, "other agent");
  let count = 0;
  const damaged = (dir: string, line: string) => () => {
    const journal = specimen.copyTo(join(dir, `damaged-${count++}_1`));
    rmSync(join(journal, "head"));
    return { line: line.replace("JOURNAL", `'${journal}'`) };
  };
  const journals = join(other, "subagents/journals");
  const run = first((command) => succeeds(paste(box, command)));
  await follow(send, {}, [
    [damaged(journals, "verify JOURNAL"), "`{}` saves what is intact, and keeps the original", run],
    [damaged(journals, "stats JOURNAL"), "only what is intact is shown; `{}` rebuilds it", run],
    [
      damaged(box.cwd, "verify JOURNAL"),
      "once it is moved into {}, `pi-sub-inspect audit --repair` saves what is intact, and keeps the original",
      async (folder) => {
        const name = `damaged-${count - 1}_1`;
        mkdirSync(folder, { recursive: true });
        renameSync(join(box.cwd, name), join(folder, name));
        await succeeds(send({ line: "audit --repair" }));
        return { line: `verify ${join(folder, name)}` };
      },
    ],
    [
      damaged(journals, `list --agent-dir '${other}'`),
      "`{} audit` shows what is wrong, and how to put it right",
      first(async (program) => {
        const { text } = await paste(box, `${program} audit`);
        await succeeds(paste(box, adviceIn(text, "`{}` rebuilds it from what is intact, and keeps the original")[0]));
      }),
    ],
  ]);
});

onBench("whatever an unconfirmed cleanup holds, the repair that is asked for frees it", async (bench) => {
  const send = toolOf(bench);
  const other = await bench.connect({ journal: bench.journal("other") });
  const fromOther: Send = async (args) => answerOf(await other.attempt(args));
  let child: ChildReport;
  const doubt =
    (settings: object, fields: object = {}) =>
    async () => {
      bench.settings(settings);
      child = await bench.hung([], fields);
      await bench.end(bench.supervisor(child));
      return (await bench.wait(child)).text;
    };
  const repair = first(async () => {
    const [command] = adviceIn((await bench.box.inspect("show", child.handle)).stdout, "unconfirmed; `{}` confirms it");
    assert.ok(ASK_FOR_REPAIR.includes(`\`${command}\``));
    await succeeds(paste(bench.box, command));
    await bench.once(child, ({ cleanup }) => cleanup?.status === "confirmed");
  });
  const resuming = (by: "handle" | "sessionFile") => async () => {
    adviceIn(await doubt({})(), `so its slot and session stay reserved: ${ASK_FOR_REPAIR}`);
    return { resume: child[by] };
  };
  await follow(send, RUN, [
    [resuming("handle"), ASK_FOR_REPAIR, repair],
    [after(doubt({ maxRunning: 1 })), ASK_FOR_REPAIR, repair],
    [
      after(doubt({ maxRunning: 2, maxQueued: 0 }), { tasks: [TASK, TASK] }),
      `wait for a subagent or stop one, then try again; or, for the slots held by unconfirmed cleanups, ${ASK_FOR_REPAIR}`,
      repair,
    ],
  ]);
  await follow(fromOther, RUN, [[resuming("sessionFile"), ASK_FOR_REPAIR, repair]]);
});

onBench("hints about the writer lease", async (bench) => {
  bench.settings({ writerLease: true });
  const mayWrite = { line: `may-write ${bench.box.cwd}/file` };
  let writer: Puppet;
  const writing = after(async () => {
    writer = await Puppet.spawn(bench, { tools: ["edit"] });
  }, mayWrite);
  const leases = join(bench.box.agentDir, "subagents/leases");
  let lease = "";
  await follow(inspector(bench.box), {}, [
    [
      writing,
      "wait for it or stop it, then make the change",
      first(async () => {
        lease = join(leases, readdirSync(leases)[0] ?? "");
        await writer.finish();
        await bench.wait(writer.child);
      }),
      first(() => bench.stop(writer.child)),
    ],
    [
      after(() => writeFileSync(lease, "garbage"), mayWrite),
      "if no subagent is writing, run `rm {}`",
      first((file) => succeeds(paste(bench.box, `rm ${file}`))),
    ],
  ]);
});

onBench("the remedies for what a dead daemon or a lost file leaves", async (bench) => {
  const { box } = bench;
  const send = inspector(box);
  const remedy = async (wording: string) => {
    const [command] = adviceIn((await send({ line: "audit" })).text, wording);
    await succeeds(paste(box, command));
    await succeeds(send({ line: "audit" }), `after ${command}`);
  };
  const { child } = await bench.run([{ say: "A report that is stored as a body." }]);
  await bench.hung();
  await bench.end(bench.client.daemonPid);
  await until("the supervisor to finish", () => box.supervisors().length === 0);
  adviceIn((await send({ line: "audit" })).text, "`pi-sub-inspect audit --repair` releases it");
  const [repair] = adviceIn((await send({ line: "replay" })).text, "Reopening the session settles it; or `{}` does.");
  const shown = (await send({ line: "show sa-2" })).text;
  assert.deepEqual(adviceIn(shown, "its daemon died; reopening the session records its end, or `{}` does"), [repair]);
  await paste(box, `touch -d '90 days ago' ${bench.journal()}/head`);
  adviceIn((await send({ line: "gc --dry-run" })).text, "needs `pi-sub-inspect audit --repair`");
  await succeeds(paste(box, repair));
  assert.doesNotMatch((await send({ line: "gc --dry-run" })).text, /needs/);
  assert.doesNotMatch(await succeeds(send({ line: "replay" })), /Its daemon died\./);

  for (const file of filesHolding(join(bench.journal(), "bodies"), child.output)) rmSync(file);
  await remedy("restore it from a backup; or, once the session is closed, `{}` records the loss");

  box.write(`agent/subagents/worktrees/${randomUUID()}/file`, "");
  const paths = adviceIn((await send({ line: "audit" })).text, "copy what you need, then run `rm -rf {} {}`");
  await succeeds(paste(box, `rm -rf ${paths.join(" ")} && pi-sub-inspect audit`));
});
