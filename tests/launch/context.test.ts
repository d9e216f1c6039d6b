// What a child's conversation starts from: a saved session, a summary, or a fork of the parent's.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { CHILD_TOKENS, PARENT } from "../../tools/rig/model.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { sharingParent } from "../support/scenario.ts";
import { collect, filesHolding, refusal, run, spawn, useTool } from "../support/steps.ts";

const setup = {
  settings: { compaction: { keepRecentTokens: 1 } },
  files: { "project/fact.txt": "The parent read this.", "project/sub/AGENTS.md": "Rule of the subfolder." },
};

/** A fork begins with the parent's tag, so its request is told apart by its task. */
async function fork(parent: Parent, box: Sandbox, prompt: string, fields: object = {}) {
  box.model.script = (request) => {
    if (request.userTexts.at(-1) !== `Task:\n${prompt}`) return;
    request.inputTokens = CHILD_TOKENS;
    request.say("Forked.");
  };
  const { child, text } = await parent.subagent({ command: "run", context: "fork", prompt, ...fields });
  assert.equal(child.output, "Forked.", text);
  const request = await until("its request", () => box.model.of(PARENT).findLast((it) => it.inputTokens > 0));
  return { child, request };
}

sharingParent("context", setup, (it) => {
  it("summary starts afresh from the task, answer and touched files; auto says which it took", async (parent, box) => {
    const { handle, child: first, request } = await spawn(parent, box, "origin", { tools: ["write"] });
    (await useTool(box, request, "write", { path: "made.txt", content: "small detail" })).say("I made it.");
    await collect(parent, handle);

    const summary = await run(parent, box, "origin", { resume: handle, context: "summary", prompt: "Next step." });
    assert.match(
      summary.request.userTexts.join("\n"),
      /^Task:\nNext step\..*origin]] Work\..*I made it\..*made\.txt$/s,
    );
    assert.doesNotMatch(summary.request.raw, /small detail/);
    assert.deepEqual([summary.child.context, summary.child.resumedFrom], ["summary", handle]);
    assert.notEqual(summary.child.sessionFile, first.sessionFile);

    const whole = await run(parent, box, "origin", { resume: handle, context: "auto" });
    assert.deepEqual([whole.child.context, whole.request.raw.includes("small detail")], ["session", true]);
    assert.match(whole.text, /in the session of sa-1/);

    rmSync(String(first.sessionFile));
    assert.match(await refusal(parent, { resume: handle }), /^cannot resume .*\nhint: .*context summary/);
    const fallen = await run(parent, box, "origin", { resume: handle, context: "auto" });
    assert.deepEqual([fallen.child.context, fallen.request.raw.includes("I made it.")], ["summary", true]);
    assert.match(fallen.text, /not available, so it started from a summary/);
  });

  it("summary of a summary still holds the first task and its files", async (parent, box) => {
    const { request } = await run(parent, box, "origin", { resume: "sa-2", context: "summary", prompt: "Last step." });
    assert.match(request.userTexts.join("\n"), /^Task:\nLast step\..*origin]] Work\..*Next step\..*made\.txt$/s);
  });

  it("summary of an unsaved child is not saved either", async (parent, box) => {
    const first = await run(parent, box, "unsaved-words", { persist: false });
    const fields = { resume: first.child.handle, context: "auto", prompt: "Go on." };
    const { child, request } = await run(parent, box, "unsaved-words", fields);
    assert.deepEqual([child.sessionFile, request.raw.includes("unsaved-words is done")], [undefined, true]);
    assert.deepEqual(filesHolding(box.agentDir, "unsaved-words"), [parent.sessionFile]);
  });

  it("fork sees the parent's conversation up to the call, with its own tools, place and cost", async (parent, box) => {
    await parent.call("read", { path: "fact.txt" });
    const charged = await parent.chargedTokens();
    const { child, request } = await fork(parent, box, "Use what we read.", { agent: "scout", cwd: "sub" });
    assert.match(request.raw, /The parent read this/);
    assert.equal(request.raw.split("Use what we read.").length, 2);
    assert.deepEqual(request.toolNames, ["find", "grep", "ls", "read"]);
    assert.match(request.systemText, /Rule of the subfolder/);
    assert.doesNotMatch(request.systemText, /Delegate tasks/);
    assert.deepEqual([child.context, await parent.chargedTokens()], ["fork", charged + CHILD_TOKENS]);
    assert.doesNotMatch(readFileSync(parent.sessionFile, "utf8"), /Task:\\nUse what we read/);
  });

  it("fork after a compaction sees the summary, and can be resumed", async (parent, box) => {
    await parent.finish();
    box.model.script = (request) => request.say("[[parent]] What happened so far.");
    await parent.send("compact");
    const { child, request } = await fork(parent, box, "Carry on.");
    assert.deepEqual(
      [/What happened so far/.test(request.raw), /The parent read this/.test(request.raw)],
      [true, false],
    );
    const resumed = await fork(parent, box, "Once more.", { context: "", resume: child.handle });
    assert.match(resumed.request.raw, /What happened so far.*Carry on\..*Once more\./);
  });

  it("that conflicts with the other fields is refused", async (parent) => {
    assert.match(await refusal(parent, { context: "fork", resume: "sa-1" }), /context fork and resume conflict/);
    assert.match(await refusal(parent, { context: "summary" }), /needs resume/);
    assert.match(await refusal(parent, { context: "all" }), /unknown context "all".*fork/s);
  });
});
