// Compacting a conversation ends neither the parent's children nor the child itself.

import assert from "node:assert/strict";
import { CHILD_TOKENS, type ModelRequest } from "../../tools/rig/model.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { begin, collect, handlesIn, quitAll, reopen, run, spawn, standing, status, useTool } from "../support/steps.ts";

/** More than the scripted models' context holds. */
const FULL = 127_000;
/** Compacts when the tool `squeeze` has run, as extensions that manage the context do. */
const COMPACTOR = `export default (pi) => {
  pi.registerTool({ name: "squeeze", label: "Squeeze", description: "Compacts",
    parameters: { type: "object", properties: { resumes: { type: "boolean" } } },
    execute: async (_id, details) => ({ content: [{ type: "text", text: "Soon." }], details }) });
  pi.on("turn_end", ({ toolResults: [result] }, ctx) => {
    if (result?.toolName !== "squeeze") return;
    ctx.compact({ onComplete: () => result.details.resumes && pi.sendUserMessage("The extension goes on.") });
  });
  pi.on("input", ({ text }, ctx) => void (text.includes("COMPACT NOW") && ctx.compact()));
};`;
const setup = {
  settings: { compaction: { keepRecentTokens: 1 } },
  files: { "agent/extensions/compactor.js": COMPACTOR, "project/a.txt": "words ".repeat(100) },
};

const isSummary = (request: ModelRequest) => /summariz/i.test(request.systemText);

/** Answers every request for a summary of that conversation, and returns them. */
function summarize(box: Sandbox, tag: string): ModelRequest[] {
  const summaries: ModelRequest[] = [];
  box.model.script = (request) => {
    if (!isSummary(request)) return;
    summaries.push(request);
    if (tag === "parent") request.inputTokens = 0;
    request.say(`[[${tag}]] A summary.`);
  };
  return summaries;
}

function compacted(parent: Parent, from: number) {
  return parent.record("the compaction's end", ({ type }) => type === "compaction_end", from);
}

withParent(
  "/compact during a run leaves its child working, wakes for it, and keeps the ledger",
  async (parent, box) => {
    await run(parent, box, "earlier");
    const { result } = await begin(parent, { command: "run", prompt: "[[awaited]] Work.", wake: true });
    const request = await box.model.next("awaited");
    summarize(box, "parent");
    await parent.send("compact");
    assert.equal(standing((await result).child), "running");

    request.say("The awaited report.");
    const woken = await parent.nextRequest();
    assert.match(woken.userTexts.join(), /A summary/);
    assert.deepEqual([...new Set(handlesIn(woken.news.slice(-1)))], ["sa-2"]);
    assert.equal((await collect(parent, "sa-2")).child.output, "The awaited report.");

    await parent.finish();
    await parent.send("compact");
    await quitAll(parent, box);
    const later = await reopen(parent, box);
    assert.deepEqual(handlesIn((await later.turn()).news), []);
    assert.deepEqual(await later.finish(), []);
    assert.equal(await later.chargedTokens(), 2 * CHILD_TOKENS);
  },
  setup,
);

sharingParent("compaction", setup, (it) => {
  it("of a full or an overflowing parent leaves its child working", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "steady", { wake: false });
    const summaries = summarize(box, "parent");
    let from = parent.records.length;
    (await parent.turn()).inputTokens = FULL;
    await parent.finish();
    assert.equal((await compacted(parent, from)).reason, "threshold");

    await parent.call("read", { path: "a.txt" });
    from = parent.records.length;
    (await parent.turn()).fail(400, "This model's maximum context length is 128000 tokens");
    assert.equal((await compacted(parent, from)).reason, "overflow");
    assert.ok(summaries.length >= 2);

    await parent.nextRequest();
    assert.equal(standing((await status(parent, handle)).child), "running");
    request.say("Still here.");
    assert.equal((await collect(parent, handle)).child.output, "Still here.");
    assert.equal(await parent.chargedTokens(), FULL + CHILD_TOKENS);
  });

  it("of a full child, during its task and after its answer, keeps the report and is paid for", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "full");
    const summaries = summarize(box, "full");
    request.inputTokens = FULL;
    const next = await useTool(box, request, "read", { path: "a.txt" });
    assert.match(next.userTexts.join(), /A summary/);
    const during = summaries.length;
    next.inputTokens = FULL;
    next.say("The whole report.");
    const { child } = await collect(parent, handle);
    assert.deepEqual([standing(child), child.output], ["completed", "The whole report."]);
    assert.ok(summaries.length > during);
    assert.equal(child.usage.input, 2 * FULL + summaries.length * CHILD_TOKENS);
  });

  it("that a child's extension asks for is followed by the rest of the task", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "squeezed", { tools: ["squeeze"] });
    summarize(box, "squeezed");
    const told = await useTool(box, request, "squeeze");
    assert.match(told.userTexts.join(), /A summary.*Carry on with the task/s);

    let resumed = await useTool(box, told, "squeeze", { resumes: true });
    assert.match(resumed.news.join(), /The extension goes on/);

    box.model.script = (summary) => isSummary(summary) && summary.fail(400, "no summary today");
    resumed = await useTool(box, resumed, "squeeze");
    assert.match(resumed.news.join(), /Carry on with the task/);
    resumed.say("Finished after all.");
    const { child } = await collect(parent, handle);
    assert.deepEqual([standing(child), child.output], ["completed", "Finished after all."]);
  });

  it("of a lead that is waiting in a run ends neither the lead nor its child", async (parent, box) => {
    box.write("agent/subagents.json", { maxDepth: 2 });
    box.write("agent/agents/lead.md", "---\ndescription: Leads\ntools: read\nspawn: scout\n---\nYou lead.\n");
    const { handle, request } = await spawn(parent, box, "lead", { agent: "lead" });
    summarize(box, "lead");
    request.call("subagent", { command: "run", agent: "scout", prompt: "[[scout]] Look." });
    const scout = await box.model.next("scout");
    await parent.subagent({ command: "steer", id: handle, message: "COMPACT NOW" });
    const resumed = await box.model.next("lead");
    scout.say("The scout's report.");
    const informed = await useTool(box, resumed, "subagent", { command: "wait" });
    assert.match(informed.news.join(), /The scout's report/);
    informed.say("Led.");
    assert.equal(standing((await collect(parent, handle)).child), "completed");
  });
});
