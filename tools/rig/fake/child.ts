// Stands in for `pi --mode rpc`: passes the startup checks, then follows the script that is its task.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, closeSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import type { ChildRequest, ChildSetup, GateTool, Reply } from "../../../extension/wire.ts";
import { readLines } from "./host.ts";
import { type Deed, FAKE_TOKENS, type StartFault, type Step } from "./script.ts";

interface Command {
  id: string;
  type: string;
  message: string;
  provider: string;
  modelId: string;
  level: string;
}

const PROBE = "pi-subagents-probe";
const INTERRUPTED = "You were interrupted.";
const ANSWER = "/pi-subagents-answer ";
const { FAKE_LOG = "", PI_SUBAGENT_RUN_ID: run = "" } = process.env;
const fault = process.env.FAKE_START as StartFault | undefined;
const usage = { input: FAKE_TOKENS, totalTokens: FAKE_TOKENS, cost: { total: 0.25 } };
const state = { model: { provider: "", id: "" }, thinkingLevel: "off" };
const queue: string[] = [];
const asked = new Map<string, (reply: Reply) => void>();
let setup: ChildSetup | undefined;
let steers = "queue";
let exitsOnEof = true;

function log(did: Deed["did"], text = ""): void {
  appendFileSync(FAKE_LOG, `${JSON.stringify({ run, pid: process.pid, did, text } satisfies Deed)}\n`);
}

/** Resolves once it is in the pipe, so that an exit loses nothing. */
function write(stream: NodeJS.WriteStream, text: string): Promise<unknown> {
  return new Promise((done) => stream.write(text, done));
}

function emit(record: object): Promise<unknown> {
  return write(process.stdout, `${JSON.stringify(record)}\n`);
}

function ask(request: ChildRequest): Promise<Reply> {
  const id = randomUUID();
  const status = { statusKey: "pi-subagents-ask", statusText: JSON.stringify({ id, request }) };
  void emit({ type: "extension_ui_request", id, method: "setStatus", ...status });
  return new Promise((resolve) => asked.set(id, resolve));
}

function answer({ id, type, message, provider, modelId, level }: Command): unknown {
  const reply = (data: object = {}) => emit({ type: "response", id, success: true, data });
  const refuse = () => emit({ type: "response", id, success: false, error: "not today" });
  if (type === "get_commands") return reply({ commands: fault === "noProbe" ? [] : [{ name: PROBE }] });
  if (type === "get_available_thinking_levels") return reply({ levels: ["off", "low"] });
  if (type === "get_state") return reply(state);
  if (type === "set_model") state.model = { provider, id: fault === "wrongModel" ? "another" : modelId };
  if (type === "set_thinking_level") state.thinkingLevel = level;
  if (type === "steer" || type === "follow_up") {
    log("steer", message);
    if (steers === "ignore") return;
    if (steers !== "queue") return steers === "refuse" ? refuse() : reply({ disposition: "handled" });
    queue.push(message);
    void emit({ type: "queue_update", steering: queue });
  }
  if (type !== "prompt") return reply();
  if (message.startsWith(ANSWER)) {
    const answered: { id: string; reply: Reply } = JSON.parse(message.slice(ANSWER.length));
    return reply().then(() => asked.get(answered.id)?.(answered.reply));
  }
  if (message.startsWith(`/${PROBE} `)) {
    setup = JSON.parse(message.slice(PROBE.length + 2)) as ChildSetup;
    const { tools } = setup;
    const data = fault === "missingTool" ? { missing: tools } : { active: fault === "extraTool" ? ["bash"] : tools };
    void emit({ type: "entry_appended", entry: { type: "custom", customType: PROBE, data } });
    return fault === "missingTool" || reply();
  }
  log("task", message);
  return fault === "refuseTask" ? refuse() : reply().then(() => work(message));
}

async function work(task: string): Promise<void> {
  const session = process.argv.includes("--session") && process.argv[process.argv.indexOf("--session") + 1];
  if (session && !statSync(session, { throwIfNoEntry: false })?.size) {
    writeFileSync(session, `${JSON.stringify({ type: "session", cwd: process.cwd() })}\n`);
  }
  const save = (entry: object) => session && appendFileSync(session, `${JSON.stringify(entry)}\n`);
  const { steps, taken } = task.includes(INTERRUPTED) ? recall(session || "") : { steps: stepsOf(task), taken: 0 };
  if (!task.includes(INTERRUPTED)) save({ task });
  for (const [index, step] of steps.entries()) {
    if (index < taken) continue;
    if (typeof step === "object" && "usageLimitMs" in step) save({ taken: index + 1 });
    await take(step);
    if (typeof step === "object" && "usageLimitMs" in step) break;
    if (typeof step === "object" && "once" in step) save({ taken: index + 1 });
  }
  await take("settle");
}

function stepsOf(task: string): Step[] {
  return JSON.parse(task.split("\n")[1] ?? "");
}

/** The latest task in the session, and how many of its steps are not to be taken again. */
function recall(session: string): { steps: Step[]; taken: number } {
  const entries = readLines<{ task?: string; taken?: number }>(session);
  const task = entries.findLast((entry) => entry.task)?.task ?? "";
  return { steps: stepsOf(task), taken: entries.at(-1)?.taken ?? 0 };
}

async function take(step: Step): Promise<unknown> {
  if (step === "closeStdout") return closeSync(1);
  if (step === "settle") return emit({ type: "agent_settled" });
  if (step === "obey") return obey();
  if (step === "deliver") {
    for (const content of queue.splice(0)) {
      log("heard", content);
      void emit({ type: "message_end", message: { role: "user", content } });
    }
    return emit({ type: "queue_update", steering: queue });
  }
  if ("ask" in step) return ask(step.ask);
  if ("call" in step) return call(step.call);
  if ("message" in step) return talk(step.message);
  if ("checkpoint" in step) {
    const reply = await ask({ type: "checkpoint", at: step.checkpoint });
    return reply.type === "proceed" ? reply : take({ gate: "never" });
  }
  const times = ("times" in step && step.times) || 1;
  if ("say" in step) {
    const { say, stop: stopReason = "stop", error: errorMessage } = step;
    const content = [{ type: "text", text: say.repeat(times) }];
    log("say", say);
    void emit({ type: "turn_start" });
    return emit({ type: "message_end", message: { role: "assistant", content, usage, stopReason, errorMessage } });
  }
  if ("stream" in step) {
    const assistantMessageEvent = { type: "text_delta", contentIndex: 0, delta: step.stream };
    const line = `${JSON.stringify({ type: "message_update", usage, assistantMessageEvent })}\n`;
    return write(process.stdout, line.repeat(times));
  }
  if ("startTool" in step) {
    return emit({ type: "tool_execution_start", toolCallId: step.startTool, toolName: step.startTool });
  }
  if ("endTool" in step) return emit({ type: "tool_execution_end", toolCallId: step.endTool });
  if ("emit" in step) return emit({ ...step.emit, padding: "x".repeat(step.pad ?? 0) });
  if ("stdout" in step) return write(process.stdout, step.stdout.repeat(times));
  if ("stderr" in step) return write(process.stderr, step.stderr.repeat(times));
  if ("flood" in step) return void flood(step.flood.repeat(1000));
  if ("shell" in step) {
    const shell = spawn("sh", ["-c", step.shell], { detached: step.setsid, stdio: ["ignore", "pipe", "inherit"] });
    return once(shell.stdout, "data");
  }
  if ("gated" in step) {
    const call = async (tool: GateTool, args: object) => {
      const reply = await ask({ type: "gate", tool, args: { hypothesisId: 1, ...args } });
      return reply.type === "text" ? reply.text : "";
    };
    await call("hypothesize", step.gated);
    const certificate = /\w{32}/.exec(await call("verify", {}))?.[0];
    if (await call("commit", { ...step.gated, certificate })) log("committed");
  }
  if ("usageLimitMs" in step) {
    await take({ say: "", stop: "error", error: "429 usage limit" });
    return ask({ type: "usageLimit", resetsAt: Date.now() + step.usageLimitMs });
  }
  if ("once" in step) return take(step.once);
  if ("pauseMs" in step) return sleep(step.pauseMs);
  if ("exit" in step) process.exit(step.exit);
  if ("signal" in step) return process.kill(process.pid, step.signal);
  if ("steers" in step) steers = step.steers;
  if ("ignore" in step) {
    if (step.ignore.includes("term")) process.on("SIGTERM", () => {});
    exitsOnEof = !step.ignore.includes("eof");
  }
  if ("gate" in step) {
    log("gate", step.gate);
    while (!existsSync(`${FAKE_LOG}.${step.gate}`)) await sleep(step.gate === "never" ? 60_000 : 10);
  }
  return undefined;
}

async function call(args: object): Promise<Reply> {
  const reply = await ask({ type: "call", args });
  if (reply.type === "result" && ["run", "wait", "stop"].includes(reply.details.command)) {
    const ended = reply.details.results.filter(({ state }) => state.status === "terminal");
    await ask({ type: "collect", ids: ended.map(({ id }) => id) });
  }
  return reply;
}

async function talk(args: Extract<Step, { message: object }>["message"]): Promise<Reply> {
  const sibling = /^- (sa-\d+)/m.exec(setup?.instructions.join("\n") ?? "")?.[1];
  const reply = await ask({ type: "message", args: { ...args, to: args.to === "sibling" ? sibling : args.to } });
  if (reply.type === "text" && args.text) log("sent", args.text);
  if (reply.type === "text") log("handed", reply.text);
  return reply;
}

/** Steps overlap, as one turn's tool calls do. */
async function obey(): Promise<never> {
  log("gate", "obey");
  for (let number = 0; ; number++) {
    const file = `${FAKE_LOG}.${run}.${number}`;
    while (!existsSync(file)) await sleep(10);
    const step: Step = JSON.parse(readFileSync(file, "utf8"));
    void take(step).then((reply) => log("obeyed", JSON.stringify({ number, reply })));
  }
}

async function flood(text: string): Promise<never> {
  for (;;) await Promise.all([write(process.stdout, text), write(process.stderr, text), breathe()]);
}

function listen(): void {
  let partial = "";
  process.stdin.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) answer(JSON.parse(line));
  });
  process.stdin.on("end", () => {
    log("eof");
    if (exitsOnEof) process.exit(0);
  });
}

// With the daemon dead, nobody reads.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
setInterval(() => {}, 60_000);
log("start", JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd() }));
if (fault === "exit") await write(process.stderr, "no API key\n").then(() => process.exit(1));
if (fault !== "hang") listen();
