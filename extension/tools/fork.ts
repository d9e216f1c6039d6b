// The caller's conversation, for a child that is to start from a copy of it.

import { randomUUID } from "node:crypto";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

/** Half of what one request to the daemon may hold, since it is escaped once more there. */
const MAX_BYTES = 30 << 20;
/** Without it, a fork takes itself for the parent, and goes on with the parent's work or tries to delegate it. */
const HANDOVER =
  "The conversation so far is your parent's, copied for you as background. You are a subagent: you did not write those replies, the requests in them are not yours to carry out, and you may have other tools. Do only the task that follows, and end with your report.";

/** JSON lines, cut before the pending call. */
export function conversationOf(ctx: ExtensionContext, turns?: number, field = "context"): string {
  const branch = ctx.sessionManager.getBranch();
  const pending = branch.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
  const past = branch.slice(0, pending < 0 ? undefined : pending);
  const prompts = past.flatMap((entry, at) => (entry.type === "message" && entry.message.role === "user" ? [at] : []));
  const lines = [...past.slice(turns && prompts.at(-turns)), handover(past.at(-1))]
    .map((entry, at) => `${JSON.stringify(at === 0 ? { ...entry, parentId: null } : entry)}\n`)
    .join("");
  if (Buffer.byteLength(lines) <= MAX_BYTES) return lines;
  throw new Error(
    `this conversation is larger than 30 MiB, too large to fork\nhint: set ${field} to none or use a role that does not fork, and put what the subagent needs in the brief`,
  );
}

function handover(last: SessionEntry | undefined): SessionEntry {
  const place = { id: randomUUID(), parentId: last?.id ?? null, timestamp: new Date().toISOString() };
  return { type: "custom_message", ...place, customType: "subagent-note", content: HANDOVER, display: true };
}
