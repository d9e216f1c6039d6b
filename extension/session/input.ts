// What the user's keyboard does to running children: typing ends a wait, and Escape can halt them.

import type { ExtensionAPI, ExtensionContext, InputEvent, InputEventResult } from "@earendil-works/pi-coding-agent";
import { type Component, isKeyRelease, matchesKey } from "@earendil-works/pi-tui";
import { readConfig } from "../client/config.ts";
import type { ParentSession } from "./session.ts";

export function registerInput(pi: ExtensionAPI, session: ParentSession): void {
  let unseen = 0;
  let stopListening: (() => void) | undefined;

  pi.on("input", async (event, ctx) => {
    const routed = await route(session, event, ctx);
    // A follow-up asks to be read when the work is done, so it ends no wait.
    if (routed?.action !== "handled" && event.streamingBehavior === "steer") {
      unseen++;
      session.hasInput = () => unseen > 0 && ctx.hasPendingMessages();
      if (session.isConnected) session.tell({ type: "yield" });
    }
    return routed;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role === "user") unseen = Math.max(0, unseen - 1);
  });
  pi.on("agent_settled", () => {
    unseen = 0;
  });

  pi.on("session_start", (_event, ctx) => {
    if (ctx.mode === "tui") stopListening ??= ctx.ui.onTerminalInput((key) => void haltOnEscape(session, key, ctx));
  });
  pi.on("session_shutdown", () => stopListening?.());
}

async function route(
  session: ParentSession,
  event: InputEvent,
  ctx: ExtensionContext,
): Promise<InputEventResult | undefined> {
  const { text, source, streamingBehavior, images } = event;
  const isTyped = source !== "extension" && streamingBehavior === "steer" && !images?.length && !text.startsWith("/");
  if (!isTyped || !session.isConnected || readConfig(ctx).userInputRouting !== "mailbox") return undefined;
  if (text.startsWith("!")) return { action: "transform", text: text.slice(1) };
  // Whatever the mailbox does not take goes the usual way.
  const reply = await session.request({ type: "post", message: text }).catch(() => undefined);
  if (reply?.type !== "done") return undefined;
  ctx.ui.notify("Sent to the model's mailbox. The subagents keep running.", "info");
  return { action: "handled" };
}

function haltOnEscape(session: ParentSession, key: string, ctx: ExtensionContext): void {
  if (!session.isConnected || !matchesKey(key, "escape") || isKeyRelease(key)) return;
  try {
    if (readConfig(ctx).haltOnEscape && isAtPrompt(ctx)) session.tell({ type: "halt" });
  } catch {
    // The programs have gone since the daemon started, and a key press is no place to say so.
  }
}

/** In a dialog, a picker or a list of completions, Escape only closes that. */
function isAtPrompt(ctx: ExtensionContext): boolean {
  let focused: (Component & { getText?: unknown; isShowingAutocomplete?(): boolean }) | null | undefined;
  // Only a component's factory is given the terminal UI.
  ctx.ui.setWidget("subagents-focus", (tui) => {
    focused = (tui as { getFocusedComponent?(): Component | null }).getFocusedComponent?.();
    return { render: () => [], invalidate() {} };
  });
  ctx.ui.setWidget("subagents-focus", undefined);
  return focused === undefined || (focused?.getText !== undefined && !focused.isShowingAutocomplete?.());
}
