import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import type { Result } from "../../tools/rig/client.ts";
import { FAKE_TOKENS, type Step } from "../../tools/rig/fake/script.ts";
import { onBench, verdict } from "../support/bench.ts";

function assertBounded({ text, details }: Result): void {
  assert.ok(Buffer.byteLength(text) <= 50 * 1024, "the text is too long");
  assert.ok(Buffer.byteLength(JSON.stringify(details)) <= 50 * 1024, "the details are too long");
}

onBench("the last request decides the outcome", async (bench) => {
  const failure: Step = { say: "", stop: "error", error: "503: busy" };
  const cases: [Step[], string, string][] = [
    [[{ say: "looking", stop: "toolUse" }, { say: "one" }, { say: "two" }], "completed", "one\n\ntwo"],
    [[failure, { say: "second try" }], "completed", "second try"],
    [[{ say: "stale" }, failure], "failed provider", "stale"],
    [[{ say: "cut of", stop: "length" }], "incomplete", "cut of"],
    [[{ say: " " }], "incomplete", ""],
    [[], "incomplete", ""],
  ];
  for (const [steps, expected, output] of cases) {
    const { child, isError, text } = await bench.run(steps);
    assert.deepEqual([verdict(child), child.output, isError], [expected, output, expected !== "completed"]);
    assert.equal(child.usage.turns, steps.length);
    if (child.errorKind) assert.match(text, /503: busy.*stale/s);
  }
});

onBench("usage sums requests, tools and compactions, and a running figure once", async (bench) => {
  const { child } = await bench.run([
    { stream: "a", times: 5 },
    { say: "a", stop: "toolUse" },
    { emit: { type: "message_end", message: { role: "toolResult", usage: { input: 7 } } } },
    { emit: { type: "compaction_end", result: { usage: { input: 30 } } } },
    { stream: "b", times: 5 },
    { exit: 1 },
  ]);
  assert.deepEqual([child.usage.input, child.usage.turns, child.usage.cost.total], [2 * FAKE_TOKENS + 37, 1, 0.5]);
});

onBench("a total that the provider billed is kept as it is, and marked", async (bench) => {
  const usage = { input: 7, cost: { input: 1, total: 3, totalFromProvider: true } };
  const { child } = await bench.run([{ emit: { type: "message_end", message: { role: "toolResult", usage } } }]);
  assert.deepEqual([child.usage.cost.input, child.usage.cost.total, child.usage.cost.totalFromProvider], [1, 3, true]);
});

onBench("a long answer is a marked excerpt, and whole in its file", async (bench) => {
  const whole = `first\n\n${"😀".repeat(500_000)}`;
  const result = await bench.run([{ say: "first" }, { say: "😀", times: 500_000 }]);
  const { output, outputTruncation, reportFile = "" } = result.child;
  assertBounded(result);
  assert.ok(whole.startsWith(output) && output.isWellFormed() && output.length > 20_000);
  const retainedBytes = Buffer.byteLength(output);
  assert.deepEqual(outputTruncation, { truncated: true, originalBytes: 2_000_007, retainedBytes });
  assert.ok(result.text.includes(output) && result.text.includes(reportFile));
  assert.ok(readFileSync(reportFile, "utf8") === whole);

  const unsaved = (await bench.run([{ say: "x", times: 1e5 }], { persist: false })).child;
  assert.deepEqual(
    [unsaved.outputTruncation.truncated, unsaved.reportFile, unsaved.sessionFile],
    [true, undefined, undefined],
  );
});

onBench("a stored report stops at 16 MiB, and its size is still told", async (bench) => {
  const { child } = await bench.run([{ say: "x", times: 17 << 20 }]);
  assert.deepEqual([child.outputTruncation.originalBytes, statSync(child.reportFile ?? "").size], [17 << 20, 16 << 20]);
});

onBench("sixteen long reports share one result", async (bench) => {
  bench.settings({ maxRunning: 16 });
  await Promise.all(
    Array.from({ length: 16 }, () =>
      bench.spawn([
        { stderr: "e", times: 1e5 },
        { say: '"\x01', times: 1e5 },
      ]),
    ),
  );
  const result = await bench.client.call({ command: "wait", all: true });
  assertBounded(result);
  assert.deepEqual(result.children.map(verdict), Array(16).fill("completed"));
  for (const { output, reportFile = "" } of result.children) assert.ok(output && statSync(reportFile).size === 2e5);
  assertBounded(await bench.client.call({ command: "status" }));
});
