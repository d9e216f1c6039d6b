// What the scripted model must know of a provider's wire format.

import { createHash } from "node:crypto";

export interface ChatMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content: string | { text?: string }[] | null;
}

export interface ChatTool {
  function: { name: string; description: string; parameters: Record<string, unknown>; strict?: boolean | null };
}

/** A request in the shape of chat completions, into which every other format is read. */
export interface ChatBody {
  model: string;
  messages: ChatMessage[];
  tools?: ChatTool[];
  reasoning_effort?: string;
}

export type ToolCall = [name: string, args: object];

/** One whole reply: a text, or tool calls. */
export interface Answer {
  text?: string;
  calls: ToolCall[];
  /** Whether it begins with signed thinking. */
  thinks: boolean;
  inputTokens: number;
}

/** One request, read. */
export interface Exchange {
  body: ChatBody;
  /** Why the real provider would answer 400 to the thinking that came back, if it would. */
  objection: string | undefined;
  /** The server-sent events of a reply. */
  events(answer: Answer): object[];
}

export function textOf({ content }: Pick<ChatMessage, "content">): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");
}

let idCount = 0;

export function newId(prefix: string): string {
  return `${prefix}_${++idCount}`;
}

/** Claude's signature, which holds only under the system prompt and tools that it was made under. */
export function signature(system: string, tools: ChatTool[]): string {
  return createHash("sha256")
    .update(JSON.stringify([system, tools]))
    .digest("base64");
}

export const BAD_SIGNATURE = "Invalid signature in thinking block: the system prompt or the tools have changed";
