import assert from "node:assert/strict";
import type { ChildReport } from "../../extension/wire.ts";
import { FAKE_TOKENS, HANG, type Step, script } from "../../tools/rig/fake/script.ts";
import { withGrowingDeadline } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";

const another = { command: "spawn", prompt: script([HANG]) };

onBench("eight run, thirty-two wait, and the next is refused", async (bench) => {
  const states: string[] = [];
  for (let n = 0; n < 40; n++) states.push((await bench.spawn([HANG])).state.status);
  assert.deepEqual(states, [...Array(8).fill("running"), ...Array(32).fill("queued")]);
  assert.match(await bench.client.refusal(another), /queue is full/);
  await bench.client.send({ type: "stopOwned" });
  const { children } = await bench.client.snapshot();
  assert.deepEqual(children.map(verdict), Array(40).fill("cancelled cancelled shutdown"));
  assert.ok(bench.deeds("start").length <= 8);
});

onBench("the queue is first in, first out, and time in it counts against no deadline", async (bench) => {
  bench.settings({ maxRunning: 1, maxQueued: 3 });
  const first = await bench.spawn([{ gate: "go" }, { say: "1" }]);
  const second = await bench.spawn([{ say: "2" }], { executionTimeoutMs: 60_000 });
  const [third, fourth] = [await bench.spawn([{ say: "3" }]), await bench.spawn([{ say: "4" }])];
  assert.deepEqual([verdict(second), second.deadline], ["queued", undefined]);
  assert.match(await bench.client.refusal(another), /1 may run and 3 may wait/);
  const stopped = (await bench.stop(third)).child;
  assert.deepEqual([verdict(stopped), stopped.cleanup?.proof], ["cancelled cancelled stop", "never_started"]);

  bench.open("go");
  await bench.wait(fourth);
  assert.deepEqual(
    bench.deeds("start").map(({ run }) => run),
    [first.id, second.id, fourth.id],
  );
  const [before, after] = [await bench.client.status(first.id), await bench.client.status(second.id)];
  assert.ok(after.startedAt >= Number(before.state.finishedAt));
  assert.ok(Number(after.deadline?.startedAt) >= after.startedAt);
});

onBench("an execution deadline keeps what was said, and what was unfinished", async (bench) => {
  const corrected = { type: "message_update", assistantMessageEvent: { type: "text_end", content: "whole block" } };
  const steps: Step[] = [{ say: "narration", stop: "toolUse" }, { stream: "dra" }, { emit: corrected }, HANG];
  const { child, text, isError } = await withGrowingDeadline("the last words", 500, async (executionTimeoutMs) => {
    const result = await bench.run(steps, { executionTimeoutMs });
    return result.child.output.includes("whole block") && result;
  });
  assert.deepEqual([verdict(child), child.timeoutPhase, isError], ["timed_out deadline", "execution", true]);
  assert.deepEqual([child.output, child.usage.input], ["narration\n\nwhole block", 2 * FAKE_TOKENS]);
  assert.deepEqual([child.deadline?.phase, child.interruption?.activity], ["execution", "text"]);
  assert.match(text, /execution deadline.*Deadline: \d.* for execution.*Partial output:\nnarration/s);
  assert.deepEqual(bench.tree(child), []);
});

onBench("activity does not extend a deadline, and no warning comes before it", async (bench) => {
  const delta = { type: "message_update", assistantMessageEvent: { type: "thinking_delta" } };
  const steps: Step[] = [{ flood: `${JSON.stringify(delta)}\n` }, HANG];
  const { child, ms } = await withGrowingDeadline("the flood", 1000, async (ms) => {
    const { child } = await bench.run(steps, { executionTimeoutMs: ms });
    return bench.deeds("task").length > 0 && { child, ms };
  });
  assert.deepEqual([verdict(child), bench.deeds("steer"), bench.deeds("task").length], ["timed_out deadline", [], 1]);
  assert.equal(Number(child.deadline?.expiresAt) - Number(child.deadline?.startedAt), ms);
});

onBench("a start that hangs or lacks a tool runs out without getting the task", async (bench) => {
  const start = (FAKE_START: string, ms: number) => bench.run([], { startupTimeoutMs: ms }, { env: { FAKE_START } });
  const hung = await start("hang", 500);
  const lacking = await withGrowingDeadline("the probe", 1000, async (ms) => {
    const result = await start("missingTool", ms);
    return result.text.includes("never registered in it: read") && result;
  });
  for (const { child } of [hung, lacking]) {
    assert.deepEqual(
      [verdict(child), child.timeoutPhase, child.deadline?.phase],
      ["timed_out deadline", "startup", "startup"],
    );
  }
  assert.deepEqual([bench.deeds("task"), bench.box.locks()], [[], []]);
});

onBench("the oldest read handle drops out first, an unread one never, and each still answers", async (bench) => {
  const { client } = bench;
  const listed = async () => (await client.snapshot()).children.map(({ handle }) => Number(handle.slice(3)));
  const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, n) => from + n);
  bench.settings({ maxRunning: 1 });
  await bench.hung();
  const stopped: ChildReport[] = [];
  for (const _ of range(2, 36)) stopped.push((await bench.stop(await bench.spawn([]))).child);
  assert.deepEqual(await listed(), range(1, 36));
  assert.equal((await client.call({ command: "status" })).children.length, 36);

  await bench.record(...stopped.slice(1));
  assert.deepEqual(await listed(), [1, 2, ...range(7, 36)]);
  assert.deepEqual(await client.send({ type: "clear" }), { type: "cleared", count: 30 });
  assert.deepEqual(await listed(), [1, 2]);
  assert.equal(verdict(await client.status("sa-3")), "cancelled cancelled stop");
  assert.equal((await bench.spawn([])).handle, "sa-37");
});

onBench("handles start above those that the conversation mentions", async (bench) => {
  bench.client = await bench.connect({ handleFloor: 41 });
  assert.equal((await bench.spawn([HANG])).handle, "sa-42");
  await bench.crashDaemon();
  assert.equal((await bench.spawn([HANG])).handle, "sa-43");
});
