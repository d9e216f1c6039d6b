// Closes the session, and tells the user what that stops, what works on, and how to get back to it.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { shellCommand, shellWord } from "../client/shell.ts";
import { plain } from "../ui/text.ts";
import type { Departure, ParentSession } from "./session.ts";

const MAX_NAMED = 8;

export function registerQuitting(pi: ExtensionAPI, session: ParentSession): void {
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (reason === "reload") return session.handOver();
    const departure = await session.close();
    // After a switch, the next session mentions this one's work instead.
    const text = departure && reason === "quit" && plain(farewell(departure, ctx));
    if (!text) return;
    // A terminal UI has already given the screen back.
    if (ctx.mode === "rpc") ctx.ui.notify(text, "info");
    else console.error(text);
  });
}

function farewell({ stopped, working }: Departure, { sessionManager }: ExtensionContext): string {
  const file = sessionManager.getSessionFile();
  const lines: string[] = [];
  if (stopped.length > 0) {
    const how = file ? ` To carry on: pi --session ${shellWord(file)}, then /subagents continue` : "";
    lines.push(`Subagents stopped: ${named(stopped)}.${how}`);
  }
  if (working.length > 0) {
    lines.push(`Subagents still working: ${named(working)}. To see or stop them: ${shellCommand()} ps`);
    if (file) lines.push(`Their reports go to this session: pi --session ${shellWord(file)}`);
  }
  return lines.join("\n");
}

function named(handles: string[]): string {
  const more = handles.length - MAX_NAMED;
  return handles.slice(0, MAX_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
