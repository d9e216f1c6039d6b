// Steering, and receipts that say `delivered` only when the model saw the message.

import assert from "node:assert/strict";
import type { ChildReport } from "../../extension/wire.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import { fixture, sharingParent } from "../support/scenario.ts";
import { begin, collect, hold, run, spawn, status, stop } from "../support/steps.ts";

const INPUT_HOOK = `export default (pi) => pi.on("input", ({ text }) => {
  if (text.includes("SWALLOW")) return { action: "handled" };
  if (text.includes("EXTEND")) return { action: "transform", text: text + ", says a hook" };
  if (text.includes("REWRITE")) return { action: "transform", text: "rewritten by a hook" };
});`;
const setup = {
  args: ["-e", fixture("gates")],
  files: { "agent/prompts/greet.md": "EXPANDED", "agent/extensions/hook.js": INPUT_HOOK },
};

const steer = (parent: Parent, id: string, message: string) => parent.subagent({ command: "steer", id, message });
const receipts = ({ steering }: ChildReport) => steering.map(({ status }) => status);

sharingParent("a steer", setup, (it) => {
  it("sent mid-tool is queued, then delivered in its envelope after the tool", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "tool", { tools: ["bash"] });
    request.stream({ content: "Narration." });
    request.call("bash", { command: "until [ -e go ]; do sleep 0.02; done; echo went" });
    await status(parent, handle, ({ currentTool }) => currentTool === "bash");
    const sent = await steer(parent, handle, "/greet everyone");
    assert.deepEqual([sent.isError, receipts(sent.child)], [false, ["queued"]]);

    box.write("project/go", "");
    const second = await box.model.next("tool");
    assert.deepEqual(second.news, ["went\n", "Steering instruction:\n/greet everyone"]);
    second.say("Greeted.");
    const { child, text } = await collect(parent, handle);
    assert.deepEqual([receipts(child), child.output], [["delivered"], "Greeted."]);
    assert.match(text, /Steering: #1 delivered/);
  });

  it("sent on the last token earns another turn, and every answer is kept", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "last");
    request.stream({ content: "First." });
    await steer(parent, handle, "Again.");
    await steer(parent, handle, "Again.");
    request.finish("stop");
    const second = await box.model.next("last");
    await status(parent, handle, (child) => String(receipts(child)) === "delivered,queued");
    second.say("Second.");
    (await box.model.next("last")).say("Third.");
    const { child } = await collect(parent, handle);
    assert.deepEqual([receipts(child), child.output], [["delivered", "delivered"], "First.\n\nSecond.\n\nThird."]);
  });

  it("that misses the last turn is undelivered, and a resume does not bring it back", async (parent, box) => {
    const gate = hold(box, "settled");
    const { handle, request } = await spawn(parent, box, "missed");
    request.say("Finished.");
    await gate.reached();
    await steer(parent, handle, "Too late.");
    gate.release();
    const { child } = await collect(parent, handle);
    assert.deepEqual([receipts(child), child.state.outcome], [["undelivered"], "completed"]);

    const after = await steer(parent, handle, "Later still.");
    assert.equal(after.isError, true);
    assert.match(after.text, /^cannot steer sa-\d+: it finished .* ago\nhint: .*resume/);
    assert.doesNotMatch((await run(parent, box, "missed", { resume: handle })).request.raw, /Too late|Later still/);
  });

  it("still queued when the child is stopped is undelivered", async (parent, box) => {
    const { handle } = await spawn(parent, box, "cut");
    await steer(parent, handle, "Never read.");
    assert.deepEqual(receipts((await stop(parent, handle)).child), ["undelivered"]);
  });

  it("sent during startup waits for it, and Escape gives up the steer but not the child", async (parent, box) => {
    const gate = hold(box, "load");
    const { handle } = (await parent.subagent({ command: "spawn", prompt: "[[early]] Work." })).child;
    const abandoned = await begin(parent, { command: "steer", id: handle, message: "Withdrawn." });
    await parent.send("abort");
    assert.deepEqual(receipts((await abandoned.result).child), ["undelivered"]);

    const { result } = await begin(parent, { command: "steer", id: handle, message: "Early word." });
    gate.release();
    assert.equal((await result).isError, false);
    box.model.script = (request) => request.conversation === "early" && request.say("Heard.");
    box.model.take("early")?.say("Heard.");
    assert.deepEqual(receipts((await collect(parent, handle)).child), ["undelivered", "delivered"]);
    assert.deepEqual(box.model.of("early").at(-1)?.userTexts, [
      "Task:\n[[early]] Work.",
      "Steering instruction:\nEarly word.",
    ]);
  });

  it("that a hook consumes is handled, extends is delivered, and replaces is unknown", async (parent, box) => {
    const { child, request } = await spawn(parent, box, "hooked");
    for (const message of ["SWALLOW", "EXTEND", "REWRITE"]) await steer(parent, child.id, message);
    request.say("First.");
    for (const expected of ["Steering instruction:\nEXTEND, says a hook", "rewritten by a hook"]) {
      const next = await box.model.next("hooked");
      assert.deepEqual(next.news, [expected]);
      next.say("Heard.");
    }
    assert.deepEqual(receipts((await collect(parent, child.id)).child), ["handled", "delivered", "unknown"]);
  });
});
