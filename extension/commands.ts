// `/subagents`.

import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { audit, repair } from "./audit.ts";
import { doctor } from "./doctor.ts";
import type { Link } from "./link.ts";
import { firstWord, Handoff, steer, tell } from "./talk.ts";
import { describeChild } from "./ui/rows.ts";
import { plain } from "./ui/text.ts";

interface Subcommand {
  description: string;
  /** Whether words may follow its name. */
  takesText?: boolean;
  run(ctx: ExtensionCommandContext, text: string): Promise<string>;
}

export function registerCommands(pi: ExtensionAPI, link: Link): void {
  const handoff = new Handoff(pi, link);
  const disposal = (verb: "apply" | "discard", description: string): [string, Subcommand] => [
    verb,
    {
      description,
      takesText: true,
      run: async (_ctx, text) => (await import("./kept.ts")).disposeByCommand(pi, link, verb, text),
    },
  ];
  const subcommands = new Map<string, Subcommand>([
    ["list", { description: "Retained subagents and unread reports", run: () => list(link) }],
    ["clear", { description: "Drop the finished ones that have been read", run: () => clear(link) }],
    [
      "tell",
      { description: "HANDLE MESSAGE: write to a subagent", takesText: true, run: (_ctx, text) => tell(link, text) },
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
    disposal("apply", "HANDLE [markers]: apply the work kept in its worktree"),
    disposal("discard", "HANDLE: delete the work kept in its worktree"),
    ["audit", { description: "Locks, processes and damage that crashes left behind", run: audit }],
    ["audit repair", { description: "End what dead runs left running, and release their locks", run: repair }],
    ["doctor", { description: "Versions, storage, and problems in settings and role files", run: doctor }],
  ]);
  pi.registerCommand("subagents", {
    description: "See, talk to and audit subagents",
    getArgumentCompletions: (prefix) =>
      [...subcommands]
        .filter(([name]) => name.startsWith(prefix))
        .map(([name, { description }]) => ({ value: name, label: name, description })),
    async handler(args, ctx) {
      const [word, text] = firstWord(args);
      const first = subcommands.get(word.toLowerCase());
      const subcommand = first?.takesText
        ? first
        : subcommands.get(args.trim().toLowerCase().split(/\s+/).join(" ") || "list");
      try {
        if (!subcommand) throw new Error(`Usage: /subagents [${[...subcommands.keys()].join(" | ")}]`);
        show(ctx, await subcommand.run(ctx, text), "info");
      } catch (error) {
        show(ctx, error instanceof Error ? error.message : String(error), "error");
      }
    },
  });
}

export function show(ctx: ExtensionCommandContext, text: string, level: "info" | "error"): void {
  if (ctx.hasUI) ctx.ui.notify(plain(text), level);
  else console.log(plain(text));
}

async function list(link: Link): Promise<string> {
  const reply = link.hasJournal ? await link.request({ type: "snapshot" }) : undefined;
  const children = reply?.type === "snapshot" ? reply.snapshot.children : [];
  return children.map((child) => describeChild(child)).join("\n") || "No subagents.";
}

async function clear(link: Link): Promise<string> {
  const reply = link.hasJournal ? await link.request({ type: "clear" }) : undefined;
  const count = reply?.type === "cleared" ? reply.count : 0;
  return `Cleared ${count} ${count === 1 ? "subagent" : "subagents"}.`;
}
