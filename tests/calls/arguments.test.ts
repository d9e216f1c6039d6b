import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { onBench, verdict } from "../support/bench.ts";

const MIB = 1 << 20;
const prompt = script([{ say: "ok" }]);

onBench("a bad call is refused by name, and records and starts nothing", async ({ client, box }) => {
  const file = box.write("project/file.txt", "not a session");
  const launch = (fields: object) => ({ command: "run", prompt, ...fields });
  const cases: [object, RegExp][] = [
    [{}, /command is missing/],
    [{ command: "start" }, /unknown command "start"/],
    [{ command: "run" }, /needs prompt/],
    [launch({ prompt: " \n" }), /needs prompt/],
    [launch({ prompt: "x".repeat(MIB + 1) }), /1 MiB/],
    [launch({ prompt: "é".repeat(MIB / 2 + 1) }), /1 MiB/],
    [launch({ promt: "x" }), /does not take "promt".*\n.*prompt/],
    [launch({ tools: ["reed"] }), /"reed" is not available.*\n.*read/],
    [launch({ tools: ["write"] }), /"write" is not available/],
    [launch({ tools: ["subagent"] }), /cannot have the subagent tool/],
    [launch({ tools: [true] }), /tools cannot be/],
    [launch({ tools: Array.from({ length: 65 }, (_, n) => `t${n}`) }), /more than 64/],
    [launch({ model: "plan" }), /"plan" is not available.*fake\/plain/],
    [launch({ thinking: "hard" }), /unknown thinking "hard"/],
    [launch({ thinking: "high" }), /fake\/plain does not support thinking high/],
    [launch({ cwd: "missing" }), /project\/missing as cwd/],
    [launch({ cwd: "file.txt" }), /file\.txt as cwd/],
    [launch({ persist: false, resume: "sa-1" }), /persist: false and resume conflict/],
    [launch({ persist: false, detach: true }), /detach needs/],
    [launch({ persist: "no" }), /persist cannot be/],
    [launch({ resume: "sa-9" }), /unknown subagent "sa-9"/],
    [launch({ resume: "gone.jsonl" }), /cannot resume .*gone\.jsonl/],
    [launch({ resume: file }), /not a Pi session file/],
    [launch({ startupTimeoutMs: 300_001 }), /startupTimeoutMs/],
    [launch({ executionTimeoutMs: 7_200_001 }), /executionTimeoutMs/],
    [launch({ joinTimeoutMs: 600_001 }), /joinTimeoutMs/],
    ...[0, -1, 1.5, "soon"].map((ms): [object, RegExp] => [launch({ executionTimeoutMs: ms }), /executionTimeoutMs/]),
    [{ command: "spawn", prompt, timeoutMs: 5 }, /does not take "timeoutMs"/],
    [{ command: "wait", timeoutMs: 600_001 }, /timeoutMs/],
    [{ command: "wait", ids: ["sa-9"] }, /unknown subagent "sa-9"/],
    [{ command: "status", id: "nonsense" }, /unknown subagent "nonsense"/],
    [{ command: "stop" }, /needs id/],
    [{ command: "stop", id: "sa-9" }, /unknown subagent/],
    [{ command: "steer", id: "sa-9" }, /needs message/],
    [{ command: "steer", id: "sa-9", message: "hi" }, /unknown subagent/],
  ];
  const before = await client.snapshot();
  for (const [args, reason] of cases) assert.match(await client.refusal(args), reason);
  for (const value of ["0", "1.5", "abc", "7200001"]) {
    assert.match(
      await client.refusal(launch({}), { env: { PI_SUBAGENT_TIMEOUT_MS: value } }),
      /PI_SUBAGENT_TIMEOUT_MS/,
    );
  }
  box.write("agent/subagents.json", { maxRunning: 65 });
  assert.match(await client.refusal(launch({})), /subagents\.json, line 1: maxRunning is 65/);
  assert.deepEqual(await client.snapshot(), before);
  assert.deepEqual(box.supervisors(), []);
});

onBench("the largest values pass, and the task arrives intact", async (bench) => {
  const tools = Array.from({ length: 64 }, (_, n) => `a_tool_with_a_long_name_${n}`);
  const start = `${prompt}/command \u2028 😀 "\\`;
  const task = start + "x".repeat(MIB - Buffer.byteLength(start));
  const most = { startupTimeoutMs: 300_000, executionTimeoutMs: 7_200_000, joinTimeoutMs: 600_000 };
  const { child } = await bench.run([], { prompt: task, tools, ...most }, { host: { activeTools: tools } });
  assert.equal(verdict(child), "completed");
  assert.deepEqual([child.tools, child.prompt, child.omittedFields], [tools, undefined, ["prompt"]]);
  assert.ok(bench.deeds("task")[0]?.text === `Task:\n${task}`);
});

onBench("blank fields count as absent, and an empty tool list as none", async (bench) => {
  const blanks = { model: "", thinking: null, cwd: "", resume: "", persist: null, tools: null, id: "", ids: [] };
  const { child } = await bench.run([{ say: "ok" }], blanks);
  assert.deepEqual(
    [child.model, child.cwd, child.tools],
    ["fake/plain", bench.box.cwd, ["read", "grep", "find", "ls"]],
  );
  assert.deepEqual((await bench.run([{ say: "ok" }], { tools: [] })).child.tools, []);
  const chosen = await bench.run([{ say: "ok" }], { tools: ["grep", "bash"], model: "fake/thinker", thinking: "low" });
  assert.deepEqual([chosen.child.tools, chosen.child.thinking], [["grep", "bash"], "low"]);
  assert.equal((await bench.client.status(child.id)).handle, "sa-1");
});

onBench("cwd may be relative, hold spaces and pass through a link", async (bench) => {
  const real = dirname(bench.box.write("else where/file", ""));
  symlinkSync(real, join(bench.box.cwd, "a link"));
  const { child } = await bench.run([{ say: "ok" }], { cwd: "./a link" });
  assert.deepEqual([child.cwd, JSON.parse(bench.deeds("start")[0]?.text ?? "").cwd], [real, real]);
});

onBench("the environment sets default budgets, and arguments override it", async (bench) => {
  const budget = async (fields: object, env: Record<string, string>) => {
    const child = await bench.spawn([HANG], fields, { env });
    const phase = env.FAKE_START ? "startup" : "execution";
    const { deadline } = await bench.once(child, (it) => it.deadline?.phase === phase);
    return deadline && deadline.expiresAt - deadline.startedAt;
  };
  assert.equal(await budget({}, { PI_SUBAGENT_TIMEOUT_MS: "70000" }), 70_000);
  assert.equal(await budget({ executionTimeoutMs: 80_000 }, { PI_SUBAGENT_TIMEOUT_MS: "nonsense" }), 80_000);
  assert.equal(await budget({}, { FAKE_START: "hang" }), 30_000);
  const env = { FAKE_START: "hang", PI_SUBAGENT_STARTUP_TIMEOUT_MS: "90000" };
  assert.equal(await budget({}, env), 90_000);
  assert.equal(await budget({ startupTimeoutMs: 95_000 }, env), 95_000);
  await bench.client.send({ type: "stopOwned" });

  const joined = await bench.run([HANG], {}, { env: { PI_SUBAGENT_FOREGROUND_MS: "1" } });
  assert.equal(joined.details.waitExpired, true);
  const fallback = await bench.run([{ say: "ok" }], {}, { env: { PI_SUBAGENT_FOREGROUND_MS: "0" } });
  assert.equal(verdict(fallback.child), "completed");
});
