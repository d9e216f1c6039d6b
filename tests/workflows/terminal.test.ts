// A workflow in Pi's terminal.

import assert from "node:assert/strict";
import { inTerminal } from "../terminal/support.ts";

const SCRIPT = `export const meta = { name: "survey", description: "Surveys modules", phases: ["Read", "Sum up"] }
phase("Read")
const notes = await parallel(args.map((name) => () => agent("[[" + name + "]] Read it.", { label: name })))
phase("Sum up")
return { notes, summary: await agent("[[summary]] Sum up " + notes, { label: "summary" }) }`;

inTerminal(
  "a run has one row, and the Hub pauses, continues and retries it",
  async (terminal, box) => {
    const look = async (...what: RegExp[]) => {
      const screen = await terminal.sees(...what);
      if (process.env.LOOK) console.log(screen);
      return screen;
    };
    await terminal.type("/workflow sur");
    await look(/survey +Surveys modules/);
    await terminal.type('vey ["alpha", "beta"]');
    await terminal.press("Enter");
    (await box.model.next("alpha")).say("Alpha is fine.");
    const beta = await box.model.next("beta");
    assert.doesNotMatch(await look(/wf-1 .*survey/, /Read ████░░░░ 1\/2/), /sa-\d/);

    await terminal.click("alt+a open");
    await look(/completed +alpha \(sa-1\)/, /running +beta \(sa-2\)/, /p pause/);
    await terminal.press("p", "y");
    await look(/wf-1 is paused/, /c continue/);
    beta.fail(400, "bad request");
    await look(/failed +beta/);
    await terminal.press("c", "y");
    (await box.model.next("summary")).say("Half is fine.");
    (await box.model.next("untagged")).say("One failed.");
    await look(/Half is fine/, /r retry/);
    await terminal.press("r", "y");
    (await box.model.next("beta")).say("Beta is fine.");
    (await box.model.next("summary")).say("All is fine.");
    (await box.model.next("untagged")).say("Surveyed.");
    await terminal.escape(/Thread +Details/);
    await look(/wf-2 completed · survey · 3 steps · 1 reused/, /Sum up █+ 1\/1/, /All is fine/);
    assert.equal(box.model.of("alpha").length, 1);
  },
  { files: { "agent/workflows/survey.js": SCRIPT } },
);

inTerminal("the user is asked before a run passes 25 agents, and no starts none", async (terminal, box) => {
  const script = 'await parallel(Array(30).fill(() => agent("[[step]] Work.")))';
  (await terminal.prompt()).call("subagent", { command: "workflow", script });
  (await box.model.next("parent")).say("It is on its way.");
  await terminal.sees(/Run a large workflow\?/, /30 agents/);
  await terminal.escape(/Run a large workflow/);
  await terminal.sees(/wf-1 .*workflow/, /the user paused it/);
  assert.deepEqual(box.supervisors(), []);
  await terminal.submit("/subagents continue");
  await box.model.next("step");
});
