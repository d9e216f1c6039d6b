// The slash commands. What they do loads on first use, so that Pi starts no slower.

import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { inPiTerms, inspect } from "../client/inspect.ts";
import type { ParentSession } from "../session/session.ts";
import type { Ui } from "../ui/index.ts";
import { messageOf, plain } from "../ui/text.ts";
import type { Subcommands } from "./subcommands.ts";

const DRY_RUN = "dry-run";

export function registerCommands(pi: ExtensionAPI, session: ParentSession, ui: Ui): void {
  let loading: Promise<Subcommands> | undefined;
  const subcommands = () => {
    loading ??= import("./subcommands.ts").then((it) => it.subcommandsOf(pi, session, ui));
    return loading;
  };
  pi.registerCommand("subagents", {
    description: "See, talk to and audit subagents",
    getArgumentCompletions: async (typed) => (await subcommands()).complete(typed),
    handler: (args, ctx) => answer(ctx, async () => (await subcommands()).run(args, ctx)),
  });
  let started: ExtensionContext | undefined;
  pi.on("session_start", (_event, ctx) => {
    started = ctx;
  });
  pi.registerCommand("workflow", {
    description: "NAME [ARGS]: run a saved workflow",
    getArgumentCompletions: async (typed) =>
      started ? (await import("./workflow.ts")).completeName(typed, started) : null,
    handler: (args, ctx) =>
      answer(ctx, async () => (await import("./workflow.ts")).runWorkflow(pi, session, ctx, args)),
  });
  pi.registerCommand("subagents-cleanup", {
    description: "Remove old subagent journals and sessions",
    getArgumentCompletions: (prefix) =>
      DRY_RUN.startsWith(prefix) ? [{ value: DRY_RUN, label: DRY_RUN, description: "Only show what would go" }] : [],
    handler: (args, ctx) => answer(ctx, () => cleanUp(args)),
  });
}

/** Shows the user what a command returns or throws. */
export async function answer(ctx: ExtensionCommandContext, run: () => Promise<string>): Promise<void> {
  const show = (text: string, level: "info" | "error") => {
    if (text && ctx.hasUI) ctx.ui.notify(plain(text), level);
    else if (text) console.log(plain(text));
  };
  await run().then(
    (text) => show(text, "info"),
    (error: unknown) => show(messageOf(error), "error"),
  );
}

async function cleanUp(args: string): Promise<string> {
  const word = args
    .trim()
    .toLowerCase()
    .replace(/^--(?=.)/, "");
  if (word && word !== DRY_RUN) throw new Error(`Usage: /subagents-cleanup [${DRY_RUN}]. Nothing was removed.`);
  return inPiTerms(await inspect(word ? ["gc", "--dry-run"] : ["gc"]));
}
