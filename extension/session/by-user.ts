// Calls of the `subagent` tool that no model makes: the user's, a shell's and other extensions'.

import type { ExtensionAPI, ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import { conversationOf } from "../tools/fork.ts";
import type { FieldNames, Reply, Request } from "../wire.ts";
import type { ParentSession } from "./session.ts";
import { hostOf } from "./workflows.ts";

export type Result = Extract<Reply, { type: "result" }>;

/** Makes the call with the authority that the model has. */
export async function callWithoutModel(
  pi: ExtensionAPI,
  session: ParentSession,
  ctx: ExtensionContext,
  args: object,
  fieldNames?: FieldNames,
): Promise<Reply> {
  const request: Request = { type: "call", args, host: hostOf(pi, session, ctx), fieldNames };
  const reply = await session.request(request);
  return reply.type === "sendConversation" ? session.request({ ...request, conversation: conversationOf(ctx) }) : reply;
}

/** Throws a refusal. */
export function resultOf(reply: Reply): Result {
  if (reply.type === "result") return reply;
  if (reply.type === "confirmTrust") throw new Error(`the user has not trusted ${reply.dir}`);
  throw new Error(reply.type === "refused" ? reply.message : `the subagent daemon answered with ${reply.type}`);
}

/**
 * Pi saves a session only once it has a message, and without a file its subagents' reports and cost would have no home.
 * Returns whether the session needed `firstMessage`.
 */
export function saveSession({ sessionManager }: ExtensionContext, firstMessage: string): boolean {
  const isSpoken = sessionManager
    .getEntries()
    .some((entry) => entry.type === "message" && ["user", "assistant"].includes(entry.message.role));
  if (isSpoken) return false;
  // `sendUserMessage` would start a turn of the model.
  (sessionManager as SessionManager).appendMessage({ role: "user", content: firstMessage, timestamp: Date.now() });
  return true;
}
