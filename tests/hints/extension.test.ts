// The hints that the extension makes, and those that send the user to a slash command.

import assert from "node:assert/strict";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { searchRoles } from "../../extension/tools/find-roles.ts";
import { conversationOf } from "../../extension/tools/fork.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { onBench } from "../support/bench.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { collect, configure, spawn, useTool } from "../support/steps.ts";
import { adviceIn, answerOf, follow, hintOf, paste, RUN, role, succeeds } from "./follow.ts";

withParent("the slash commands that hints name work as they are written", async (parent, box) => {
  const repository = new Repository(box);
  adviceIn(
    await parent.command("/subagents apply sa-1"),
    "This session has no subagents. /subagents audit shows other sessions' work.",
  );
  const { handle, request } = await spawn(parent, box, "writer", { isolation: "worktree", tools: ["bash"] });
  const collide = `echo child >> lines; echo user >> ${box.cwd}/lines`;
  (await useTool(box, request, "bash", { command: collide })).say("I added a line.");
  const [resolve] = adviceIn((await collect(parent, handle)).text, "the user can run {} or /subagents discard {}");

  adviceIn(await parent.command("/subagents doctor"), "{}, writable, {}; /subagents audit looks inside");
  const audit = await parent.command("/subagents audit");
  assert.deepEqual(adviceIn(audit, " (`pi --session {}`), {}")[0], parent.sessionFile);

  assert.match(await parent.command(`/subagents diff ${handle}`), /\+\d* ?child/);

  const conflict = "{} has the subagent resolve that; {} markers leaves it to you";
  assert.equal(hintOf(await parent.command(`/subagents apply ${handle}`), conflict)[0], resolve);
  await parent.command(String(resolve));
  (await box.model.next("writer")).say("I left it as it is.");
  const heir = (await collect(parent, "sa-2")).child.handle;
  const [, apply] = hintOf(await parent.command(`/subagents apply ${heir}`), conflict);
  assert.match(await parent.command(`${apply} markers`), /were applied/);
  assert.match(String(repository.read("lines")), /<<<<<<<.*user.*child.*>>>>>>>/s);

  role(box, "lost", "model: scripted/nothing");
  const { stdout } = await box.inspect("roles");
  hintOf(stdout, "models were not checked, as {}; /subagents doctor in Pi checks them");
  assert.match(await parent.command("/subagents doctor"), /Problems:.*scripted\/nothing/s);
});

withParent("the way to carry on after a quit carries on", async (parent, box) => {
  await spawn(parent, box, "child");
  await parent.finish();
  await parent.quit();
  const [file = ""] = adviceIn(
    parent.notifications.join("\n"),
    " To carry on: pi --session {}, then /subagents continue",
  );
  const next = await Parent.start(box, ["--session", file]);
  await next.command("/subagents continue");
  await box.model.next("child");

  configure(box, { maxRunning: 1 });
  await next.subagent({ command: "workflow", script: 'return agent("[[step]] Work.")' });
  const paused = "{} is paused: its running steps finish, and no others start. /subagents continue {} goes on.";
  const [, id] = adviceIn(await next.command("/subagents pause wf-1"), paused);
  await next.command(`/subagents continue ${id}`);
  assert.equal((await next.subagent({ command: "status", id })).details.workflows?.[0]?.state.status, "running");
});

inSandbox("a rival tool gives way once the hint is followed", async (box) => {
  const tool = `{ name: "subagent", label: "", description: "", parameters: { type: "object", properties: {} }, execute() {} }`;
  box.write("rival's/package.json", { name: "rival", pi: { extensions: ["index.js"] } });
  box.write("rival's/index.js", `export default (pi) => pi.registerTool(${tool});`);
  box.write("agent/settings.json", {
    defaultProvider: "scripted",
    defaultModel: "plain",
    packages: ["../rival's", REPOSITORY],
  });
  const warned = await Parent.start(box);
  const [command] = hintOf(await warned.until("the warning", () => warned.notifications[0]), "to use ours, run `{}`");
  await warned.quit();
  await succeeds(paste(box, command?.replace(/^pi/, box.pi)));
  assert.equal((await (await Parent.start(box)).subagent({ command: "status" })).text, "No subagents.");
});

onBench("hints of the tool's helpers", async (bench) => {
  const roles = [{ name: "scout", description: "Finds code" }];
  hintOf(searchRoles(roles, "juggling", 1), "try other words, or an empty query to list all {}");
  for (const query of ["code", ""]) assert.equal(searchRoles(roles, query, 1), "scout: Finds code");

  const entry = { type: "message", message: { role: "user", content: "x".repeat(31 << 20) } };
  const ctx = { sessionManager: { getBranch: () => [entry] } } as unknown as ExtensionContext;
  role(bench.box, "forking", "context: fork");
  const send = async (args: object) => {
    // The extension reads the conversation only when the daemon asks for it.
    const reply = await bench.client.attempt(args);
    try {
      return reply.type === "sendConversation" ? { text: conversationOf(ctx), isError: false } : answerOf(reply);
    } catch (error) {
      return { text: String(error), isError: true };
    }
  };
  await follow(send, { ...RUN, agent: "forking" }, [
    [
      {},
      "set {} to none or use a role that does not fork, and put what the subagent needs in the brief",
      (field) => ({ [field]: "none" }),
      { agent: "scout" },
    ],
  ]);
});
