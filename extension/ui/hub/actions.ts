// What the user can do to a child. Each is the request that the model's tool would make, but collects no report.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { dispose } from "../../commands/kept-work.ts";
import { continueWork, pauseWorkflow, startWorkflow, stopWorkflow } from "../../commands/workflow.ts";
import { describeHost } from "../../session/host.ts";
import type { ParentSession, Reachable } from "../../session/session.ts";
import type { ChildReport, Request, Row } from "../../wire.ts";
import { hasFailed, isUnfinished, isWorkflow } from "../roster.ts";

export interface Outcome {
  remark: string;
  /** A child to show next. */
  select?: string;
}

export interface Action {
  key: "s" | "m" | "x" | "r" | "a" | "d" | "u" | "p" | "c";
  name: string;
  /** What stands beside the key, if the name does not say enough. */
  hint?: string;
  /** Whether the changes are shown while the user is asked. */
  showsDiff?: boolean;
  /** An action takes either a text, for which this is the placeholder, or a `y`, to this warning. */
  asks: { text: string } | { consent: string };
  isFor(row: Row): boolean;
  run(row: Row, text: string): Promise<Outcome>;
}

/** What can be done to any session's children. */
export function controlsFor(session: Reachable): Action[] {
  const write = async ({ handle: name }: Row, message: string, mode: string) => {
    const { text, isError } = await result(session, { type: "tell", name, message, mode });
    const remark = `${name}: ${text.split("\n")[0]}`;
    if (isError) throw new Error(remark);
    return { remark };
  };
  const canHear = (row: Row) => isUnfinished(row) && row.standing !== "ending" && !isWorkflow(row);
  return [
    {
      key: "s",
      name: "steer",
      hint: "steer now",
      asks: { text: "it reads this after its current step, and can change course" },
      isFor: canHear,
      run: (row, text) => write(row, text, "steer"),
    },
    {
      key: "m",
      name: "message",
      hint: "message for later",
      asks: { text: "it reads this when its task is done, or when it next looks at its inbox" },
      isFor: canHear,
      run: (row, text) => write(row, text, row.hasInbox ? "inbox" : "followUp"),
    },
    {
      key: "x",
      name: "stop",
      asks: { consent: "It ends now, with every subagent below it." },
      isFor: (row) => isUnfinished(row) || row.standing === "paused",
      run: async ({ handle }) => ({ remark: await stop(session, handle) }),
    },
  ];
}

export function actionsFor(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext): Action[] {
  return [
    ...controlsFor(session),
    {
      key: "a",
      name: "apply",
      showsDiff: true,
      asks: { consent: "These changes are merged into your files, all of them or none." },
      isFor: (row) => row.hasKeptWork,
      run: async ({ handle }) => ({ remark: await dispose(pi, session, handle, "apply") }),
    },
    {
      key: "d",
      name: "discard",
      showsDiff: true,
      asks: { consent: "Its worktree is deleted, and its changes with it." },
      isFor: (row) => row.hasKeptWork,
      run: async ({ handle }) => ({ remark: await dispose(pi, session, handle, "discard") }),
    },
    {
      key: "u",
      name: "undo",
      showsDiff: true,
      asks: { consent: "These changes are taken back out of your files, and kept. Later edits stay." },
      isFor: (row) => row.work === "integrated",
      run: async ({ handle }) => ({ remark: await dispose(pi, session, handle, "undo") }),
    },
    {
      key: "p",
      name: "pause",
      asks: { consent: "Its running steps finish, and no others start." },
      isFor: (row) => isWorkflow(row) && isUnfinished(row),
      run: async ({ handle }) => ({ remark: await pauseWorkflow(session, handle) }),
    },
    {
      key: "c",
      name: "continue",
      asks: { consent: "It goes on from where it was." },
      isFor: (row) => row.standing === "paused",
      run: async ({ handle }) => ({ remark: await continueWork(pi, session, ctx, handle) }),
    },
    {
      key: "r",
      name: "retry",
      asks: { consent: "It runs again, and reuses every result that still holds." },
      isFor: (row) => isWorkflow(row) && (hasFailed(row) || row.standing === "cancelled"),
      run: async ({ handle }) => ({ remark: await startWorkflow(pi, session, ctx, { resume: handle }) }),
    },
    {
      key: "r",
      name: "resolve",
      asks: { consent: "The subagent resolves the conflicts in its worktree, against your files as they are now." },
      isFor: (row) => row.work === "conflict" && row.canResume,
      run: ({ handle }) => resolve(pi, session, ctx, handle),
    },
    {
      key: "r",
      name: "resume",
      asks: { text: "what it should do next, with the same tools and model" },
      isFor: (row) => row.canResume && row.work !== "conflict" && row.work !== "continued",
      run: ({ handle }, prompt) => resume(pi, session, ctx, handle, prompt),
    },
  ];
}

export async function stop(session: Reachable, id: string): Promise<string> {
  if (/^wf-/i.test(id)) return stopWorkflow(session, id);
  const { child } = await result(session, { type: "call", args: { command: "stop", id }, host: null });
  return child.state.outcome === "cancelled" ? `Stopped ${child.handle}.` : `${child.handle} had already ended.`;
}

export function status(session: ParentSession, id: string): Promise<{ text: string; child: ChildReport }> {
  return result(session, { type: "call", args: { command: "status", id }, host: null });
}

export async function resolve(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext, name: string) {
  const { handle, workspace } = (await status(session, name)).child;
  if (!workspace?.path || workspace.status === "active") throw new Error(`${handle} has no kept work to resolve.`);
  const prompt =
    "Your changes conflict with changes made in the checkout since. Resolve the conflicts, and report how.";
  return resume(pi, session, ctx, handle, prompt);
}

export async function resume(
  pi: ExtensionAPI,
  session: ParentSession,
  ctx: ExtensionContext,
  handle: string,
  prompt: string,
) {
  const { description } = (await status(session, handle)).child;
  const args = { command: "spawn", resume: handle, context: "auto", prompt, description };
  // The user can give no other field, so no hint may offer one.
  const fieldNames = { command: "resume" };
  const { child } = await result(session, { type: "call", args, host: describeHost(pi, ctx), fieldNames });
  return { remark: `${child.handle} continues ${handle}.`, select: child.handle };
}

async function result(session: Reachable, request: Request) {
  if (!session.hasJournal) throw new Error("This session has started no subagent yet.");
  const reply = await session.request(request);
  if (reply.type === "refused") throw new Error(reply.message);
  const child = reply.type === "result" && reply.details.results[0];
  if (!child) throw new Error(`the subagent daemon answered with ${reply.type}`);
  return { ...reply, child };
}
