// The caller's conversation, for a child that is to start from a copy of it.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** Half of what one request to the daemon may hold, since it is escaped once more there. */
const MAX_BYTES = 30 << 20;

/** JSON lines, cut before the pending call; `undefined` unless a task asks for a fork. */
export function conversationFor(
  args: { context?: unknown; tasks?: unknown },
  ctx: ExtensionContext,
  turns?: number,
): string | undefined {
  const tasks: { context?: unknown }[] = [args, ...(Array.isArray(args.tasks) ? args.tasks : [])];
  if (!tasks.some((task) => String(task?.context).trim().toLowerCase() === "fork")) return undefined;
  const branch = ctx.sessionManager.getBranch();
  const pending = branch.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
  const past = branch.slice(0, pending < 0 ? undefined : pending);
  const prompts = past.flatMap((entry, at) => (entry.type === "message" && entry.message.role === "user" ? [at] : []));
  const lines = past
    .slice(turns && prompts.at(-turns))
    .map((entry, at) => `${JSON.stringify(at === 0 ? { ...entry, parentId: null } : entry)}\n`)
    .join("");
  if (Buffer.byteLength(lines) <= MAX_BYTES) return lines;
  throw new Error(
    "this conversation is larger than 30 MiB, too large to fork\nhint: put what the subagent needs in the prompt",
  );
}
