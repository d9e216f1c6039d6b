// A scripted model on loopback, speaking OpenAI's chat completions. A script answers each request by hand:
//
//   (await model.next("scout")).call("read", { path: "a.txt" });
//   (await model.next("scout")).say("done");
//
// A conversation is named by the first [[tag]] in its user messages. An unanswered request keeps its agent busy.

import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { until } from "./wait.ts";

export const PARENT = "parent";
/** The input tokens of one child reply. The parent's replies are free, so its totals are its children's. */
export const CHILD_TOKENS = 1000;

export interface ChatMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content: string | { text?: string }[] | null;
}

export interface ChatBody {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string; description: string; parameters: Record<string, unknown> } }[];
  reasoning_effort?: string;
}

export type ToolCall = [name: string, args: object];

export function textOf({ content }: ChatMessage): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");
}

let callCount = 0;

export class ModelRequest {
  /** When it arrived, by `performance.now()`. */
  readonly at = performance.now();
  readonly raw: string;
  readonly body: ChatBody;
  readonly conversation: string;
  /** What the reply will bill. */
  inputTokens: number;
  readonly #response: ServerResponse;

  constructor(raw: string, response: ServerResponse) {
    this.raw = raw;
    this.body = JSON.parse(raw);
    this.conversation = /\[\[([\w-]+)\]\]/.exec(this.userTexts.join("\n"))?.[1] ?? "untagged";
    this.inputTokens = this.conversation === PARENT ? 0 : CHILD_TOKENS;
    this.#response = response;
  }

  /** False once it is answered, or the client has hung up. */
  get isOpen(): boolean {
    return !this.#response.writableEnded && !this.#response.destroyed;
  }

  get userTexts(): string[] {
    return this.body.messages.filter(({ role }) => role === "user").map(textOf);
  }

  get systemText(): string {
    const isSystem = ({ role }: ChatMessage) => role === "system" || role === "developer";
    return this.body.messages.filter(isSystem).map(textOf).join("\n");
  }

  get toolNames(): string[] {
    return (this.body.tools ?? []).map((tool) => tool.function.name).sort();
  }

  /** The texts that follow the last assistant message: tool results, notices and prompts. */
  get news(): string[] {
    const { messages } = this.body;
    const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    return fresh.filter(({ role }) => role === "user" || role === "tool").map(textOf);
  }

  say(content: string, finishReason = "stop"): void {
    this.stream({ content });
    this.finish(finishReason);
  }

  call(name: string, args: object): void {
    this.callAll([[name, args]]);
  }

  callAll(calls: ToolCall[]): void {
    const toolCalls = calls.map(([name, args], index) => {
      return {
        index,
        id: `call_${++callCount}`,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      };
    });
    this.stream({ tool_calls: toolCalls });
    this.finish("tool_calls");
  }

  /** Sends a piece of the arguments of the call at `index`. The first piece comes with the tool's name. */
  streamCall(index: number, piece: string, name?: string): void {
    const opening = name ? { id: `call_${++callCount}`, type: "function" } : {};
    this.stream({ tool_calls: [{ index, ...opening, function: { name, arguments: piece } }] });
  }

  /** Sends part of a reply, and leaves the request open. */
  stream(delta: object, fields: object = {}): void {
    this.#send({ choices: [{ index: 0, delta: { role: "assistant", ...delta } }], ...fields });
  }

  finish(reason: string, outputTokens = 0): void {
    const total = this.inputTokens + outputTokens;
    const usage = { prompt_tokens: this.inputTokens, completion_tokens: outputTokens, total_tokens: total };
    this.#send({ choices: [{ index: 0, delta: {}, finish_reason: reason }], usage });
    this.#response.end("data: [DONE]\n\n");
  }

  fail(status: number, message: string): void {
    this.#response.writeHead(status, { "content-type": "application/json" });
    this.#response.end(JSON.stringify({ error: { message } }));
  }

  hangUp(): void {
    this.#response.destroy();
  }

  #send(fields: object): void {
    if (!this.#response.headersSent) this.#response.writeHead(200, { "content-type": "text/event-stream" });
    const chunk = { id: "scripted", object: "chat.completion.chunk", model: this.body.model, ...fields };
    this.#response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }
}

export class Model {
  /** Every request so far, in order of arrival. */
  readonly requests: ModelRequest[] = [];
  /** Sees each request first. One that it answers never reaches `next`. */
  script: (request: ModelRequest) => void = () => {};
  readonly #unclaimed = new Set<ModelRequest>();
  readonly #server: Server;

  static async start(): Promise<Model> {
    const model = new Model();
    await once(model.#server.listen(0, "127.0.0.1"), "listening");
    return model;
  }

  private constructor() {
    this.#server = createServer(async (incoming, response) => {
      // A client can be killed halfway through its request.
      const raw = await text(incoming).catch(() => undefined);
      if (!raw || !incoming.url?.endsWith("/chat/completions")) return void response.writeHead(404).end();
      const request = new ModelRequest(raw, response);
      this.requests.push(request);
      this.#unclaimed.add(request);
      this.script(request);
    });
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  of(conversation: string): ModelRequest[] {
    return this.requests.filter((request) => request.conversation === conversation);
  }

  /** The conversation's next open request, if one has come. */
  take(conversation: string): ModelRequest | undefined {
    for (const request of this.#unclaimed) {
      const isWanted = request.isOpen && request.conversation === conversation;
      if (isWanted || !request.isOpen) this.#unclaimed.delete(request);
      if (isWanted) return request;
    }
    return undefined;
  }

  next(conversation: string): Promise<ModelRequest> {
    return until(`a model request from ${conversation}`, () => this.take(conversation));
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
