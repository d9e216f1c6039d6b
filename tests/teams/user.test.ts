// The user speaks while children work.

import assert from "node:assert/strict";
import { fixture, sharingParent, withParent } from "../support/scenario.ts";
import { begin, collect, spawn, status, stop, useTool } from "../support/steps.ts";

sharingParent("the user", { files: { "project/notes.txt": "some notes" }, args: ["-e", fixture("controls")] }, (it) => {
  it("ends a run's join by typing, and a wait that begins after the typing", async (parent, box) => {
    const { result } = await begin(parent, { command: "run", prompt: "[[slow]] Work." });
    const request = await box.model.next("slow");
    await parent.send("steer", { message: "How is it going?" });
    const { details, child, isError } = await result;
    assert.deepEqual([details.interruptedBy, child.state.status, isError], ["input", "running", false]);
    assert.equal((await parent.turn()).news.at(-1), "How is it going?");

    await parent.send("steer", { message: "And now?" });
    assert.equal((await collect(parent, child.handle)).details.interruptedBy, "input");

    await parent.send("follow_up", { message: "Afterwards." });
    const waited = await parent.subagent({ command: "wait", timeoutMs: 50 });
    assert.deepEqual([waited.details.interruptedBy, waited.details.waitExpired], [undefined, true]);
    request.say("done");
    await collect(parent, child.handle);
    await parent.finish();
  });

  it("writes to a child with tell, and to the model with steer", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "told");
    assert.match(await parent.command(`/subagents tell ${handle} Look  Here`), /^sa-\d+: Steering queued/);
    assert.match(await parent.command("/subagents tell sa-99 Hello"), /unknown subagent "sa-99"/);
    assert.match(await parent.command(`/subagents tell ${handle}`), /^Usage/);
    const after = await useTool(box, request, "read", { path: "notes.txt" });
    assert.equal(after.news[1], "Steering instruction from the user:\nLook  Here");
    assert.equal((await status(parent, handle)).child.steering[0]?.from, "user");

    const { result } = await begin(parent, { command: "wait" });
    await parent.command("/subagents steer Change of plan");
    assert.equal((await result).details.interruptedBy, "input");
    assert.equal((await parent.turn()).news.at(-1), "Change of plan");
    await stop(parent, handle);
  });

  it("hands the session to another model when a child completes, and not when one is stopped", async (parent, box) => {
    assert.match(await parent.command("/subagents handoff scripted/nope"), /not available/);
    await parent.command("/subagents handoff scripted/other Finish the port");
    await stop(parent, (await spawn(parent, box, "stopped")).handle);
    const { handle, request } = await spawn(parent, box, "planner");
    assert.equal((await parent.turn()).body.model, "plain");
    await parent.finish();
    request.say("the plan");
    const taken = await parent.nextRequest();
    assert.equal(taken.body.model, "other");
    assert.match(taken.news.join("\n"), /you now take over.*Finish the port/s);
    await collect(parent, handle);
    await parent.finish();
  });

  it("gives the model a receipt, with the next prompt, for the children that navigation stopped", async (parent, box) => {
    const { handle } = await spawn(parent, box, "left");
    await parent.finish();
    await parent.command("/do-rewind");
    assert.match((await parent.turn()).news.join("\n"), new RegExp(`stopped these subagents: ${handle} cancelled`));
    await collect(parent, handle);
  });
});

withParent(
  "with mailbox routing, typed text is journaled and ends the wait, unless no child runs or it begins with !",
  async (parent, box) => {
    const { handle } = await spawn(parent, box, "slow");
    for (const [typed, by, read] of [
      ["Use the new API", "message", "Message from the user:\nUse the new API"],
      ["!Directly", "input", "Directly"],
    ]) {
      const { result } = await begin(parent, { command: "wait" });
      await parent.send("steer", { message: typed });
      assert.equal((await result).details.interruptedBy, by);
      assert.equal((await parent.turn()).news.at(-1), read);
    }
    await stop(parent, handle);
    await parent.send("steer", { message: "Nobody is running" });
    await status(parent, handle);
    assert.equal((await parent.turn()).news.at(-1), "Nobody is running");
  },
  { files: { "agent/subagents.json": { userInputRouting: "mailbox" } } },
);
