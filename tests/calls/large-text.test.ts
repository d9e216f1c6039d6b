// Very large and badly formed text, in both directions.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture, sharingParent } from "../support/scenario.ts";
import { collect, run, spawn, useTool } from "../support/steps.ts";

const LIMIT_BYTES = 50 * 1024;

sharingParent("text", { args: ["-e", fixture("tools")] }, (it) => {
  it("with line separators, split emoji and lone surrogates arrives valid, both ways", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "odd", { prompt: "[[odd]] a\u2028b\u2029c \ud83d 😀\0" });
    assert.deepEqual(request.userTexts, ["Task:\n[[odd]] a\u2028b\u2029c \ufffd 😀\0"]);
    await parent.subagent({ command: "steer", id: handle, message: "d\u2028e \udc00" });
    for (const content of ["x\u2028y ", "\ud83d", "\ude00", " \ud83d!"]) request.stream({ content });
    request.finish("stop");
    const second = await box.model.next("odd");
    assert.deepEqual(second.news, ["Steering instruction:\nd\u2028e \ufffd"]);
    second.say("z");
    const { child } = await collect(parent, handle);
    assert.deepEqual([child.output, child.steering[0]?.status], ["x\u2028y 😀 \ufffd!\n\nz", "delivered"]);
  });

  it("in a 20 MB event and in 50,000 deltas does not make the journal grow", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "flood", { tools: ["huge"] });
    const second = await useTool(box, request, "huge");
    for (let count = 0; count < 50_000; count++) second.stream({ content: "." });
    second.finish("stop");
    const { child } = await collect(parent, handle);
    assert.deepEqual([child.state.outcome, child.outputTruncation.originalBytes], ["completed", 50_000]);
    assert.equal(child.notes, undefined);
    const { stdout } = await box.inspect("log", "--json", "--child", handle);
    const events = stdout.trim().split("\n").length;
    assert.ok(events > 10 && events < 60, `${events} events`);
  });

  it("of 300 KB reaches the child whole as its task", async (parent, box) => {
    const prompt = `[[bulky]] ${"línea 行 😀\n".repeat(19_000)}`;
    const { request, child } = await run(parent, box, "bulky", { prompt });
    assert.ok(request.userTexts[0] === `Task:\n${prompt}`);
    assert.deepEqual([child.prompt, child.omittedFields], [undefined, ["prompt"]]);
  });

  it("of 2 MB comes back as a marked excerpt, cut between characters, and whole in a file", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "wordy");
    const answer = "😀".repeat(500_000);
    request.say(answer);
    const { text, details, child } = await collect(parent, handle);
    const retainedBytes = Buffer.byteLength(child.output);
    assert.deepEqual(child.outputTruncation, { truncated: true, originalBytes: 2_000_000, retainedBytes });
    assert.ok(retainedBytes > 40_000 && answer.startsWith(child.output) && child.output.isWellFormed());
    assert.ok(
      text.endsWith(
        `${child.output}\n[Output truncated: ${retainedBytes} of 2000000 bytes shown; the rest is in ${child.reportFile}]`,
      ),
    );
    assert.ok(Buffer.byteLength(text) <= LIMIT_BYTES && Buffer.byteLength(JSON.stringify(details)) <= LIMIT_BYTES);
    assert.ok(readFileSync(String(child.reportFile), "utf8") === answer);
  });
});
