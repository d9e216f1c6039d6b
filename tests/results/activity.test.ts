// What a running child is seen doing, and what is kept when it is cut short.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "../../tools/rig/processes.ts";
import { fixture, sharingParent } from "../support/scenario.ts";
import { collect, hold, processesOf, run, spawn, status, stop, useTool } from "../support/steps.ts";

const setup = { args: ["-e", fixture("gates")], settings: { retry: { baseDelayMs: 600_000 } } };

sharingParent("a running child", setup, (it) => {
  it("shows each activity, and none of its reasoning", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "busy", { model: "scripted/thinker" });
    const seen = (wanted: string) => status(parent, handle, ({ activity }) => activity === wanted);
    const first = await seen("model");
    request.stream({ reasoning_content: "private thought" });
    const thinking = await seen("thinking");
    assert.ok(Number(thinking.child.lastActivityAt) > Number(first.child.lastActivityAt));
    request.stream({ content: "Visible." });
    await seen("text");
    (await useTool(box, request, "read", { path: "absent" })).fail(503, "overloaded");
    assert.match((await seen("retry")).text, /Now waiting to retry, quiet for /);

    const stopped = await stop(parent, handle);
    assert.deepEqual(stopped.child.interruption, { activity: "retry", activeToolCount: 0 });
    assert.deepEqual([stopped.child.activity, typeof stopped.child.lastActivityAt], [undefined, "number"]);
    assert.doesNotMatch(JSON.stringify([thinking, stopped]), /private thought/);
  });

  it("that hangs in a tool is named with its quiet time, can be stopped, and resumes", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "hung", { tools: ["bash"] });
    request.stream({ content: "Reading the pipe." });
    request.call("bash", { command: "mkfifo secret-pipe; cat secret-pipe" });
    await status(parent, handle, ({ activity }) => activity === "tool");
    const expired = await parent.subagent({ command: "wait", timeoutMs: 50 });
    assert.match(expired.text, /^The wait timed out.*Now in tool bash, quiet for \d/s);
    assert.doesNotMatch(JSON.stringify(expired), /secret-pipe/);

    const { child, text } = await stop(parent, handle);
    assert.deepEqual(child.interruption, { activity: "tool", activeToolCount: 1, currentTool: "bash" });
    assert.match(text, /1 tool call had not finished: reconcile.*Partial output:\nReading the pipe.$/s);
    assert.deepEqual(processesOf(box, child), []);
    assert.match((await run(parent, box, "hung", { resume: handle })).request.raw, /Reading the pipe/);
  });

  it("whose stream goes silent keeps its unfinished text when stopped", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "silent");
    request.stream({ content: "Earlier." });
    (await useTool(box, request, "read", { path: "absent" })).stream({ content: "Unfinished sen" });
    await status(parent, handle, ({ activity, usage }) => activity === "text" && usage.turns === 1);
    const { child } = await stop(parent, handle);
    assert.deepEqual([child.output, child.interruption?.activity], ["Earlier.\n\nUnfinished sen", "text"]);
  });

  it("is stopped at its execution deadline, which covers the hooks before the first request", async (parent, box) => {
    const gate = hold(box, "preflight");
    const { isError, text, child } = await parent.subagent({
      command: "run",
      prompt: "Work.",
      executionTimeoutMs: 300,
    });
    gate.release();
    assert.deepEqual([isError, child.state.outcome, child.errorKind], [true, "timed_out", "deadline"]);
    assert.deepEqual([child.timeoutPhase, child.deadline?.phase], ["execution", "execution"]);
    assert.equal(Number(child.deadline?.expiresAt) - Number(child.deadline?.startedAt), 300);
    assert.match(text, /Deadline: .* for execution/);
  });

  it("has no deadline in those hooks unless one was asked for", async (parent, box) => {
    const gate = hold(box, "preflight");
    const { handle } = (await parent.subagent({ command: "spawn", prompt: "[[patient]] Work." })).child;
    await gate.reached();
    await status(parent, handle, ({ state, deadline }) => state.status === "running" && deadline === undefined);
    gate.release();
    (await box.model.next("patient")).say("Worth the wait.");
    assert.equal((await collect(parent, handle)).child.output, "Worth the wait.");
  });

  it("leaves no process behind, and those it tried to leave are named", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "litter", { tools: ["bash"] });
    const groups = box
      .processes()
      .filter(({ args }) => args[0]?.trim() === "pi")
      .map(({ group }) => group);
    assert.deepEqual([groups.length, new Set(groups).size], [2, 2]);
    const leave = (how: string) => `${how} sleep 600 >/dev/null 2>&1 & echo $! >>pids`;
    const started = `for pid in $(cat pids); do until grep -qx sleep /proc/$pid/comm; do :; done; done`;
    const after = await useTool(box, request, "bash", { command: `${leave("nohup")}; ${leave("setsid")}; ${started}` });
    const pids = readFileSync(join(box.cwd, "pids"), "utf8").trim().split("\n").map(Number);
    assert.deepEqual(pids.map(isAlive), [true, true]);
    after.say("Started two.");

    const { child, text } = await collect(parent, handle);
    assert.deepEqual([child.state.outcome, pids.map(isAlive)], ["completed", [false, false]]);
    assert.deepEqual(child.cleanup?.leftovers?.toSorted(), pids.map((pid) => `sleep (pid ${pid})`).sort());
    assert.match(text, /Ended leftover processes: sleep/);
  });
});
