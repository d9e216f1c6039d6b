// What follows when Pi has given up on a child's provider.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { sharingParent } from "../support/scenario.ts";
import { collect, configure, spawn, standing, status, stop, useTool } from "../support/steps.ts";

const setup = {
  args: ["--model", "scripted/thinker", "--thinking", "high"],
  settings: { retry: { maxRetries: 1, baseDelayMs: 1 } },
  files: { "project/fact.txt": "a fact" },
};
const model = "scripted/other";
const modelsAsked = (box: Sandbox, tag: string) => box.model.of(tag).map(({ body }) => body.model);

sharingParent("a provider's failure", setup, (it) => {
  it("is retried after Pi's own retries, in the same conversation", async (parent, box) => {
    configure(box, { maxChildTurnRetries: 2 });
    const { handle, request } = await spawn(parent, box, "flaky");
    (await useTool(box, request, "read", { path: "fact.txt" })).fail(503, "overloaded");
    (await box.model.next("flaky")).fail(503, "overloaded");
    const retried = await box.model.next("flaky");
    assert.match(retried.raw, /a fact/);
    retried.say("At last.");
    const { text, child } = await collect(parent, handle);
    assert.deepEqual([standing(child), child.output, child.retries], ["completed", "At last.", 1]);
    assert.match(text, /retried 1 time/);
  });

  it("that lasts is not retried", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "denied");
    request.fail(401, "bad key");
    const { child } = await collect(parent, handle);
    assert.deepEqual([standing(child), child.retries, box.model.of("denied").length], ["failed", undefined, 1]);
  });

  it("falls back once to the parent's model and effort, in the same conversation", async (parent, box) => {
    configure(box, { fallbackToParentModel: true });
    const { handle, request } = await spawn(parent, box, "fallen", { model });
    (await useTool(box, request, "read", { path: "fact.txt" })).fail(401, "bad key");
    const fallen = await box.model.next("fallen");
    const { body, raw } = fallen;
    fallen.say("Rescued.");
    assert.deepEqual([body.model, body.reasoning_effort, raw.includes("a fact")], ["thinker", "high", true]);
    const { text, child } = await collect(parent, handle);
    assert.deepEqual([standing(child), child.model, child.initialModel], ["completed", "scripted/thinker", model]);
    assert.equal(child.thinking, "high");
    assert.doesNotMatch(readFileSync(join(box.agentDir, "settings.json"), "utf8"), /thinker|high/);
    assert.match(text, /switched to scripted\/thinker as a fallback/);
  });

  it("uses up the retries, then the fallback, and then fails with its cause", async (parent, box) => {
    configure(box, { maxChildTurnRetries: 1, fallbackToParentModel: true });
    box.model.script = (request) => request.conversation === "hopeless" && request.fail(503, "overloaded");
    const { child } = await parent.subagent({ command: "run", prompt: "[[hopeless]] Work.", model });
    assert.deepEqual([standing(child), child.errorKind, child.retries], ["failed", "provider", 1]);
    assert.match(String(child.errorMessage), /overloaded/);
    assert.deepEqual(modelsAsked(box, "hopeless"), ["other", "other", "other", "other", "thinker", "thinker"]);
  });

  it("shows as a retry during the backoff, which a stop cuts short", async (parent, box) => {
    configure(box, { maxChildTurnRetries: 10 });
    box.model.script = (request) => request.conversation === "patient" && request.fail(503, "overloaded");
    const { handle } = (await parent.subagent({ command: "spawn", prompt: "[[patient]] Work." })).child;
    await status(parent, handle, ({ retries = 0, activity }) => retries >= 3 && activity === "retry");
    const { child } = await stop(parent, handle);
    assert.deepEqual([standing(child), child.notes?.join().includes("did not exit")], ["cancelled stop", false]);
  });
});
