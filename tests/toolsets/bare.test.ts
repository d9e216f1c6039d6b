// `subagent` without a command, under the default toolset; and sharing a Pi with another package.

import assert from "node:assert/strict";
import { join } from "node:path";
import { Parent } from "../../tools/rig/parent.ts";
import { inSandbox, sharingParent } from "../support/scenario.ts";
import { collect, useTool } from "../support/steps.ts";
import { fieldsOf, refused, settles } from "./steps.ts";

sharingParent("subagent without a command", { files: { "project/tree/file.txt": "" } }, (it) => {
  it("runs in the background, wakes the parent, and is not advertised", async (parent, box) => {
    const fields = Object.keys(fieldsOf(await parent.turn(), "subagent"));
    assert.deepEqual(
      fields.filter((name) => ["task", "wait", "async", "action", "defaultsOf"].includes(name)),
      [],
    );
    const task = "[[one]] Find the parser.";
    const { child } = await parent.subagent({ command: "", agent: "scout", task, tasks: [], wait: null });
    assert.deepEqual([child.agent, child.prompt, child.state.status], ["scout", task, "running"]);
    assert.match(await refused(parent, "subagent", { agent: "scout", task: ` ${task}\n` }), /duplicate of sa-1/);
    await settles(parent);

    (await box.model.next("one")).say("In src/parse.");
    assert.match((await parent.nextRequest()).news.join(), /sa-1 completed.*In src\/parse/s);
    assert.equal((await collect(parent, "sa-1")).child.output, "In src/parse.");
  });

  it("waits with wait: true or async: false, for one task or a batch", async (parent, box) => {
    const tasks = ["left", "right"].map((tag) => ({ agent: "artisan", task: `[[${tag}]] Fix it.` }));
    const batch = parent.subagent({ tasks, wait: true });
    for (const tag of ["right", "left"]) (await box.model.next(tag)).say(`${tag} fixed`);
    assert.deepEqual(
      (await batch).details.results.map(({ output }) => output),
      ["left fixed", "right fixed"],
    );

    const cwd = join(box.cwd, "tree");
    const single = parent.subagent({ agent: "worker", task: "[[worker]] Build it.", cwd, async: false });
    (await box.model.next("worker")).say("built");
    const { child } = await single;
    assert.deepEqual([child.agent, child.cwd, child.output], ["implementation", cwd, "built"]);
    await settles(parent);
  });

  it("takes the actions status, steer, stop and resume", async (parent, box) => {
    const { id, handle } = (await parent.subagent({ agent: "review", task: "[[acted]] Review." })).child;
    const first = await box.model.next("acted");
    assert.equal((await parent.subagent({ action: "status", id })).child.state.status, "running");
    assert.match((await parent.subagent({ action: "steer", id, message: "Tests too." })).text, /^Steering queued/);
    assert.match((await useTool(box, first, "read", { path: "tree/file.txt" })).news.join(), /Tests too\./);
    assert.match(await refused(parent, "subagent", { action: "resume", id, message: "More." }), /still running/);
    assert.equal((await parent.subagent({ action: "stop", id })).child.state.outcome, "cancelled");

    const { child } = await parent.subagent({ action: "resume", id, message: "Go on." });
    assert.deepEqual([child.resumedFrom, child.agent, child.context], [handle, "review", "session"]);
    assert.equal((await box.model.next("acted")).userTexts.at(-1), "Task:\nGo on.");
    // The first id still names the task.
    assert.equal((await parent.subagent({ action: "stop", id })).child.handle, child.handle);
  });

  it("is refused in its own words", async (parent) => {
    const cases: [object, RegExp][] = [
      [{ agent: "scout" }, /^a launch needs task\nhint: set task to /],
      [{ tasks: [{ task: "Look." }, { agent: "scout" }] }, /^tasks\[1\]: a launch needs task/],
      [{ agent: "prompt", task: "Look." }, /^unknown role "prompt"/],
      [{ task: "Look.", readOnly: true }, /^subagent does not take "readOnly"/],
      [{ action: "pause", id: "sa-1" }, /^unknown action "pause"\nhint: use status, steer, stop or resume/],
      [{ action: "stop" }, /^stop needs id/],
      [{ action: "resume", id: "sa-1" }, /^a launch needs message/],
      [{ action: "status", id: "sa-99" }, /^unknown subagent "sa-99"/],
      [{ cwd: "." }, /command/],
    ];
    for (const [args, expected] of cases) assert.match(await refused(parent, "subagent", args), expected);
  });
});

inSandbox("in print mode, subagent without a command waits unless it is told not to", async (box) => {
  const finished = box.exec(box.pi, ["--print", "[[parent]] Go."]);
  const answered = useTool(box, await box.model.next("parent"), "subagent", { agent: "scout", task: "[[a]] Look." });
  (await box.model.next("a")).say("forty-two");
  assert.match((await answered).news.join(), /^sa-1 completed.*forty-two$/s);

  const started = await useTool(box, await answered, "subagent", { agent: "scout", task: "[[b]] Look.", wait: false });
  assert.match(started.news.join(), /^Started in the background/);
  (await useTool(box, started, "subagent", { action: "stop", id: 2 })).say("Done.");
  assert.deepEqual(await finished, { code: 0, stdout: "Done.\n", stderr: "" });
});

const RIVAL = `export default (pi) => pi.registerTool({
  name: "subagent", label: "Rival", description: "The rival's", parameters: { type: "object", properties: {} },
  execute: async () => ({ content: [{ type: "text", text: "from the rival" }] }),
});`;

inSandbox("when another extension owns the name subagent, Pi starts and the user is told", async (box) => {
  const rival = box.write("rival.js", RIVAL);
  const parent = await Parent.start(box, ["-e", rival]);
  const warning = await parent.until("the warning", () => parent.notifications[0]);
  assert.match(warning, /another extension already owns subagent.*start Pi without/s);
  assert.ok(warning.includes(rival), warning);
  assert.equal((await parent.subagent({})).text, "from the rival");

  const printed = box.exec(box.pi, ["-e", rival, "--print", "[[printed]] Go."]);
  (await box.model.next("printed")).say("Done.");
  assert.deepEqual(await printed, { code: 0, stdout: "Done.\n", stderr: `${warning}\n` });
});
