// Stops `edit` and `write` where they would get in the way of isolation. A shell is not stopped.

import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import { getAgentDir, type ToolCallEvent, type ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { Fence } from "../wire.ts";

/** `fence` is for a child in a worktree, and `run` is the id of any child that asks. */
export async function guardWrite(
  { input }: ToolCallEvent,
  cwd: string,
  fence: Fence | null = null,
  run?: string,
): Promise<ToolCallEventResult | undefined> {
  if (!("path" in input) || typeof input.path !== "string") return undefined;
  // As Pi's own tools read it.
  const path = resolve(cwd, input.path.replace(/^@/, "").replace(/^~(?=$|\/)/, homedir));
  const reason = (fence && beyond(fence, path)) ?? (await leased(path, run));
  return reason ? { block: true, reason } : undefined;
}

function beyond({ checkout, worktree }: Fence, path: string): string | undefined {
  if (!path.startsWith(checkout + sep) || path.startsWith(worktree + sep)) return undefined;
  return `That is the caller's checkout. Change ${join(worktree, relative(checkout, path))} instead.`;
}

async function leased(path: string, run?: string): Promise<string | undefined> {
  if (!hasLeases()) return undefined;
  const { inPiTerms, inspect } = await import("../client/inspect.ts");
  return inPiTerms(await inspect(["may-write", path, ...(run ? [run] : [])]));
}

function hasLeases(): boolean {
  try {
    return readdirSync(join(getAgentDir(), "subagents/leases")).length > 0;
  } catch {
    return false;
  }
}
