// Applying, discarding and undoing the work of a subagent's worktree.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { ParentSession } from "../session/session.ts";
import type { Disposal } from "../wire.ts";

/** Says what was done, and tells the model with its next turn. Throws if nothing was done. */
export async function dispose(pi: ExtensionAPI, session: ParentSession, name: string, how: Disposal): Promise<string> {
  if (!session.hasJournal)
    throw new Error("This session has no subagents. /subagents audit shows other sessions' work.");
  const env = Object.fromEntries(Object.entries(process.env).map(([key, value]) => [key, value ?? ""]));
  const reply = await session.request({ type: "dispose", name, how, env });
  if (reply.type !== "text") throw new Error(reply.type === "refused" ? reply.message : "The daemon gave no answer.");
  const content = `At the user's command: ${reply.text}`;
  pi.sendMessage({ customType: "subagent-workspace", content, display: false }, { deliverAs: "nextTurn" });
  return reply.text;
}

/** `text` follows the subcommand `verb`. */
export function disposeByCommand(
  pi: ExtensionAPI,
  session: ParentSession,
  verb: "apply" | "discard" | "undo",
  text: string,
) {
  const [name, option, ...rest] = text.toLowerCase().split(/\s+/).filter(Boolean);
  const withMarkers = verb === "apply" && /^(--)?markers$/.test(option ?? "");
  if (!name || rest.length > 0 || (option && !withMarkers)) {
    throw new Error(`Usage: /subagents ${verb} HANDLE${verb === "apply" ? " [markers]" : ""}`);
  }
  return dispose(pi, session, name, withMarkers ? "applyWithMarkers" : verb);
}
