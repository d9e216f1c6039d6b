// `/workflow`, and the subcommands of `/subagents` that continue and pause.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { binaryPath } from "../client/binary.js";
import { trustOf } from "../client/trust.ts";
import type { ParentSession, Reachable } from "../session/session.ts";
import { hostOf } from "../session/workflows.ts";
import { conversationOf } from "../tools/fork.ts";
import { plain } from "../ui/text.ts";
import type { Details, Reply, Request, SavedWorkflow } from "../wire.ts";
import { firstWord } from "./talk.ts";

/** Completion asks at each key, and listing runs the head of every script. */
const LIST_LIFE_MS = 3000;

let listed: { at: number; saved: Promise<SavedWorkflow[]> } | undefined;

function savedWorkflows(ctx: ExtensionContext): Promise<SavedWorkflow[]> {
  if (!listed || performance.now() - listed.at > LIST_LIFE_MS) {
    const running = promisify(execFile)(binaryPath("pi-subd"), ["list-workflows", getAgentDir(), trustOf(ctx)], {
      cwd: ctx.cwd,
    });
    listed = { at: performance.now(), saved: running.then(({ stdout }) => JSON.parse(stdout)) };
  }
  return listed.saved;
}

export async function completeName(typed: string, ctx: ExtensionContext) {
  if (/\s/.test(typed)) return null;
  const saved = await savedWorkflows(ctx).catch(() => []);
  const matching = saved.filter(({ name }) => name.toLowerCase().startsWith(typed.toLowerCase()));
  return matching.map(({ name, description }) => ({ value: `${name} `, label: name, description }));
}

export async function runWorkflow(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext, text: string) {
  const [name, args] = firstWord(text);
  if (!name) {
    const lines = (await savedWorkflows(ctx)).map(({ name, description }) => `  ${name}: ${description}`);
    return ["Usage: /workflow NAME [ARGS]", ...lines].join("\n");
  }
  const source = name.includes("/") ? { scriptPath: name } : { name };
  return startWorkflow(pi, session, ctx, { ...source, args });
}

/** `fields` are those of the tool's `workflow` command. */
export async function startWorkflow(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext, fields: object) {
  const request: Request = { type: "call", args: { command: "workflow", ...fields }, host: hostOf(pi, session, ctx) };
  let reply = await session.request(request);
  if (reply.type === "sendConversation")
    reply = await session.request({ ...request, conversation: conversationOf(ctx) });
  const [started] = resultOf(reply).details.workflows ?? [];
  return plain(`Started ${started?.handle} (${started?.name}).`);
}

export async function continueWork(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext, text: string) {
  if (!session.hasJournal) return "Nothing is paused or was cut short.";
  const control = {
    action: "continue",
    ids: text.split(/[\s,]+/).filter(Boolean),
    host: hostOf(pi, session, ctx),
  } as const;
  const { text: said, details } = resultOf(await session.request({ type: "workflow", control }));
  const children = details.results.map(({ handle, resumedFrom }) => `${resumedFrom} as ${handle}`);
  const going = [...(details.workflows ?? []).map(({ handle }) => handle), ...children];
  const skipped = said.split("\n\n").filter((paragraph) => /^sa-\d+ was not continued|^Trying /.test(paragraph));
  return going.length > 0 ? [`Continuing ${going.join(", ")}.`, ...skipped].join("\n") : said;
}

export async function pauseWorkflow(session: ParentSession, id: string): Promise<string> {
  if (!id || !session.hasJournal) throw new Error("Usage: /subagents pause wf-N");
  const [workflow] =
    resultOf(await session.request({ type: "workflow", control: { action: "pause", id } })).details.workflows ?? [];
  if (workflow?.state.status !== "paused") return `${workflow?.handle} has already ended.`;
  return `${workflow.handle} is paused: its running steps finish, and no others start. /subagents continue ${workflow.handle} goes on.`;
}

export async function stopWorkflow(session: Reachable, id: string): Promise<string> {
  if (!session.hasJournal) throw new Error("This session has started no workflow yet.");
  const { details } = resultOf(await session.request({ type: "call", args: { command: "stop", id }, host: null }));
  return details.workflows?.[0]?.state.outcome === "cancelled" ? `Stopped ${id}.` : `${id} had already ended.`;
}

export async function describeWorkflow(session: ParentSession, id: string): Promise<string> {
  if (!session.hasJournal) throw new Error("This session has started no workflow yet.");
  return resultOf(await session.request({ type: "call", args: { command: "status", id }, host: null })).text;
}

function resultOf(reply: Reply): { text: string; details: Details } {
  if (reply.type === "refused") throw new Error(reply.message);
  if (reply.type !== "result") throw new Error(`the subagent daemon answered with ${reply.type}`);
  return reply;
}
