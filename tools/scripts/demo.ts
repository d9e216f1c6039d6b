// Pi, the daemon, the children and their tools are real. Only the model's replies are written here.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { styleText } from "node:util";
import { Parent, type Result } from "../rig/parent.ts";
import { INSPECT, Sandbox } from "../rig/sandbox.ts";

const box = await Sandbox.create({ warmStart: true });
process.once("SIGINT", () => box.close().then(() => process.exit(130)));
try {
  box.write("project/config.js", "export const port = 8080; // TODO: read it from the environment\n");
  box.write("project/server.js", "// TODO: handle a port that is taken\n");
  const parent = await Parent.start(box);
  await delegateAndSteer(parent);
  await crashAndReturn(parent);
  heading("The journal tells the story");
  inspect("timeline");
  inspect("audit");
} finally {
  await box.close();
}

async function delegateAndSteer(parent: Parent): Promise<void> {
  heading("Pi delegates two tasks, and steers one");
  await call(parent, { command: "spawn", prompt: "Which port does config.js set? [[port]]" });
  await call(parent, { command: "spawn", prompt: "List the TODOs. [[todos]]", tools: ["bash"] });
  const todos = await box.model.next("todos");
  await call(parent, { command: "steer", id: "sa-2", message: "Keep it to one line each." });
  todos.call("bash", { command: "grep -rno 'TODO.*' . | sort" });
  (await box.model.next("port")).call("read", { path: "config.js" });
  const [port, found] = [await box.model.next("port"), await box.model.next("todos")];
  port.say(`It sets port ${/\d+/.exec(port.news[0] ?? "")}.`);
  found.say(found.news[0]?.trim() ?? "");

  heading("It collects their reports");
  const { details } = await call(parent, { command: "wait", all: true });
  assert.equal(details.results[1]?.steering?.[0]?.status, "delivered");
}

async function crashAndReturn(parent: Parent): Promise<void> {
  heading("Pi starts a third, and is killed while that one works");
  await call(parent, { command: "spawn", prompt: "Check server.js. [[check]]", tools: ["bash"], detach: true });
  const check = await box.model.next("check");
  console.log(styleText("red", `$ kill -9 ${parent.process.pid}`));
  await parent.crash();
  check.call("bash", { command: "sleep 1; node --check server.js && echo valid" });
  const checked = await box.model.next("check");
  checked.say(`server.js is ${checked.news[0]?.trim()}.`);

  heading("Pi restarts, and the report is there");
  const returned = await Parent.start(box, ["--session", parent.sessionFile]);
  const { child } = await call(returned, { command: "wait", ids: ["sa-3"] });
  assert.equal(child.output, "server.js is valid.");
  await returned.finish();
  console.log(`Pi's own totals hold ${await returned.chargedTokens()} tokens from its children.`);
  await returned.quit();
}

async function call(parent: Parent, args: object): Promise<Result> {
  console.log(styleText("cyan", `subagent ${JSON.stringify(args)}`));
  const result = await parent.subagent(args);
  console.log(`${result.text.replace(/^(?=.)/gm, "  ")}\n`);
  assert.equal(result.isError, false);
  return result;
}

function inspect(command: string): void {
  console.log(styleText("cyan", `$ pi-sub-inspect ${command}`));
  assert.equal(spawnSync(INSPECT, [command, "--agent-dir", box.agentDir], { stdio: "inherit" }).status, 0);
  console.log();
}

function heading(text: string): void {
  console.log(styleText("bold", `\n== ${text} ==\n`));
}
