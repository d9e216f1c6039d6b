// Mailboxes, reminders and the change of model, in a real child.

import assert from "node:assert/strict";
import { until } from "../../tools/rig/wait.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { collect, reopen, spawn, status, useTool } from "../support/steps.ts";
import { team } from "./cast.ts";

sharingParent("messages", { files: team({ maxMessageChars: 100 }) }, (it) => {
  it("each mode of steer is read at its own moment", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "modes", { agent: "talker" });
    for (const mode of ["inbox", "followUp", "steer"]) {
      const { isError, text } = await parent.subagent({ command: "steer", id: handle, message: `by ${mode}`, mode });
      assert.equal(isError, false, text);
    }
    const steered = await useTool(box, request, "read", { path: "notes.txt" });
    assert.deepEqual(steered.news, ["some notes", "Steering instruction:\nby steer"]);
    const waited = await useTool(box, steered, "message", { wait: true });
    assert.deepEqual(waited.news, ['Steering instruction:\n"by inbox"']);
    waited.say("one");
    const followed = await box.model.next("modes");
    assert.deepEqual(followed.news, ["Steering instruction:\nby followUp"]);
    followed.say("two");
    const { steering } = (await collect(parent, handle)).child;
    assert.deepEqual(
      steering.map(({ status }) => status),
      ["delivered", "delivered", "delivered"],
    );
  });

  it("a bad message is an error at once, and a wait ends in time", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "bad", { agent: "talker" });
    const calls = [
      { text: "x".repeat(101) },
      { to: "sa-99", text: "hi" },
      { to: "sa-1", text: "hi" },
      { wait: true, timeoutMs: 1 },
    ];
    request.callAll(calls.map((args) => ["message", args]));
    const after = await box.model.next("bad");
    const expected = [
      /101 characters; the limit is 100/,
      /cannot write to "sa-99"/,
      /sa-1: it finished/,
      /No message came/,
    ];
    for (const [index, pattern] of expected.entries()) assert.match(after.news[index] ?? "", pattern);
    after.say("done");
    await collect(parent, handle);
  });

  it("without wake, a message to an idle parent is shown, and read with the next prompt", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "writer", { agent: "talker", wake: false });
    await parent.finish();
    const after = await useTool(box, request, "message", { text: "Halfway." });
    await parent.until("a notification", () => parent.notifications.some((text) => text.includes('"Halfway."')));
    assert.equal(parent.isBusy, false);
    assert.match((await parent.turn()).news.join("\n"), /"Halfway\."/);
    after.say("done");
    assert.equal((await collect(parent, handle)).child.state.outcome, "completed");
  });

  it("a message is read in a run that has recovered from a provider's failure", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "late", { agent: "talker" });
    (await parent.turn()).fail(503, "overloaded");
    await parent.nextRequest();
    const after = await useTool(box, request, "message", { text: "Still there?" });
    assert.equal((await collect(parent, handle)).details.interruptedBy, "message");
    assert.match((await parent.turn()).news.join("\n"), /"Still there\?"/);
    after.say("done");
    assert.equal((await collect(parent, handle)).child.state.outcome, "completed");
  });

  it("a question from a child with wake starts a turn", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "asker", { agent: "talker", wake: true });
    await parent.finish();
    request.call("message", { text: "May I?", wait: true });
    assert.match((await parent.nextRequest()).news.join("\n"), /"May I\?"/);
    await parent.subagent({ command: "steer", id: handle, message: "Yes." });
    (await box.model.next("asker")).say("done");
    assert.equal((await collect(parent, handle)).child.state.outcome, "completed");
  });
});

withParent(
  "a message outlives its sender, the daemon and the parent, and is read once",
  async (parent, box) => {
    const { request } = await spawn(parent, box, "writer", { agent: "talker" });
    await useTool(box, request, "message", { text: "Last words." });
    await parent.crash();
    await until("the daemon to exit", () => box.processes().length === 0);
    for (const _ of ["first", "second"]) {
      const returned = await reopen(parent, box);
      await status(returned, "sa-1");
      assert.equal((await returned.turn()).userTexts.filter((text) => text.includes("Last words.")).length, 1);
      await returned.crash();
    }
  },
  { files: team() },
);

withParent(
  "the prewalk model takes over after the first edit that succeeds, and the time is told between turns",
  async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "walker", { agent: "walker" });
    const failed = await useTool(box, request, "write", { path: "notes.txt/inside", content: "x" });
    assert.equal(failed.body.model, "plain");
    const since = Date.now();
    await until("a reminder to be due", () => Date.now() - since > 1000);
    const written = await useTool(box, failed, "write", { path: "new.txt", content: "x" });
    assert.equal(written.body.model, "other");
    assert.match(written.news[1] ?? "", /^Current time: \d{4}-\d\d-\d\d .* You have been working for/);
    written.say("done");
    const { model, initialModel } = (await collect(parent, handle)).child;
    assert.deepEqual([initialModel, model], ["scripted/plain", "scripted/other"]);
  },
  {
    files: {
      ...team({ timeReminderIntervalSeconds: 1 }),
      "agent/agents/walker.md": "---\ndescription: Walks\ntools: write\nprewalk: scripted/other\n---\n",
    },
  },
);
