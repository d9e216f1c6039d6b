// Continuing a saved conversation.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { Parent } from "../../tools/rig/parent.ts";
import { sharingParent } from "../support/scenario.ts";
import { refusal, run, spawn, status, stop } from "../support/steps.ts";

sharingParent("resume", { files: { "project/sub/file.txt": "" } }, (it) => {
  it("by handle continues in the original directory, under a new handle, with the same grant", async (parent, box) => {
    const options = { cwd: "sub", tools: ["bash"], model: "scripted/thinker", thinking: "high" };
    const first = (await run(parent, box, "story", options)).child;
    assert.equal(first.sessionFile, join(box.agentDir, "subagents/sessions", `${first.id}.jsonl`));

    const { child, request } = await run(parent, box, "story", { resume: first.handle, prompt: "And then?" });
    assert.deepEqual(request.userTexts, ["Task:\n[[story]] Work.", "Task:\nAnd then?"]);
    assert.deepEqual([request.body.model, request.toolNames], ["thinker", ["bash"]]);
    assert.notEqual(child.handle, first.handle);
    assert.deepEqual([child.resumedFrom, child.cwd, child.sessionFile], [first.handle, first.cwd, first.sessionFile]);
    assert.deepEqual([child.output, child.usage.turns], ["story is done", 1]);
    assert.deepEqual((await status(parent, first.handle)).child.state, first.state);
  });

  it("by path, relative to the parent, needs the original directory", async (parent, box) => {
    const first = (await run(parent, box, "path", { cwd: "sub" })).child;
    const resume = relative(box.cwd, String(first.sessionFile));
    assert.ok((await refusal(parent, { resume })).includes(`it belongs to the workspace ${first.cwd}, not ${box.cwd}`));
    assert.match(await refusal(parent, { resume: first.handle, cwd: "." }), /it belongs to the workspace/);
    const { request } = await run(parent, box, "path", { resume, cwd: "sub", prompt: "More." });
    assert.equal(request.userTexts.length, 2);
  });

  it("keeps the effort, unless the call changes it", async (parent, box) => {
    const model = "scripted/thinker";
    const first = await run(parent, box, "effort", { model, thinking: "high" });
    const { request } = await run(parent, box, "effort", { resume: first.child.sessionFile });
    assert.equal(request.body.reasoning_effort, "high");
    const changed = await run(parent, box, "effort", { resume: first.child.handle, thinking: "low" });
    assert.deepEqual([changed.request.body.model, changed.request.body.reasoning_effort], ["thinker", "low"]);
  });

  it("refuses what is not a free subagent conversation", async (parent, box) => {
    assert.match(await refusal(parent, { resume: parent.sessionFile }), /this session's own file/);
    assert.match(await refusal(parent, { resume: "absent.jsonl" }), /^cannot resume .*absent.jsonl: No such file/);
    assert.match(await refusal(parent, { resume: box.write("notes.txt", "hello\n") }), /not a Pi session file/);
    assert.match(await refusal(parent, { resume: "sa-900" }), /^unknown subagent "sa-900"/);
    assert.match(await refusal(parent, { resume: "sa-1", persist: false }), /^persist: false and resume conflict/);
    assert.deepEqual(box.model.of("refused"), []);
  });

  it("refuses a running child's conversation, here and in another session, until it has stopped", async (parent, box) => {
    const { handle, child } = await spawn(parent, box, "owner");
    const lock = readFileSync(`${child.sessionFile}.subagent-lock`, "utf8");
    assert.ok(lock.includes(child.id) && lock.includes(String(parent.process.pid)), lock);
    assert.match(await refusal(parent, { resume: handle }), /still running/);
    const rival = await Parent.start(box, [], "rival");
    for (const each of [parent, rival]) assert.match(await refusal(each, { resume: child.sessionFile }), /lock/);

    await stop(parent, handle);
    const { request } = await run(rival, box, "owner", { resume: child.sessionFile, prompt: "Go on." });
    assert.deepEqual(request.userTexts, ["Task:\n[[owner]] Work.", "Task:\nGo on."]);
  });
});
