// `/subagents`.

import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { shellCommand } from "../client/shell.ts";
import { runningElsewhere } from "../session/other-sessions.ts";
import type { ParentSession } from "../session/session.ts";
import { complete, type Handles } from "../ui/completion.ts";
import type { Ui } from "../ui/index.ts";
import { describeChild } from "../ui/rows.ts";
import { audit, repair } from "./audit.ts";
import { doctor } from "./doctor.ts";
import { firstWord, Handoff, steer, tell } from "./talk.ts";

interface Subcommand {
  description: string;
  /** Whether words may follow its name. */
  takesText?: boolean;
  /** The handles to offer as its first word. */
  handles?: Handles;
  run(ctx: ExtensionCommandContext, text: string): Promise<string>;
}

export type Subcommands = ReturnType<typeof subcommandsOf>;

export function subcommandsOf(pi: ExtensionAPI, session: ParentSession, ui: Ui) {
  const handoff = new Handoff(pi, session);
  const disposal = (verb: "apply" | "discard" | "undo", description: string): [string, Subcommand] => [
    verb,
    {
      description,
      takesText: true,
      handles: verb === "undo" ? "applied" : "kept",
      run: async (_ctx, text) => (await import("./kept-work.ts")).disposeByCommand(pi, session, verb, text),
    },
  ];
  const subcommands = new Map<string, Subcommand>([
    ["list", { description: "Retained subagents and unread reports", run: () => list(session) }],
    [
      "show",
      {
        description: "HANDLE: open the Hub on a subagent",
        takesText: true,
        handles: "any",
        run: (_ctx, text) => open(session, ui, text),
      },
    ],
    [
      "stop",
      {
        description: "HANDLE or all: stop a subagent and those below it",
        takesText: true,
        handles: "unfinished",
        run: (_ctx, text) => stop(session, text),
      },
    ],
    [
      "continue",
      {
        description: "[HANDLES]: carry on what a crash, quit or limit cut short",
        takesText: true,
        run: async (ctx, text) => (await import("./workflow.ts")).continueWork(pi, session, ctx, text),
      },
    ],
    [
      "pause",
      {
        description: "wf-N: start no more of a workflow's steps",
        takesText: true,
        run: async (_ctx, text) => (await import("./workflow.ts")).pauseWorkflow(session, text),
      },
    ],
    [
      "others",
      { description: "Watch, steer and stop the subagents of other sessions", run: (ctx) => others(session, ui, ctx) },
    ],
    ["clear", { description: "Drop the finished ones that have been read", run: () => clear(session) }],
    [
      "tell",
      {
        description: "HANDLE MESSAGE: write to a subagent, or follow up a finished one",
        takesText: true,
        handles: "any",
        run: (ctx, text) => tell(pi, session, ctx, text),
      },
    ],
    [
      "steer",
      {
        description: "TEXT: write to the model, ending its wait",
        takesText: true,
        run: (_ctx, text) => steer(pi, text),
      },
    ],
    [
      "handoff",
      {
        description: "PROVIDER/MODEL [TASK]: switch model when a subagent completes",
        takesText: true,
        run: (ctx, text) => handoff.arm(ctx, text),
      },
    ],
    [
      "diff",
      {
        description: "HANDLE: show the changes in its worktree",
        takesText: true,
        handles: "changed",
        run: (_ctx, text) => diff(session, ui, text),
      },
    ],
    [
      "resolve",
      {
        description: "HANDLE: have it resolve its conflicts with your files",
        takesText: true,
        handles: "conflicting",
        run: (ctx, text) => resolve(pi, session, ctx, text),
      },
    ],
    disposal("undo", "HANDLE: take its applied changes back out of your files"),
    disposal("apply", "HANDLE [markers]: apply the work kept in its worktree"),
    disposal("discard", "HANDLE: delete the work kept in its worktree"),
    ["audit", { description: "Locks, processes and damage that crashes left behind", run: audit }],
    ["audit repair", { description: "End what dead runs left running, and release their locks", run: repair }],
    ["doctor", { description: "Versions, storage, and problems in settings and role files", run: doctor }],
  ]);
  return {
    complete: (typed: string) => complete(typed, subcommands, ui),
    async run(args: string, ctx: ExtensionCommandContext): Promise<string> {
      const [word, text] = firstWord(args);
      const first = subcommands.get(word.toLowerCase());
      const subcommand = first?.takesText
        ? first
        : subcommands.get(args.trim().toLowerCase().split(/\s+/).join(" ") || "show");
      if (!subcommand) throw new Error(`Usage: /subagents [${[...subcommands.keys()].join(" | ")}]`);
      return subcommand.run(ctx, text);
    },
  };
}

/** Without a terminal, the same facts as text. */
export async function open(session: ParentSession, ui: Ui, name: string): Promise<string> {
  if (/^wf-/i.test(name)) {
    const text = await (await import("./workflow.ts")).describeWorkflow(session, name);
    return (await (await ui.live())?.openHub(name.toLowerCase()).then(() => "")) ?? text;
  }
  const status = name ? await (await import("../ui/hub/actions.ts")).status(session, name) : undefined;
  const live = await ui.live();
  if (!live) return status?.text ?? list(session);
  await live.openHub(status?.child.handle);
  return "";
}

async function others(session: ParentSession, ui: Ui, ctx: ExtensionCommandContext): Promise<string> {
  const sessions = await runningElsewhere(session, ctx.cwd);
  if (sessions.length === 0) return "No other session has a subagent running.";
  const live = await ui.live();
  if (live) return live.openOthers(sessions).then(() => "");
  const lines = sessions.flatMap((it) =>
    it.work.map(({ handle, status, title }) => `${it.session}:${handle} ${status}: ${title}`),
  );
  return [...lines, `${shellCommand()} steers and stops them.`].join("\n");
}

async function diff(session: ParentSession, ui: Ui, name: string): Promise<string> {
  if (!name) throw new Error("Usage: /subagents diff HANDLE");
  const { handle: id } = (await (await import("../ui/hub/actions.ts")).status(session, name)).child;
  const live = await ui.live();
  if (live) return live.openHub(id, "Diff").then(() => "");
  const reply = await session.request({ type: "call", args: { command: "diff", id }, host: null });
  if (reply.type !== "text") throw new Error(reply.type === "refused" ? reply.message : "The daemon gave no answer.");
  return reply.text;
}

async function resolve(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionCommandContext, name: string) {
  if (!name) throw new Error("Usage: /subagents resolve HANDLE");
  return (await (await import("../ui/hub/actions.ts")).resolve(pi, session, ctx, name)).remark;
}

async function stop(session: ParentSession, name: string): Promise<string> {
  if (!name) throw new Error("Usage: /subagents stop HANDLE, or /subagents stop all");
  if (name.toLowerCase() === "all") {
    const reply = session.hasJournal ? await session.request({ type: "stopAll" }) : undefined;
    if (reply?.type === "refused") throw new Error(reply.message);
    return reply?.type === "text" ? reply.text : "No subagent is running.";
  }
  return (await import("../ui/hub/actions.ts")).stop(session, name);
}

async function list(session: ParentSession): Promise<string> {
  const reply = session.hasJournal ? await session.request({ type: "snapshot" }) : undefined;
  const children = reply?.type === "snapshot" ? reply.snapshot.children : [];
  const workflows = (reply?.type === "snapshot" && reply.snapshot.workflows) || [];
  const runs = workflows.map(
    ({ handle, name, state, steps }) =>
      `${handle} ${state.outcome ?? state.status} · ${name} · ${steps.completed}/${steps.total} steps`,
  );
  return [...runs, ...children.map((child) => describeChild(child))].join("\n") || "No subagents.";
}

async function clear(session: ParentSession): Promise<string> {
  const reply = session.hasJournal ? await session.request({ type: "clear" }) : undefined;
  const count = reply?.type === "cleared" ? reply.count : 0;
  return `Cleared ${count} ${count === 1 ? "subagent" : "subagents"}.`;
}
