import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";

const says = (say: string) => ({ prompt: script([{ say }]) });

onBench("one bad task, or too little room, and no task of the batch starts", async (bench) => {
  bench.settings({ maxRunning: 1, maxQueued: 2, rejectDuplicates: true });
  const refusal = (...rest: object[]) => bench.client.refusal({ command: "spawn", tasks: [says("good"), ...rest] });
  const faults: [object, RegExp][] = [
    [{ ...says("b"), agent: "scuot" }, /scout/],
    [{ ...says("b"), model: "fake/none" }, /is not available/],
    [{ ...says("b"), tools: ["fly"] }, /fly/],
    [{ ...says("b"), cwd: "missing" }, /missing/],
    [{ ...says("b"), resume: "sa-9" }, /unknown subagent/],
    [{ ...says("b"), resultSchema: { $ref: "other.json" } }, /resultSchema/],
    [{ taskFile: "absent.md" }, /absent\.md/],
    [{}, /prompt/],
    [says("good"), /duplicate/],
  ];
  for (const [task, cause] of faults) {
    const message = await refusal(task);
    assert.match(message, /^tasks\[1\]: .*no task was started$/s);
    assert.match(message, cause);
  }
  assert.match(await refusal(says("2"), says("3"), says("4")), /room for 3, not 4/);
  assert.deepEqual([(await bench.client.snapshot()).children, bench.deeds("start"), bench.box.locks()], [[], [], []]);
  assert.equal((await bench.client.call({ command: "run", ...says("good") })).child.handle, "sa-1");
});

onBench("a batch keeps its order, outlasts a failure, and is launched once however often it is sent", async (bench) => {
  const tasks = [
    { prompt: script([{ gate: "go" }, { say: "slow" }]) },
    { prompt: script([{ exit: 3 }]) },
    says("quick"),
  ];
  const [args, id] = [{ command: "run", tools: ["bash"], tasks }, randomUUID()];
  const first = bench.client.call(args, { id });
  await until("two to end", async () => (await bench.client.snapshot()).inbox.length === 2);
  assert.deepEqual(bench.client.inbox.unread, [], "a batch is announced only when it has drained");
  bench.open("go");
  const { children, isError } = await first;
  assert.deepEqual(children.map(verdict), ["completed", "failed protocol", "completed"]);
  assert.deepEqual([children.map(({ output }) => output), isError], [["slow", "", "quick"], true]);
  assert.ok(children.every(({ tools }) => tools?.join() === "bash"));
  await until("all to be announced", () => bench.client.inbox.unread.length === 3);

  await bench.crashDaemon();
  assert.deepEqual((await bench.client.call(args, { id })).children, children);
  assert.equal(bench.deeds("task").length, 3);
});

onBench("a busy provider holds up only its own tasks, and none waits for a repair", async (bench) => {
  bench.settings({ maxRunningPerProvider: 1 });
  const host = { models: [...fakeHost(bench.box).models, { id: "other/plain", efforts: ["off"] }] };
  const tasks = ["fake/plain", "fake/thinker", "other/plain"].map((model) => ({ model, prompt: script([HANG]) }));
  const { children } = await bench.client.call({ command: "spawn", tasks }, { host });
  assert.deepEqual(children.map(verdict), ["running", "queued", "running"]);
  const [first, second] = children;
  assert.ok(first && second);
  await bench.stop(first);
  await bench.reached(second, "never");

  await bench.end(bench.supervisor(second));
  assert.equal((await bench.wait(second)).child.cleanup?.status, "unconfirmed");
  const refusal = await bench.client.refusal({ command: "spawn", ...says("next") });
  assert.match(refusal, /provider fake are held by unconfirmed cleanups\n.*audit --repair/);
  await bench.box.inspect("audit", "--repair");
  await bench.once(second, ({ cleanup }) => cleanup?.status === "confirmed");
  assert.equal(verdict((await bench.run([{ say: "next" }])).child), "completed");
});

onBench("a result is checked by the daemon, and cannot stand in for success", async (bench) => {
  const resultSchema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
  const submit = (value: unknown) => ({ ask: { type: "submitResult", value } }) as const;
  const puppet = await Puppet.spawn(bench, { resultSchema });
  assert.match(await puppet.refusal(submit({ count: "3" })), /count/);
  assert.equal((await puppet.take(submit({ count: 3 }))).type, "done");
  await puppet.finish();
  assert.deepEqual((await bench.wait(puppet.child)).child.result, { count: 3 });

  const missing = await bench.run([{ say: "I forgot." }], { resultSchema });
  const failed = await bench.run([submit({ count: 3 }), { say: "", stop: "error", error: "503" }], { resultSchema });
  assert.deepEqual([missing.child.state.outcome, verdict(failed.child)], ["failed", "failed provider"]);
  assert.match(await (await Puppet.spawn(bench, {})).refusal(submit(3)), /no result schema/);
});
