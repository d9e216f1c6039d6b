// Calls as models really write them, through Pi's own validation.

import assert from "node:assert/strict";
import { FIELDS } from "../../extension/tools/fields.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { collect, run, spawn, stop, useTool } from "../support/steps.ts";

interface Shape {
  type: string;
  properties?: Record<string, Shape>;
}

/** What a model writes when the provider makes every field required. */
function filler({ type, properties = {} }: Shape): unknown {
  if (type === "object") return Object.fromEntries(Object.entries(properties).map(([name, it]) => [name, filler(it)]));
  return { string: "", boolean: false, array: [] }[type] ?? 0;
}
const filled = (properties: Record<string, Shape>, own: object) => ({
  ...Object(filler({ type: "object", properties })),
  ...own,
});

sharingParent("a call", {}, (it) => {
  it("works with every field filled, for each command", async (parent, box) => {
    const call = async (own: object) => {
      const result = await parent.subagent(filled(FIELDS, own));
      assert.equal(result.isError, false, result.text);
      assert.doesNotMatch(result.text, /Ignored/);
      return result;
    };
    assert.equal((await call({ command: "wait" })).text, "No subagents.");
    const { child } = await call({ command: "spawn", prompt: "[[filled]] Work." });
    assert.deepEqual([child.tools, Boolean(child.sessionFile)], [["read", "grep", "find", "ls"], true]);
    await box.model.next("filled");
    await call({ command: "status" });
    await call({ command: "steer", id: child.handle, message: "Hurry." });
    await call({ command: "stop", id: child.handle });
    const resumed = call({ command: "run", prompt: "Go on.", resume: child.handle });
    (await box.model.next("filled")).say("Done.");
    await call({ command: "wait", ids: [(await resumed).child.handle] });
  });

  it("means the same in Claude's words, in any letter case, and with JSON as text", async (parent, box) => {
    const { text, child, request } = await run(parent, box, "loose", {
      command: " Run",
      subagent_type: "general-purpose",
      Tools: '["Read", "Glob"]',
      model: "THINKER",
      reasoning_effort: "None",
      isolation: "none",
      limits: '{"requests": "30"}',
      executionTimeoutMs: "90000",
      wake: "false",
      description: "A title",
      colour: "red",
    });
    assert.deepEqual([child.agent, child.thinking, request.toolNames], ["general", "off", ["find", "read"]]);
    assert.equal(request.body.model, "thinker");
    assert.match(request.systemText, /30 model requests/);
    assert.match(text, /Ignored, since run has no use for them: colour\.$/);
  });

  it("needs no command when it has a prompt, as in Claude Code", async (parent) => {
    const args = { prompt: "[[claude]] Work.", subagent_type: "Explore", model: "inherit", run_in_background: true };
    const { child, details } = await parent.subagent(args);
    assert.deepEqual([details.command, child.agent, child.model], ["spawn", "scout", "scripted/plain"]);
    await stop(parent, child.handle);
  });

  it("from a child is always answered, also with half an emoji or deep nesting", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "emoji", { resultSchema: { type: "object" } });
    const deep = { a: JSON.parse(`${"[".repeat(300)}${"]".repeat(300)}`) };
    const refused = await useTool(box, request, "submit_result", { value: deep });
    assert.match(String(refused.news), /cannot be read.*\nhint: send a simpler/);
    (await useTool(box, refused, "submit_result", { value: { text: "cut \ud83d" } })).say("Sent.");
    assert.deepEqual((await collect(parent, handle)).child.result, { text: "cut \ufffd" });
  });
});

withParent(
  "another toolset's call works with every field filled",
  async (parent, box) => {
    const { parameters } =
      (await parent.turn()).body.tools?.find((it) => it.function.name === "delegate_task")?.function ?? {};
    const args = filled(Object(parameters).properties, { assignment: "[[filled]] Work.", background: true });
    const { child } = await parent.call("delegate_task", args);
    assert.ok((await box.model.next("filled")).toolNames.includes("read") && child.sessionFile);
  },
  { files: { "agent/subagents.json": { toolset: "delegate" } } },
);
