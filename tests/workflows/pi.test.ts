// Workflows in a real Pi.

import assert from "node:assert/strict";
import { migrate } from "../../tools/soaking/workflows/migration.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { filesHolding, quitAll, reopen, useTool } from "../support/steps.ts";
import { only } from "./support.ts";

inSandbox("one call migrates and checks its files through three kills, with nothing repeated", async (box) => {
  await migrate(box, 3);
});

withParent(
  "after a quit the model is told once, and the user continues the step in its conversation",
  async (first, box) => {
    assert.match((await first.subagent({ command: "help" })).text, /agent\(prompt/);
    const script = 'return { found: await agent("[[step]] Look.", { model: "haiku", effort: "high" }) }';
    assert.equal(only(await first.subagent({ command: "workflow", script })).handle, "wf-1");
    const looked = await useTool(box, await box.model.next("step"), "bash", { command: "echo seen-$((6*7))" });
    assert.match(looked.news.join(), /seen-42/);
    await first.finish();
    await quitAll(first, box);

    const parent = await reopen(first, box);
    assert.match((await parent.turn()).news.join("\n"), /wf-1 paused.*Pi quit.*"continue"/s);
    assert.deepEqual(await parent.finish(), []);
    assert.doesNotMatch((await parent.turn()).news.join("\n"), /wf-1/);
    await parent.finish();
    assert.equal(await parent.command("/subagents continue"), "Continuing wf-1.");
    const resumed = await box.model.next("step");
    assert.match(resumed.raw, /seen-42.*You were interrupted/s);
    resumed.say("It is 42.");
    assert.match((await parent.nextRequest()).news.join("\n"), /wf-1 completed.*Result: \{"found":"It is 42."\}/s);
  },
);

withParent("/workflow runs the shipped review, which keeps only the findings that survive", async (parent, box) => {
  box.model.script = (request) => {
    const [task = ""] = request.userTexts;
    const finding = (summary: string) => ({ file: "a.ts", summary, evidence: "line 3", severity: "high" });
    const findings = task.includes("correctness") ? [finding("off by one"), finding("imagined")] : [];
    const value = task.includes("refute") ? { isReal: task.includes("off by one"), reason: "ran it" } : { findings };
    if (!request.toolNames.includes("submit_result")) return;
    if (request.body.messages.some(({ role }) => role === "tool")) request.say("Done.");
    else request.call("submit_result", { value });
  };
  assert.match(await parent.command("/workflow"), /Usage.*apply-to-files: Applies/s);
  assert.equal(await parent.command("/workflow review the last commit"), "Started wf-1 (review).");
  const told = (await box.model.next("untagged")).news.join("\n");
  assert.match(told, /6 of 6 steps completed.*"confirmed":\[\{[^\]]*off by one.*"refuted":1/s);
  assert.doesNotMatch(told, /imagined/);
});

inSandbox("a one-shot Pi that saves nothing waits for its workflow", async (box) => {
  const finished = box.exec(box.pi, ["--print", "--no-session", "[[parent]] Go."]);
  const script = 'await agent("[[one]] secret-word"); log("secret-word"); return agent("[[two]] Work.")';
  (await useTool(box, await box.model.next("parent"), "subagent", { command: "workflow", script })).say("Started.");
  (await box.model.next("one")).say("first");
  (await box.model.next("two")).say("secret-word");
  const told = await box.model.next("parent");
  assert.match(told.news.join(), /Result:\nsecret-word/);
  assert.deepEqual(filesHolding(box.agentDir, "secret-word"), []);
  told.say("Done.");
  assert.equal((await finished).code, 0);
});

for (const options of ['context: "fork"', "agentType: 'heir'"]) {
  withParent(
    `a step with ${options} forks the parent's conversation, also where an earlier result leads to it`,
    async (parent, box) => {
      await parent.callAll([["bash", { command: "echo seen-$((6*7))" }]]);
      const script = `if (await agent("[[one]] Ask.") === "yes") return agent("[[two]] Recall.", { ${options} })`;
      const { handle } = only(await parent.subagent({ command: "workflow", script }));
      const first = await box.model.next("one");
      assert.doesNotMatch(first.raw, /seen-42/);
      box.model.script = (request) => {
        if (request.userTexts.at(-1)?.includes("Recall.")) request.say(/seen-42/.test(request.raw) ? "42" : "unknown");
      };
      first.say("yes");
      assert.equal(only(await parent.subagent({ command: "wait", ids: [handle] })).result, "42");
    },
    { files: { "agent/agents/heir.md": "---\ndescription: Knows the story\ndefaultContext: fork\n---\nRecall." } },
  );
}
