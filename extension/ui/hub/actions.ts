// What the user can do to a child. Each is the request that the model's tool would make, but collects no report.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { dispose } from "../../commands/kept-work.ts";
import { describeHost } from "../../session/host.ts";
import type { ParentSession } from "../../session/session.ts";
import type { ChildReport, Request, Row } from "../../wire.ts";
import { isUnfinished } from "../roster.ts";

export interface Outcome {
  remark: string;
  /** A child to show next. */
  select?: string;
}

export interface Action {
  key: "s" | "m" | "x" | "r" | "a" | "d";
  name: string;
  /** An action takes either a text, for which this is the placeholder, or a `y`, to this warning. */
  asks: { text: string } | { consent: string };
  isFor(row: Row): boolean;
  run(row: Row, text: string): Promise<Outcome>;
}

export function actionsFor(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext): Action[] {
  const write = async ({ handle: name }: Row, message: string, mode: string) => {
    const { text, isError } = await result(session, { type: "tell", name, message, mode });
    const remark = `${name}: ${text.split("\n")[0]}`;
    if (isError) throw new Error(remark);
    return { remark };
  };
  const canHear = (row: Row) => isUnfinished(row) && row.standing !== "ending";
  return [
    {
      key: "s",
      name: "steer",
      asks: { text: "read after its current step" },
      isFor: canHear,
      run: (row, text) => write(row, text, "steer"),
    },
    {
      key: "m",
      name: "message",
      asks: { text: "read without interrupting it" },
      isFor: canHear,
      run: (row, text) => write(row, text, row.hasInbox ? "inbox" : "followUp"),
    },
    {
      key: "x",
      name: "stop",
      asks: { consent: "It ends now, with every subagent below it." },
      isFor: isUnfinished,
      run: async ({ handle }) => ({ remark: await stop(session, handle) }),
    },
    {
      key: "a",
      name: "apply",
      asks: { consent: "Its changes are merged into your files, all of them or none." },
      isFor: (row) => row.hasKeptWork,
      run: async ({ handle }) => ({ remark: await dispose(pi, session, handle, "apply") }),
    },
    {
      key: "d",
      name: "discard",
      asks: { consent: "Its worktree is deleted, and its changes with it." },
      isFor: (row) => row.hasKeptWork,
      run: async ({ handle }) => ({ remark: await dispose(pi, session, handle, "discard") }),
    },
    {
      key: "r",
      name: "resume",
      asks: { text: "what it should do next, with the same tools and model" },
      isFor: (row) => row.canResume,
      run: ({ handle }, prompt) => resume(pi, session, ctx, handle, prompt),
    },
  ];
}

export async function stop(session: ParentSession, id: string): Promise<string> {
  const { child } = await result(session, { type: "call", args: { command: "stop", id }, host: null });
  return child.state.outcome === "cancelled" ? `Stopped ${child.handle}.` : `${child.handle} had already ended.`;
}

export function status(session: ParentSession, id: string): Promise<{ text: string; child: ChildReport }> {
  return result(session, { type: "call", args: { command: "status", id }, host: null });
}

async function resume(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext, handle: string, prompt: string) {
  const args = { command: "spawn", resume: handle, context: "auto", prompt };
  const { child } = await result(session, { type: "call", args, host: describeHost(pi, ctx) });
  return { remark: `${child.handle} continues ${handle}.`, select: child.handle };
}

async function result(session: ParentSession, request: Request) {
  if (!session.hasJournal) throw new Error("This session has started no subagent yet.");
  const reply = await session.request(request);
  if (reply.type === "refused") throw new Error(reply.message);
  const child = reply.type === "result" && reply.details.results[0];
  if (!child) throw new Error(`the subagent daemon answered with ${reply.type}`);
  return { ...reply, child };
}
