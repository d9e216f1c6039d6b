// The `delegate` toolset.

import assert from "node:assert/strict";
import { join } from "node:path";
import { until, withGrowingDeadline } from "../../tools/rig/wait.ts";
import { inSandbox, sharingParent } from "../support/scenario.ts";
import { useTool } from "../support/steps.ts";
import { delivered, PI_TOOLS, refused, settles } from "./steps.ts";

const files = {
  "agent/subagents.json": { toolset: "delegate" },
  "agent/delegation.json": {
    review: { tools: ["read", "grep"], skills: ["skills/audit/SKILL.md"], prompt: "Report findings with places." },
  },
  "agent/skills/audit/SKILL.md": "---\nname: audit\ndescription: How to audit\n---\nLook twice.",
  "project/tasks/review.txt": "[[filed]] Review the parser.",
  "project/tree/file.txt": "",
};

sharingParent("the delegate toolset", { files }, (it) => {
  it("runs an assignment, or a batch, in the foreground", async (parent, box) => {
    const offered = [...PI_TOOLS, "delegate_coordinate", "delegate_task", "subagent"].sort();
    assert.deepEqual((await parent.turn()).toolNames, offered);
    const one = parent.call("delegate_task", { assignment: "[[one]] Locate.", profile: "scout", background: false });
    const request = await box.model.next("one");
    assert.match(await parent.command("/subagent-status sa-1 1"), /running.*Deadline: 30 min.*Tools: read, grep/s);
    request.say("In main.ts.");
    assert.match((await one).text, /^sa-1 completed in .* \(generation 1, scout, .*In main\.ts\.$/s);

    const tasks = [
      { assignment: "[[find]] Locate.", profile: "scout" },
      { assignment: "[[judge]] Review.", profile: "review", limits: { requests: 1 } },
    ];
    const batch = parent.call("delegate_task", { tasks, background: false });
    const judge = await box.model.next("judge");
    assert.deepEqual(judge.toolNames, ["grep", "read", "subagent"]);
    assert.match(judge.systemText, /How to audit/);
    assert.match(judge.systemText, /Report findings with places\./);
    judge.call("read", { path: "tree/file.txt" });
    (await box.model.next("find")).say("Found.");
    const ends = (await batch).details.results.map(({ state }) => state.cause ?? state.outcome);
    assert.deepEqual(ends, ["completed", "limit"]);
    await settles(parent);
  });

  it("reads a task file, and returns a structured result", async (parent, box) => {
    const properties = { summary: { type: "string" } };
    const resultSchema = { type: "object", properties, required: ["summary"], additionalProperties: false };
    const result = parent.call("delegate_task", { taskFile: "tasks/review.txt", profile: "review", resultSchema });
    (await useTool(box, await box.model.next("filed"), "submit_result", { value: { summary: "fine" } })).say("Done.");
    assert.deepEqual((await result).child.result, { summary: "fine" });
  });

  it("messages, awaits and follows up a task by its generation, and refuses a stale one", async (parent, box) => {
    const launch = { assignment: "[[task]] Review.", profile: "review", background: true, limits: { requests: 2 } };
    const { id, handle, generation } = (await parent.call("delegate_task", launch)).child;
    const coordinate = (args: object) => parent.call("delegate_coordinate", { target: { id, generation }, ...args });
    const first = await box.model.next("task");
    assert.match((await coordinate({ action: "message", text: "Shutdown too.", mode: "steer" })).text, /queued/);
    assert.equal((await coordinate({ action: "wait", timeoutMs: 1 })).details.waitExpired, true);
    assert.match((await coordinate({ action: "followup", assignment: "More." })).text, /is still running/);
    const second = await useTool(box, first, "read", { path: "tree/file.txt" });
    assert.match(second.news.join(), /Shutdown too\./);
    const waiting = coordinate({ action: "wait", timeoutMs: 60_000 });
    second.say("No defect.");
    assert.equal((await waiting).child.output, "No defect.");
    assert.match((await coordinate({ action: "park" })).text, /^Nothing to park.*completed/s);

    // The limit was used up, but a follow-up counts anew.
    const next = await coordinate({ action: "followup", assignment: "Now cancellation.", limits: { requests: 2 } });
    assert.deepEqual([next.child.generation, next.child.agent], [2, "review"]);
    const fresh = await box.model.next("task");
    assert.equal(fresh.body.messages.filter(({ role }) => role === "assistant").length, 0);
    const stale = `generation 1 of ${handle} is stale\nhint: nothing was done; its current generation is 2`;
    for (const args of [
      { action: "stop" },
      { action: "message", text: "Hi." },
      { action: "resume", assignment: "Hi." },
    ]) {
      assert.equal((await coordinate(args)).text, stale);
    }
    assert.equal(await parent.command(`/subagent-stop ${id} 1`), stale);
    fresh.say("Cancellation holds.");
    assert.match(await delivered(parent, next.child.handle), /generation 2.*Cancellation holds\./s);
    await settles(parent);
  });

  it("pauses at the deadline, and resumes the same conversation under the same target", async (parent, box) => {
    const paused = await withGrowingDeadline("a request", 1500, async (timeoutMs) => {
      const result = await parent.call("delegate_task", { assignment: "[[slow]] Work.", limits: { timeoutMs } });
      return box.model.of("slow").length > 0 && result;
    });
    assert.match(paused.text, /timed out.*To continue it, use delegate_coordinate's resume action/s);
    const target = { id: paused.child.handle, generation: 1 };
    const resume = { action: "resume", target, assignment: "Continue.", limits: { timeoutMs: 600_000 } };
    const { child } = await parent.call("delegate_coordinate", resume);
    const request = await until("the resumed task", () => box.model.of("slow").find((it) => it.userTexts.length > 1));
    assert.deepEqual(request.userTexts, ["Task:\n[[slow]] Work.", "Task:\nContinue."]);
    assert.equal((await parent.call("delegate_coordinate", { action: "stop", target })).child.handle, child.handle);
    await settles(parent);
  });

  it("lets the user steer and stop what subagent started, which may delegate reading", async (parent, box) => {
    const cwd = join(box.cwd, "tree");
    const { handle } = (await parent.subagent({ agent: "worker", task: "[[worker]] Build.", cwd })).child;
    const nested = { agent: "scout", task: "[[nested]] Look." };
    (await box.model.next("worker")).call("subagent", nested);
    const scout = await box.model.next("nested");
    assert.ok(!scout.toolNames.includes("subagent"));
    scout.say("Seen.");
    const worker = await box.model.next("worker");
    assert.match(await parent.command(`/subagent-steer ${handle} 1 Keep  it small`), /^Steering queued/);
    assert.match(
      (await useTool(box, worker, "read", { path: "file.txt" })).news.join(),
      /from the user:\nKeep {2}it small/,
    );
    assert.match(await parent.command("/subagent-status"), new RegExp(`sa-1 completed.*${handle} running`, "s"));
    assert.match(await parent.command(`/subagent-stop ${handle} 1`), /cancelled/);
    assert.match(await delivered(parent, handle), new RegExp(`${handle} cancelled \\(stop\\)`));
    await settles(parent);
  });

  it("is refused in its own words", async (parent) => {
    const [assignment, target] = ["Look.", { id: "sa-1", generation: 1 }];
    const tasks: [object, RegExp][] = [
      [{ profile: "scout" }, /^a launch needs assignment/],
      [{ assignment, profile: "scuot" }, /^unknown role "scuot" .*roles: .*leave profile out$/s],
      [{ assignment, taskFile: "tasks/review.txt" }, /^assignment and taskFile conflict/],
      [{ assignment, limits: { timeoutMs: 0 } }, /^limits\.timeoutMs cannot be 0/],
      [{ assignment, effort: "high" }, /does not support effort high/],
      [{ assignment, tools: ["delegate_task"] }, /"delegate_task" is not available/],
      [{ prompt: assignment }, /^delegate_task does not take "prompt"\nhint: it takes assignment/],
    ];
    for (const [args, expected] of tasks) assert.match(await refused(parent, "delegate_task", args), expected);
    const controls: [object, RegExp][] = [
      [{ action: "nudge", target }, /^unknown action "nudge"\nhint: use message, wait/],
      [{ action: "stop" }, /^stop needs target/],
      [{ action: "stop", target: { id: "sa-99", generation: 1 } }, /^unknown subagent "sa-99"/],
      [{ action: "stop", target: { id: "sa-1", generation: 7 } }, /^sa-1 has no generation 7/],
      [{ action: "message", target }, /^delegate_coordinate needs text/],
      [{ action: "message", target, text: "Hi." }, /it finished .* delegate_coordinate's resume action$/s],
      [{ action: "followup", target }, /^a launch needs assignment/],
    ];
    for (const [args, expected] of controls) assert.match(await refused(parent, "delegate_coordinate", args), expected);
    assert.equal(await parent.command("/subagent-steer sa-1 1"), "Usage: /subagent-steer ID GENERATION TEXT");
  });
});

inSandbox(
  "in print mode, under a tool allowlist, a background task's result still arrives",
  async (box) => {
    const finished = box.exec(box.pi, ["--tools", "read,grep,find,ls,delegate_task", "-p", "[[parent]] Go."]);
    const request = await box.model.next("parent");
    assert.deepEqual(request.toolNames, ["delegate_task", "find", "grep", "ls", "read"]);
    const launch = { assignment: "[[child]] Look.", profile: "scout", background: true };
    (await useTool(box, request, "delegate_task", launch)).say("Started.");
    (await box.model.next("child")).say("forty-two");
    const told = await box.model.next("parent");
    told.say(`It is ${told.news.join().split("\n").at(-1)}.`);
    assert.deepEqual(await finished, { code: 0, stdout: "It is forty-two.\n", stderr: "" });
  },
  { files },
);
