// Stops `edit` and `write` where they would get in the way of isolation. A shell is not stopped.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import {
  createEditTool,
  createWriteTool,
  getAgentDir,
  type ToolCallEvent,
  type ToolCallEventResult,
} from "@earendil-works/pi-coding-agent";
import type { Fence } from "../wire.ts";

/** `fence` is for a child in a worktree, and `run` is the id of any child that asks. */
export async function guardWrite(
  { toolName, input }: ToolCallEvent,
  cwd: string,
  fence: Fence | null = null,
  run?: string,
): Promise<ToolCallEventResult | undefined> {
  if (!("path" in input) || typeof input.path !== "string" || !(fence || hasLeases())) return undefined;
  const path = await targetOf(toolName, input.path, cwd);
  const reason = path && ((fence && beyond(fence, path)) ?? (await leased(path, run)));
  return reason ? { block: true, reason } : undefined;
}

/**
 * The file that the tool would change. Pi's versions read `@`, `~`, `file://` and look-alike characters differently, so
 * Pi's own tool is run with file operations that only note the path.
 */
export async function targetOf(tool: string, path: string, cwd: string): Promise<string | undefined> {
  let target: string | undefined;
  const note = async (found: string): Promise<never> => {
    target = found;
    throw new Error("only the path was wanted");
  };
  const access = async (candidate: string) => void realpathSync(candidate);
  const tried =
    tool === "edit"
      ? createEditTool(cwd, { operations: { access, readFile: note, writeFile: note } }).execute("", {
          path,
          edits: [{ oldText: "a", newText: "b" }],
        })
      : createWriteTool(cwd, { operations: { mkdir: async () => {}, writeFile: note } }).execute("", {
          path,
          content: "",
        });
  // A path that Pi cannot resolve fails the real call in the same way.
  await tried.catch(() => {});
  return target && withoutLinks(target);
}

export function withoutLinks(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(withoutLinks(dirname(path)), basename(path));
}

function beyond({ checkout, worktree }: Fence, path: string): string | undefined {
  if (!path.startsWith(checkout + sep) || path.startsWith(worktree + sep)) return undefined;
  return `That is the caller's checkout. Change ${join(worktree, relative(checkout, path))} instead.`;
}

async function leased(path: string, run?: string): Promise<string | undefined> {
  if (!hasLeases()) return undefined;
  const { inspect } = await import("../client/inspect.ts");
  return inspect(["may-write", path, ...(run ? [run] : [])]);
}

function hasLeases(): boolean {
  try {
    return readdirSync(join(getAgentDir(), "subagents/leases")).length > 0;
  } catch {
    return false;
  }
}
