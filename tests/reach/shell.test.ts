// `pi-sub`, with real Pi as its host.

import assert from "node:assert/strict";
import { spawn as start } from "node:child_process";
import { once } from "node:events";
import { chownSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Parent } from "../../tools/rig/parent.ts";
import { SHELL } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench } from "../support/bench.ts";
import { inSandbox } from "../support/scenario.ts";
import { filesUnder, standing, useTool } from "../support/steps.ts";

inSandbox("run prints the whole report, and leaves a session that holds it and its cost", async (box) => {
  const running = box.shell("run", "[[child]] Write", "the notes.");
  const request = await useTool(box, await box.model.next("child"), "write", { path: "notes.md", content: "Notes" });
  const report = "A long report.\n".repeat(10_000);
  request.say(report);
  const { code, stdout, stderr } = await running;
  assert.deepEqual({ code, stdout: stdout.trim() }, { code: 0, stdout: report.trim() }, stderr);
  assert.match(stderr, /sa-1 completed, 2 turns/);
  assert.equal(readFileSync(join(box.cwd, "notes.md"), "utf8"), "Notes");
  await until("every process to exit", () => box.processes().length === 0);

  const [file = ""] = filesUnder(join(box.agentDir, "sessions"));
  const parent = await Parent.start(box, ["--session", file]);
  assert.ok((await parent.chargedTokens()) > 0);
  await parent.send("prompt", { message: "What came of it?" });
  const { userTexts } = await box.model.next("child");
  assert.match(userTexts.join(), /from a shell.*Write the notes.*A long report.*What came of it\?$/s);
});

inSandbox(
  "with the package not installed, run exits with 0, 1 or 2, and gives a result as JSON",
  async (box) => {
    const schema = box.write("schema.json", '\uFEFF{"type":"object","properties":{"ok":{"type":"boolean"}}}');
    const structured = box.shell("run", "[[judge]] Judge.", "--schema", schema, "--tools", "read");
    const request = await box.model.next("judge");
    assert.deepEqual(request.toolNames.toSorted(), ["read", "submit_result"]);
    (await useTool(box, request, "submit_result", { value: { ok: true } })).say("Submitted.");
    const { code, stdout, stderr } = await structured;
    assert.deepEqual([code, stdout], [0, '{"ok":true}\n'], stderr);

    const failing = box.shell("run", "--json", "[[failing]] Work.");
    (await box.model.next("failing")).fail(400, "no such luck");
    const failed = await failing;
    assert.deepEqual([failed.code, JSON.parse(failed.stdout).results[0].state.outcome], [1, "failed"]);

    const refused = await box.shell("run", "--json", "--agent", "nobody", "Work.");
    assert.deepEqual([refused.code, JSON.parse(refused.stdout).error.code], [2, "not_found"]);
    const homeless = await box.shell("run", "--pi", "/gone/pi", "Work.");
    assert.match(`${homeless.code} ${homeless.stderr}`, /^2 error: cannot start \/gone\/pi.*\nhint: install Pi/);
  },
  { settings: { packages: [] } },
);

inSandbox("Ctrl+C stops a run cleanly", async (box) => {
  const env = { ...box.env, PI_SUB_PI: box.pi };
  const shell = start(SHELL, ["run", "[[child]] Work."], { cwd: box.cwd, env, detached: true });
  const said = text(shell.stderr);
  await box.model.next("child");
  process.kill(-(shell.pid ?? assert.fail()), "SIGINT");
  assert.deepEqual(await once(shell, "exit"), [1, null]);
  assert.match(await said, /sa-1 cancelled.*pi-sub continue \S+:sa-1/s);
  await until("every process to exit", () => box.processes().length === 0);
  assert.equal((await box.inspect("audit")).code, 0);
  assert.match((await box.shell("ps", "--all")).stdout, /:sa-1 +cut short/);
});

inSandbox("a detached run is steered and waited for by the handle that it prints", async (box) => {
  const handle = (await box.shell("run", "--detach", "[[child]] Work.")).stdout.trim();
  const first = await box.model.next("child");
  assert.match((await box.shell("steer", handle, "Be", "brief.")).stdout, /^Steering queued/);
  assert.equal((await box.shell("wait", handle, "--timeout", "10ms")).code, 1);
  first.say("A long answer.");
  const second = await box.model.next("child");
  assert.match(second.userTexts.join(), /Be brief\./);
  second.say("Short.");
  await until("every process to exit", () => box.processes().length === 0);
  const { code, stdout } = await box.shell("wait", "SA-1");
  assert.deepEqual([code, stdout.trim().endsWith("Short.")], [0, true]);
  assert.equal((await box.shell("steer", handle, "More.")).code, 1);
});

onBench("an ambiguous handle lists the candidates, each of which works, and nothing is collected", async (bench) => {
  const { box } = bench;
  const child = await bench.hung();
  const main = bench.client;
  bench.client = await bench.connect({ journal: bench.journal("other") });
  await bench.hung();
  await bench.hung();
  const { code, stderr } = await box.shell("stop", "sa-1");
  const candidates = stderr.match(/\S+:sa-1/g) ?? [];
  assert.deepEqual([code, candidates], [2, ["main:sa-1", "other:sa-1"]]);
  assert.equal((await box.shell("stop", "main:sa-1")).code, 0);
  assert.equal(standing(await main.status(child.handle)), "cancelled stop");
  await until("its own session to be told", () => main.inbox.unread.length === 1);

  assert.equal((await box.shell("stop", "sa-7")).code, 2);
  const fromChild = await box.exec(SHELL, ["stop", "--all"], { PI_SUBAGENT_RUN_ID: child.id });
  assert.match(fromChild.stderr, /a subagent cannot use pi-sub/);
  assert.equal((await box.shell("stop", "--all")).stdout, "other: Stopped 2 subagents.\n");
  assert.deepEqual(JSON.parse((await box.shell("ps", "--json")).stdout), { sessions: [] });
});

inSandbox("the completions complete", async (box) => {
  const script = `source <("$0" completions bash); COMP_WORDS=(pi-sub st); COMP_CWORD=1; $(complete -p pi-sub | grep -o "_pi[^ ]*") pi-sub st pi-sub; echo "\${COMPREPLY[@]}"`;
  assert.equal((await box.exec("bash", ["-c", script, SHELL])).stdout, "steer stop\n");
});

onBench(
  "even root neither lists nor touches another user's work",
  async (bench) => {
    const child = await bench.hung();
    chownSync(bench.journal(), 65_534, 65_534);
    assert.equal((await bench.box.shell("ps", "--all")).stdout, "No work is outstanding.\n");
    for (const handle of ["sa-1", "main:sa-1"]) assert.equal((await bench.box.shell("stop", handle)).code, 2);
    await bench.box.shell("stop", "--all");
    assert.equal(standing(await bench.client.status(child.handle)), "running");
  },
  process.getuid?.() !== 0 && "needs root",
);
