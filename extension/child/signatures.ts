// Claude signs its thinking together with the system prompt and the tools, and answers 400 when a signature comes back
// under other ones. A fork always has other ones, and a resumed child may.

import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";

/** Pi sends another model's replies without their thinking, in the way that each wire format requires. */
const ANOTHER_MODEL = "earlier-model";

interface History {
  /** The timestamps of the replies that were made before the system prompt or the tools last changed. */
  outdated: Set<number>;
  /** This is false for a fork of only the latest turns, which lacks the system prompt that they were made under. */
  hasFirstPrompt: boolean;
}

/** Changes only what is sent. The session file keeps the thinking. */
export function dropOutdatedThinking(pi: ExtensionAPI): void {
  let history: History | undefined;
  pi.on("context_with_system", ({ messages }, ctx) => {
    // The history is read only once, since providers insist on getting back the thinking of the task that is under way.
    history ??= readHistory(ctx.sessionManager.getBranch());
    const { outdated, hasFirstPrompt } = history;
    if (outdated.size === 0 || (hasFirstPrompt && appendsChanges(ctx.model))) return undefined;
    return {
      messages: messages.map((message) =>
        message.role === "assistant" && outdated.has(message.timestamp)
          ? { ...message, model: ANOTHER_MODEL }
          : message,
      ),
    };
  });
}

/** Pi records each change of the system prompt or the tools as a system message. */
function readHistory(branch: SessionEntry[]): History {
  const messages = branch.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const lastChange = messages.findLastIndex(({ role }) => role === "system");
  const replies = messages.slice(0, lastChange + 1).filter(({ role }) => role === "assistant");
  return {
    outdated: new Set(replies.map(({ timestamp }) => timestamp)),
    hasFirstPrompt: messages[0]?.role === "system",
  };
}

/**
 * Whether the model is told of changes after the history, in which case its signatures and its prompt cache stay valid.
 */
function appendsChanges(model: Model<Api> | undefined): boolean {
  const compat: Record<string, unknown> = { ...model?.compat };
  const appendsTools = compat.supportsMidConvoToolChanges || compat.supportsAdditionalTools;
  return Boolean(compat.supportsMidConvoSystemMessages && appendsTools);
}
