// The six commands, Escape, and `/subagents`.

import assert from "node:assert/strict";
import { sharingParent, WITHOUT_WAKE, withParent } from "../support/scenario.ts";
import { begin, collect, heardOf, processesOf, refusal, run, spawn, status, stop } from "../support/steps.ts";

sharingParent("commands", { files: WITHOUT_WAKE }, (it) => {
  it("spawn returns a running handle; status looks, and only wait collects", async (parent, box) => {
    const { text, child } = await parent.subagent({ command: "spawn", prompt: "[[first]] Work." });
    const [{ handle }, request] = [child, await box.model.next("first")];
    assert.match(text, /^Started in the background/);
    assert.deepEqual([child.state, child.prompt, child.cwd], [{ status: "running" }, "[[first]] Work.", box.cwd]);
    request.say("first report");
    await heardOf(parent, handle);

    for (const name of [handle, child.id]) {
      const looked = (await status(parent, name)).child;
      assert.deepEqual([looked.handle, looked.output, looked.unread], [handle, "first report", true]);
    }
    const collected = await collect(parent, child.id);
    assert.equal(collected.details.command, "wait");
    const { text: asked } = await parent.subagent({ command: "status", id: handle });
    const hasPath = (text: string) => text.includes(`Session: ${collected.child.sessionFile}`);
    assert.deepEqual([hasPath(collected.text), hasPath(asked)], [false, true]);
    assert.equal(collected.child.cleanup?.status, "confirmed");
    assert.deepEqual([collected.child.lastActivityAt, collected.child.deadline], [undefined, undefined]);
    assert.equal((await status(parent, handle)).child.unread, false);
    assert.equal((await collect(parent, handle)).child.output, "first report");
  });

  it("wait returns when any child has ended, or with all when every one has", async (parent, box) => {
    const [a, b, c] = [await spawn(parent, box, "a"), await spawn(parent, box, "b"), await spawn(parent, box, "c")];
    const any = await begin(parent, { command: "wait" });
    b.request.say("b report");
    const states = (await any.result).details.results.map(({ handle, state }) => [handle, state.status]);
    assert.deepEqual(states, [
      [a.handle, "running"],
      [b.handle, "terminal"],
      [c.handle, "running"],
    ]);

    const all = await begin(parent, { command: "wait", all: true });
    c.request.say("c report");
    await heardOf(parent, c.handle);
    a.request.say("a report");
    assert.deepEqual(
      (await all.result).details.results.map(({ output }) => output),
      ["a report", "c report"],
    );
    assert.equal((await parent.subagent({ command: "wait" })).text, "No subagent is running or unread.");
  });

  it("an expired join or wait leaves the child running", async (parent, box) => {
    const joined = await parent.subagent({ command: "run", prompt: "[[slow]] Work.", joinTimeoutMs: 1 });
    const request = await box.model.next("slow");
    const waited = await parent.subagent({ command: "wait", ids: [joined.child.handle], timeoutMs: 1 });
    for (const { isError, details, child } of [joined, waited]) {
      assert.deepEqual([isError, details.waitExpired, child.state.status], [false, true, "running"]);
    }
    request.say("slow report");
    assert.equal((await collect(parent, joined.child.handle)).child.output, "slow report");
  });

  it("stop ends the child and collects it, and only wait calls that an error", async (parent, box) => {
    const { handle, child: started } = await spawn(parent, box, "stopped");
    assert.equal((await status(parent, handle)).child.deadline, undefined);
    const { isError, child } = await stop(parent, started.id);
    assert.deepEqual([isError, child.state.outcome, child.state.cause], [false, "cancelled", "stop"]);
    assert.equal(child.errorKind, "cancelled");
    assert.deepEqual([processesOf(box, child), box.locks()], [[], []]);
    assert.equal((await status(parent, handle)).child.unread, false);
    assert.deepEqual((await stop(parent, handle)).child.state, child.state);
    assert.equal((await collect(parent, handle)).isError, true);
  });

  it("Escape during wait leaves the child alive and its report unread", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "survivor");
    const { result } = await begin(parent, { command: "wait" });
    await parent.send("abort");
    assert.match((await result).text, /^The wait was aborted/);
    request.say("still here");
    await heardOf(parent, handle);
    assert.equal((await status(parent, handle)).child.unread, true);
    assert.equal((await collect(parent, handle)).child.output, "still here");
  });

  it("Escape during run cancels the child, and returns once it is gone", async (parent, box) => {
    const running = parent.subagent({ command: "run", prompt: "[[aborted]] Work." });
    await box.model.next("aborted");
    await parent.send("abort");
    const { isError, child } = await running;
    assert.deepEqual([isError, child.state.outcome, child.state.cause], [true, "cancelled", "abort"]);
    assert.deepEqual([processesOf(box, child), box.locks()], [[], []]);
  });

  it("blank fields count as absent", async (parent, box) => {
    const names = Object.keys(
      (await parent.turn()).body.tools?.find((tool) => tool.function.name === "subagent")?.function.parameters
        .properties ?? {},
    ).filter((name) => name !== "command" && name !== "prompt");
    assert.ok(names.length > 10);
    for (const blank of ["", null]) {
      const blanks = Object.fromEntries(names.map((name) => [name, blank]));
      const { child } = await run(parent, box, "blank", blanks);
      assert.deepEqual(
        [child.tools, child.model, child.cwd],
        [["read", "grep", "find", "ls"], "scripted/plain", box.cwd],
      );
      const waited = await parent.subagent({ ...blanks, command: "wait", prompt: blank, ids: [child.handle] });
      assert.equal(waited.child.output, "blank is done");
    }
  });

  it("a mistake is refused with what to do instead", async (parent, box) => {
    assert.match(await refusal(parent, { prompt: " " }), /needs prompt\nhint: /);
    assert.match(await refusal(parent, { joinTimeoutMs: 600_001 }), /joinTimeoutMs cannot be 600001\nhint: /);
    assert.match(await refusal(parent, { command: "stop", prompt: "", id: "sa-x" }), /unknown subagent "sa-x"\nhint: /);
    assert.deepEqual(box.model.of("refused"), []);
  });
});

withParent("/subagents lists children, and clear drops only those that are read", async (parent, box) => {
  assert.equal(await parent.command("/subagents"), "No subagents.");
  await run(parent, box, "read");
  (await spawn(parent, box, "unread")).request.say("report");
  await spawn(parent, box, "busy");
  await heardOf(parent, "sa-2");
  const listed = /^✓ sa-1 completed .*read]] Work.\n✓ sa-2 completed .* unread .*\n● sa-3 running .*busy]] Work.$/;
  assert.match(await parent.command("/subagents list"), listed);

  assert.equal(await parent.command("/subagents clear"), "Cleared 1 subagent.");
  const left = (await parent.subagent({ command: "status" })).details.results;
  assert.deepEqual(
    left.map(({ handle }) => handle),
    ["sa-2", "sa-3"],
  );
  assert.equal((await status(parent, "sa-1")).child.output, "read is done");
  assert.equal((await parent.subagent({ command: "spawn", prompt: "Work." })).child.handle, "sa-4");
});
