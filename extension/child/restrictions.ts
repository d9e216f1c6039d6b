// Holds a child to what its role restricts within a tool: which commands `bash` runs, and where files are changed.

import { lstatSync } from "node:fs";
import { relative, sep } from "node:path";
import type { ExtensionContext, ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { inspectSync } from "../client/inspect.ts";
import { guardWrite, targetOf, withoutLinks } from "../tools/write-guard.ts";
import type { ChildSetup, CommandVerdict } from "../wire.ts";

type Outcome = Promise<ToolCallEventResult | undefined>;

/** A file in one of these can make Git or Pi run a command later. */
const RUNS_CODE = [".git", ".pi"];

/** If the check itself fails, this throws, and Pi then blocks the call. */
export async function guardCommand({ input }: ToolCallEvent, ctx: ExtensionContext, setup: ChildSetup): Outcome {
  const command = "command" in input ? String(input.command) : "";
  const question = JSON.stringify({ command: command.toWellFormed(), rules: setup.commands });
  const { permission, reason }: CommandVerdict = JSON.parse(inspectSync(["may-run"], { input: question }));
  const isApproved =
    permission === "ask" && (await ctx.ui.confirm("Run this command?", command, { signal: ctx.signal }));
  return permission === "allow" || isApproved ? undefined : { block: true, reason };
}

export async function guardChange(event: ToolCallEvent, ctx: ExtensionContext, setup: ChildSetup): Outcome {
  const { memoryDir, writableDir, fence } = setup;
  const written = "path" in event.input ? String(event.input.path) : "";
  const path = (memoryDir || writableDir) && (await targetOf(event.toolName, written, ctx.cwd));
  // A role has one memory, whichever worktree it works in and whoever holds the checkout.
  if (path && memoryDir && partsBelow(memoryDir, path)) return undefined;
  if (path && writableDir) {
    const parts = partsBelow(writableDir, path);
    if (!parts || parts.some((part) => RUNS_CODE.includes(part.toLowerCase()))) {
      return { block: true, reason: `Your role may change only files in ${writableDir}, and none in .git or .pi.` };
    }
  }
  return guardWrite(event, ctx.cwd, fence, process.env.PI_SUBAGENT_RUN_ID);
}

/** The names that lead from `dir` to `path`, if it lies there. A link that is left in `path` may lead anywhere. */
function partsBelow(dir: string, path: string): string[] | undefined {
  const parts = relative(withoutLinks(dir), path).split(sep);
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return parts[0] === ".." || isLink ? undefined : parts;
}
