// Work that one Pi left running is found, steered and stopped from elsewhere, and still belongs to its own session.

import assert from "node:assert/strict";
import { Parent } from "../../tools/rig/parent.ts";
import { Terminal } from "../../tools/rig/terminal.ts";
import { until } from "../../tools/rig/wait.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { configure, reopen, spawn, standing } from "../support/steps.ts";
import { inTerminal } from "../terminal/support.ts";

inSandbox("detached work is found, steered and stopped from a second Pi and from a shell", async (box) => {
  const first = await Parent.start(box);
  const byHub = await spawn(first, box, "hub", { detach: true, description: "For the Hub" });
  const byShell = await spawn(first, box, "shell", { detach: true, description: "For the shell" });
  await first.finish();
  await first.quit();

  const terminal = await Terminal.start(box);
  await terminal.sees(/another session are running here: sa-1 \(For the Hub\)/);
  await terminal.press("M-a");
  await terminal.sees(/o other sessions/);
  await terminal.press("o");
  await terminal.sees(/Other session 1\/1/, /\[\[hub\]\] Work/);
  await terminal.press("s");
  await terminal.type("From the Hub.");
  await terminal.press("Enter");
  await terminal.sees(/sa-1: Steering queued/);
  byHub.request.say("So far.");
  assert.match((await box.model.next("hub")).userTexts.join(), /From the Hub/);
  await terminal.press("x");
  await terminal.sees(/It ends now/);
  await terminal.press("y");
  await terminal.sees(/Stopped sa-1/);
  await terminal.press("o");
  await terminal.sees(/No subagents yet/);

  assert.match((await box.shell("ps")).stdout, /^HANDLE.*\n\S+:sa-2 +running .* For the shell\n$/);
  assert.equal((await box.shell("steer", "sa-2", "From the shell.")).code, 0);
  byShell.request.say("So far.");
  assert.match((await box.model.next("shell")).userTexts.join(), /From the shell/);
  assert.equal((await box.shell("stop", "sa-2")).code, 0);
  await until("the daemon to exit", () => box.daemons().length === 0);
  assert.equal(box.journals().length, 1);

  const back = await reopen(first, box);
  assert.match((await back.turn()).news.join(), /sa-1 cancelled.*sa-2 cancelled/);
  const { entries } = await back.send<{ entries: { type: string }[] }>("get_entries");
  assert.equal(entries.filter(({ type }) => type === "usage").length, 2);
});

withParent("stop all ends the running, the detached and the queued, none of which starts", async (parent, box) => {
  assert.equal(await parent.command("/subagents stop all"), "No subagent is running.");
  configure(box, { maxRunning: 1 });
  await spawn(parent, box, "running", { detach: true });
  await parent.subagent({ command: "spawn", prompt: "[[queued]] Work." });
  assert.match(await parent.command("/subagents stop ALL"), /Stopped 2 subagents\./);
  const { results } = (await parent.subagent({ command: "status" })).details;
  assert.deepEqual([results.map(standing), box.model.of("queued")], [["cancelled stop", "cancelled stop"], []]);
});

inTerminal(
  "a mention starts or steers a subagent without the model, and a file's name stays a file",
  async (terminal, box) => {
    await terminal.type("@sco");
    await terminal.sees(/→ @scout +read-only research/);
    await terminal.press("Tab");
    await terminal.submit("[[child]] Look around.");
    await terminal.sees(/Started sa-1 \(scout\)/);
    const request = await box.model.next("child");
    await terminal.submit("@SA-1: Only src.");
    await terminal.sees(/sa-1: Steering queued/);
    request.say("Looking.");
    assert.match((await box.model.next("child")).userTexts.join(), /Only src/);
    await terminal.submit("@sa-9 Keep this.");
    await terminal.sees(/unknown subagent "sa-9"/, /^ ?@sa-9 Keep this\./m);
    assert.equal(box.model.requests.length, 2);

    await terminal.press("C-u");
    await terminal.submit("@review is a file.");
    assert.match((await box.model.next("child")).userTexts.join(), /I started the subagent sa-1.*@review is a file/s);
  },
  { files: { "project/review": "A file." } },
);
