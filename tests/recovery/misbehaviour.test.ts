import assert from "node:assert/strict";
import type { StartFault, Step } from "../../tools/rig/fake/script.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";

const STUBBORN = "trap '' TERM; echo ready; exec sleep 600";

/** A sibling is at work throughout, and must finish as if alone. */
function besideSibling(name: string, body: (bench: Bench) => Promise<void>): void {
  onBench(name, async (bench) => {
    const sibling = await bench.spawn([{ gate: "sibling" }, { say: "unharmed" }]);
    await bench.reached(sibling, "sibling");
    await body(bench);
    bench.open("sibling");
    const { child } = await bench.wait(sibling);
    assert.deepEqual([verdict(child), child.output, child.stderr], ["completed", "unharmed", ""]);
  });
}

besideSibling("garbage on stdout loses no record", async (bench) => {
  const odd = ["", "null", "[1]", "{", "\0\x1b[2J", '{"type":7}', '{"type":"message_end"}', "[".repeat(5000)];
  const { child } = await bench.run([
    { stdout: `${odd.join("\n")}\n` },
    { emit: { type: "response", id: "1", success: false } },
    { stdout: "NOISE without a line end" },
    { say: "a\u2028b \ud83d 😀" },
  ]);
  assert.deepEqual([verdict(child), child.output], ["completed", "a\u2028b \ufffd 😀"]);
});

besideSibling("a flood holds up neither another child nor its own stop", async (bench) => {
  const flooding = await bench.hung([{ flood: 'junk\n{"type":"tool_execution_update"}\n' }]);
  assert.equal((await bench.run([{ say: "through" }])).child.output, "through");
  const { child } = await bench.stop(flooding);
  assert.deepEqual([verdict(child), child.cleanup?.status], ["cancelled cancelled stop", "confirmed"]);
  assert.match(child.stderr, /^junk/);
  assert.ok((await bench.client.snapshot()).seq < 60);
});

besideSibling("50,000 deltas and a 20 MB event leave a small journal", async (bench) => {
  const update = (type: string) => `${JSON.stringify({ type: "message_update", assistantMessageEvent: { type } })}\n`;
  const { child } = await bench.run([
    { stream: "word ", times: 50_000 },
    { stdout: update("thinking_delta") + update("text_delta"), times: 5000 },
    { emit: { type: "tool_execution_end", toolCallId: "1" }, pad: 20e6 },
    { say: "done" },
  ]);
  assert.deepEqual([verdict(child), child.output, child.notes], ["completed", "done", undefined]);
  assert.ok((await bench.client.snapshot()).seq < 60);
});

besideSibling("a line past 128 MiB is skipped and noted", async (bench) => {
  const { child } = await bench.run([{ stdout: "x", times: 2 ** 27 + 1 }, { stdout: "\n" }, { say: "done" }]);
  assert.deepEqual([verdict(child), child.output], ["completed", "done"]);
  assert.match(String(child.notes), /134217729 bytes was too long/);
});

besideSibling("a child that dies fails once, with both ends of its stderr", async (bench) => {
  const noise: Step[] = [{ stderr: "FIRST" }, { stderr: "é-", times: 1e6 }, { stderr: "LAST" }];
  const { child, text, isError } = await bench.run([{ stream: "half an ans" }, ...noise, { exit: 7 }]);
  assert.deepEqual([verdict(child), isError, child.output], ["failed protocol", true, "half an ans"]);
  assert.match(child.stderr, /^FIRST[é-]+\n\[…\]\n[é-]+LAST$/);
  assert.match(text, /exited with code 7.*FIRST.*LAST.*half an ans/s);

  const deaths: [Step, RegExp][] = [
    [{ exit: 0 }, /exited with code 0 before finishing/],
    [{ signal: "SIGKILL" }, /killed by SIGKILL/],
    ["closeStdout", /before finishing/],
  ];
  for (const [death, reason] of deaths) {
    const { child } = await bench.run([{ say: "not the end" }, death, { gate: "never" }]);
    assert.deepEqual([verdict(child), child.cleanup?.status], ["failed protocol", "confirmed"]);
    assert.match(String(child.errorMessage), reason);
  }
});

besideSibling("a bad start fails before the task, and frees its lock", async (bench) => {
  const faults: [StartFault, RegExp][] = [
    ["exit", /exited with code 1.*no API key/s],
    ["noProbe", /did not load the subagent probe/],
    ["extraTool", /has the tools \[bash\], not \[find, grep, ls, read\]/],
    ["wrongModel", /on the model fake\/another/],
  ];
  const results = [
    [await bench.run([], {}, { host: { node: "/no/such/node" } }), /could not be started/] as const,
    [await bench.run([], { model: "fake/thinker", thinking: "high" }), /does not support thinking high/] as const,
  ];
  for (const [FAKE_START, reason] of faults) results.push([await bench.run([], {}, { env: { FAKE_START } }), reason]);
  for (const [{ child, text }, reason] of results) {
    assert.equal(verdict(child), "failed startup");
    assert.match(text, reason);
  }
  assert.deepEqual([bench.deeds("task").length, bench.box.locks().length], [1, 1], "only the sibling's");
  assert.match((await bench.run([], {}, { env: { FAKE_START: "refuseTask" } })).text, /refused the task: not today/);
});

besideSibling("a child that answers and will not exit is ended, and has completed", async (bench) => {
  const { child, isError } = await bench.run([{ ignore: ["eof"] }, { say: "done" }]);
  assert.deepEqual([verdict(child), isError, bench.tree(child)], ["completed", false, []]);
  assert.match(String(child.notes), /did not exit when done/);
  assert.equal(bench.deeds("eof", child).length, 1);
});

besideSibling("stop ends a tree that ignores TERM, is frozen, or keeps forking", async (bench) => {
  const child = await bench.hung([
    { ignore: ["term", "eof"] },
    { shell: STUBBORN },
    { shell: "echo ready; kill -STOP $$", setsid: true },
    { shell: "trap '' TERM; echo ready; while :; do sleep 600 & sleep 0.05; done", setsid: true },
  ]);
  assert.ok(bench.tree(child).length >= 4);
  assert.equal((await bench.stop(child)).child.cleanup?.status, "confirmed");
  assert.deepEqual(bench.tree(child), []);
});

besideSibling("what a finished child leaves running is ended and named", async (bench) => {
  const leave = (how: string): Step => ({ shell: `${how} sh -c "${STUBBORN}" &` });
  const { child, text } = await bench.run([leave("nohup"), leave("setsid"), leave("setsid env -i"), { say: "done" }]);
  assert.equal(verdict(child), "completed");
  const pids = child.cleanup?.leftovers?.map((name) => Number(/^(?:sleep|sh) \(pid (\d+)\)$/.exec(name)?.[1])) ?? [];
  assert.equal(pids.filter(Boolean).length, 3);
  for (const pid of pids) assert.throws(() => process.kill(pid, 0), /ESRCH/);
  assert.match(text, /Ended leftover processes: /);
});

besideSibling("dialogs are cancelled, and a great many cost little", async (bench) => {
  const dialog = { type: "extension_ui_request", id: "d", method: "confirm", title: "Delete it?" };
  const { child } = await bench.run([{ stdout: `${JSON.stringify(dialog)}\n`, times: 2000 }, { say: "done" }]);
  assert.equal(verdict(child), "completed");
  assert.match(String(child.notes), /"Delete it\?" was cancelled/);
  assert.ok((await bench.client.snapshot()).seq < 80);
});
