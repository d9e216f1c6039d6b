// Pi rebuilds the whole conversation around every `turn_end` handler, which in a long session costs more than the turn's
// tool calls. We therefore have one such handler, and only for the turns in which it has something to do.

import type { BoundaryResult, ExtensionAPI, ExtensionContext, TurnEndEvent } from "@earendil-works/pi-coding-agent";

type Handler = (event: TurnEndEvent, ctx: ExtensionContext) => Promise<BoundaryResult | undefined>;

/** `handler` runs at the end of each turn that failed or was aborted, or after whose last message `hasWork` holds. */
export function onTurnEndIf(pi: ExtensionAPI, hasWork: () => boolean, handler: Handler): void {
  // An older Pi returns no way to unsubscribe, so there the handler stays.
  let unsubscribe: (() => void) | undefined;
  let isSubscribed = false;
  pi.on("message_end", ({ message }, ctx) => {
    const hasFailed = message.role === "assistant" && ["error", "aborted"].includes(message.stopReason);
    const isNeeded = hasFailed || ctx.signal?.aborted || hasWork();
    if (isNeeded && !isSubscribed) {
      unsubscribe = pi.on("turn_end", handler);
      isSubscribed = true;
    } else if (!isNeeded && unsubscribe) {
      unsubscribe();
      [unsubscribe, isSubscribed] = [undefined, false];
    }
  });
}
