// The `roles` toolset.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { Repository } from "../../tools/rig/repository.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { heardOf, notified, reopen, useTool } from "../support/steps.ts";
import { delivered, fieldsOf, PI_TOOLS, refused, settles } from "./steps.ts";

const files = {
  "agent/subagents.json": { toolset: "roles" },
  "agent/pi-subagents.json": { agentModels: { critic: "scripted/thinker" }, agentThinkingLevels: { critic: "low" } },
  "project/file.txt": "",
};

sharingParent("the roles toolset", { files }, (it) => {
  it("offers four tools, and brings a batch's results to an idle parent once", async (parent, box) => {
    const request = await parent.turn();
    assert.deepEqual(
      request.toolNames,
      [...PI_TOOLS, "subagent", "subagent_message", "subagent_status", "subagent_stop"].sort(),
    );
    assert.deepEqual(Object.keys(fieldsOf(request, "subagent")), [
      "agent",
      "task",
      "tasks",
      "cwd",
      "wait",
      "isolation",
    ]);

    const tasks = ["code", "docs"].map((tag) => ({ agent: "artisan", task: `[[${tag}]] Update.` }));
    assert.match((await parent.subagent({ tasks })).text, /^Started in the background.*sa-1 .*sa-2 /s);
    await settles(parent);
    for (const tag of ["docs", "code"]) (await box.model.next(tag)).say(`${tag} updated`);
    const woken = (await parent.nextRequest()).news.join();
    assert.match(woken, /^Subagents finished: sa-1 completed, sa-2 completed\.\n.*code updated.*docs updated$/s);

    const listed = await parent.call("subagent_status", {});
    assert.deepEqual(
      listed.details.results.map(({ unread }) => unread),
      [false, false],
    );
    assert.equal((await parent.call("subagent_status", { id: 2 })).child.output, "docs updated");
    assert.match(await refused(parent, "subagent", tasks[0] ?? {}), /duplicate of sa-1, which has completed/);
    await settles(parent);
  });

  it("returns an awaited failure as an error, and names the file of a long answer", async (parent, box) => {
    const failing = parent.subagent({ agent: "scout", task: "[[fails]] Look.", wait: true });
    (await box.model.next("fails")).fail(401, "no key");
    assert.deepEqual([(await failing).isError, (await failing).child.state.outcome], [true, "failed"]);

    const long = parent.subagent({ agent: "scout", task: "[[long]] Look.", wait: true });
    (await box.model.next("long")).say("word ".repeat(2000).trim());
    const { child, text } = await long;
    assert.equal(child.outputTruncation.retainedBytes, 8000);
    assert.ok(text.includes(`the rest is in ${child.reportFile}`));
    assert.equal(readFileSync(String(child.reportFile), "utf8").length, 9999);
  });

  it("steers a running run, and follows up a finished one in each context", async (parent, box) => {
    const { handle: id } = (await parent.subagent({ agent: "reviewer", task: "[[review]] Check." })).child;
    const first = await box.model.next("review");
    assert.deepEqual([first.body.model, first.body.reasoning_effort], ["thinker", "low"]);
    const steered = await parent.call("subagent_message", { id, message: "Mind the cache.", wait: true });
    assert.match(steered.text, /^Steering queued/);
    (await useTool(box, first, "read", { path: "file.txt" })).say("One defect.");
    assert.match(await delivered(parent, id), /Steering: #1 delivered.*One defect\./s);

    const followUp = async (message: string, context?: string) => {
      const result = parent.call("subagent_message", { id, message, context, wait: true });
      const request = await box.model.next("review");
      request.say("Confirmed.");
      const { child } = await result;
      assert.deepEqual([child.agent, child.output, request.body.model], ["sentinel", "Confirmed.", "thinker"]);
      return { child, request };
    };
    for (const context of [undefined, "session"]) {
      const { child, request } = await followUp("Again.", context);
      assert.deepEqual([child.context, request.userTexts[0]], ["session", "Task:\n[[review]] Check."]);
    }
    const fresh = await followUp("[[review]] Next step.", "summary");
    assert.deepEqual([fresh.child.context, fresh.request.userTexts.length], ["summary", 1]);

    rmSync(String(fresh.child.sessionFile));
    const needsHistory = { id, message: "Rework.", context: "session" };
    assert.match(await refused(parent, "subagent_message", needsHistory), /^cannot resume/);
    assert.match(
      String((await followUp("Rework.", "auto")).child.notes),
      /not available, so it started from a summary/,
    );
    await settles(parent);
  });

  it("stops one run or all, and says how to go on in its own words", async (parent, box) => {
    const tasks = ["s1", "s2", "s3"].map((tag) => ({ agent: "scout", task: `[[${tag}]] Look.` }));
    const { handle } = (await parent.subagent({ tasks })).child;
    await box.model.next("s1");
    const one = await parent.call("subagent_stop", { id: handle.replace("sa-", "#") });
    assert.match(one.text, /cancelled.*To continue it, use subagent_message/s);
    const rest = await parent.call("subagent_stop", { all: true });
    assert.deepEqual([rest.isError, ...rest.details.results.map(({ state }) => state.cause)], [false, "stop", "stop"]);

    assert.match(await refused(parent, "subagent_stop", {}), /^subagent_stop needs id/);
    assert.match(await refused(parent, "subagent_status", { id: "sa-99" }), /^unknown subagent "sa-99"/);
    assert.match(
      await refused(parent, "subagent_message", { id: "99", message: "Hello." }),
      /^unknown subagent "sa-99"/,
    );
    assert.match(await refused(parent, "subagent_status", { run: 1 }), /does not take "run"\nhint: it takes id$/);
    assert.match(await refused(parent, "subagent", {}), /^a launch needs task/);
    await settles(parent);
  });

  it("stops its runs when the parent's is cancelled, and gives a receipt with the next prompt", async (parent, box) => {
    const { handle } = (await parent.subagent({ agent: "scout", task: "[[cut]] Look." })).child;
    await box.model.next("cut");
    await parent.send("abort");
    await notified(parent, handle);
    assert.equal(parent.isBusy, false);
    const receipt = new RegExp(
      `stopped these subagents: ${handle} cancelled \\(abort\\)\\. Restart them only if asked`,
    );
    assert.match((await parent.turn()).news.join(), receipt);
    await settles(parent);
  });

  it("has a role that edits work in a worktree, its follow-up too, unless the call says shared", async (parent, box) => {
    const repository = new Repository(box);
    const write = async (tool: string, args: object, path: string) => {
      const result = parent.call(tool, { ...args, wait: true });
      const request = await useTool(box, await box.model.next("edit"), "write", { path, content: "text" });
      const wasShared = repository.read(path) !== undefined;
      request.say("Written.");
      const { child } = await result;
      assert.equal(repository.read(path), "text");
      return { id: child.handle, place: wasShared ? "shared" : child.workspace?.status };
    };
    const { id, place } = await write("subagent", { agent: "general", task: "[[edit]] One." }, "one");
    assert.equal(place, "integrated");
    assert.equal((await write("subagent_message", { id, message: "Two." }, "two")).place, "integrated");
    const shared = await write("subagent", { agent: "artisan", task: "[[edit]] Three.", isolation: "shared" }, "three");
    assert.equal(shared.place, "shared");
    assert.equal((await write("subagent_message", { id: shared.id, message: "Four." }, "four")).place, "shared");
  });
});

withParent(
  "a result is delivered once, even if the parent is killed just after it, or just before",
  async (parent, box) => {
    await parent.subagent({ agent: "scout", task: "[[early]] Look." });
    (await box.model.next("early")).say("early answer");
    assert.match(await delivered(parent, "sa-1"), /early answer/);
    await parent.subagent({ agent: "scout", task: "[[late]] Look." });
    (await box.model.next("late")).say("late answer");
    await heardOf(parent, "sa-2");
    await parent.crash();

    const returned = await reopen(parent, box);
    const { userTexts } = await returned.turn();
    assert.deepEqual(userTexts.join().match(/\w+ answer/g), ["early answer", "late answer"]);
    await settles(returned);
  },
  { files },
);

withParent(
  "a role's preferred model gives way to the session's scope",
  async (parent, box) => {
    await parent.subagent({ agent: "sentinel", task: "[[scoped]] Check." });
    assert.equal((await box.model.next("scoped")).body.model, "plain");
  },
  { files, args: ["--models", "scripted/plain,scripted/other"] },
);
