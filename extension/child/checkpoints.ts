// Asks the daemon before the child spends anything more, and does as it is directed.

import { setTimeout as sleep } from "node:timers/promises";
import { type AssistantMessage, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { BoundaryResult, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Checkpoint, ChildSetup, Directions } from "../wire.ts";
import type { ChildChannel } from "./channel.ts";
import { type UsageLimit, watchUsageLimits } from "./usage-limit.ts";

const NOTE = "subagent-note";
const BACKOFF = "pi-subagents-backoff";

type Thinking = Parameters<ExtensionAPI["setThinkingLevel"]>[0];
type Entries = NonNullable<BoundaryResult["entries"]>;

export function registerCheckpoints(
  pi: ExtensionAPI,
  channel: ChildChannel,
  setup: () => ChildSetup | undefined,
): void {
  // The first request needs no checkpoint, since the daemon checked the limits before it sent the task.
  let isCleared = true;
  let lastAnswer: AssistantMessage | undefined;
  const usageLimitOf = watchUsageLimits(pi);

  /** Returns the daemon's directions, or `undefined` if the child has been ended. */
  async function pass(ctx: ExtensionContext, at: Checkpoint | UsageLimit): Promise<Directions | undefined> {
    const reply = await channel.ask(
      ctx,
      typeof at === "string" ? { type: "checkpoint", at } : { type: "usageLimit", ...at },
    );
    if (reply.type === "proceed") return reply.directions;
    ctx.abort();
    return undefined;
  }

  async function switchModel(ctx: ExtensionContext, { model, thinking }: Directions): Promise<boolean> {
    if (model === null) return true;
    const target = ctx.modelRegistry.getAvailable().find(({ provider, id }) => `${provider}/${id}` === model);
    if (!target || !(await pi.setModel(target).catch(() => false))) {
      await pass(ctx, "switchFailed");
      return false;
    }
    if (thinking !== null) pi.setThinkingLevel(thinking as Thinking);
    return true;
  }

  async function beforeFinishing(ctx: ExtensionContext): Promise<Directions | undefined> {
    if (setup()?.spawn.length) {
      // A lead's children end with it, so it waits for them before it settles.
      await channel.ask(ctx, { type: "drain" });
      const directions = await pass(ctx, "beforeSettling");
      if (directions?.notes.length !== 0) return directions;
    }
    const reply = setup()?.hasCheck ? await channel.ask(ctx, { type: "check" }) : undefined;
    return reply?.type === "proceed" ? reply.directions : undefined;
  }

  pi.on("turn_start", async (_event, ctx) => {
    if (setup() && !isCleared) await pass(ctx, "beforeRequest");
    isCleared = !setup();
  });

  pi.on("tool_call", async (event, ctx) => {
    if (!setup()?.countsTools || event.parentToolCallId || (await pass(ctx, "beforeTools"))) return undefined;
    return { block: true, reason: "This subagent was stopped before the call could run." };
  });

  pi.on("turn_end", async (event, ctx) => {
    if (event.message.role === "assistant") lastAnswer = event.message;
    if (!setup() || event.toolResults.length === 0 || ctx.signal?.aborted) return undefined;
    const directions = await pass(ctx, "afterTools");
    if (!directions) return undefined;
    isCleared = true;
    await switchModel(ctx, directions);
    return directions.notes.length > 0 ? { entries: withNotes(event.entries, directions) } : undefined;
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    let directions: Directions | undefined;
    if (setup() && event.outcome === "error" && lastAnswer) {
      const limit = usageLimitOf(lastAnswer.errorMessage);
      directions = await pass(
        ctx,
        limit ?? (isRetryableAssistantError(lastAnswer) ? "transientFailure" : "lastingFailure"),
      );
      // A fallback model that cannot be selected gives way to the next.
      while (directions && !(await switchModel(ctx, directions)))
        directions = await pass(ctx, limit ?? "lastingFailure");
    } else if (event.outcome === "completed" && !ctx.hasPendingMessages()) {
      directions = await beforeFinishing(ctx);
    }
    if (!directions?.notes.length) return undefined;
    if (directions.pauseMs > 0) ctx.ui.setStatus(BACKOFF, undefined);
    await sleep(directions.pauseMs);
    return { entries: withNotes(event.entries, directions), continue: true };
  });
}

function withNotes(entries: Entries, { notes }: Directions): Entries {
  return [...entries, { type: "custom_message", customType: NOTE, content: notes.join("\n"), display: true }];
}
