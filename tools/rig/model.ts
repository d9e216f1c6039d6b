// A scripted model on loopback, which speaks each provider's wire format. A script answers each request by hand:
//
//   (await model.next("scout")).call("read", { path: "a.txt" });
//   (await model.next("scout")).say("done");
//
// A conversation is named by the first [[tag]] in its user messages. An unanswered request keeps its agent busy.

import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { zstdDecompressSync } from "node:zlib";
import { anthropic } from "./formats/anthropic.ts";
import { chat, deltaChunk, lastChunk } from "./formats/chat.ts";
import { type ChatBody, type ChatMessage, type Exchange, newId, type ToolCall, textOf } from "./formats/format.ts";
import { gemini } from "./formats/gemini.ts";
import { responses } from "./formats/responses.ts";
import { until } from "./wait.ts";

export const PARENT = "parent";
/** The input tokens of one child reply. The parent's replies are free, so its totals are its children's. */
export const CHILD_TOKENS = 1000;

export { type ChatBody, type ChatMessage, type ToolCall, textOf };

/** Each format, by a part of the path that it is asked at. */
const FORMATS: [path: string, read: (raw: string, path: string) => Exchange][] = [
  ["/chat/completions", chat],
  ["/messages", anthropic],
  ["/responses", responses],
  [":streamGenerateContent", gemini],
];

export class ModelRequest {
  /** When it arrived, by `performance.now()`. */
  readonly at = performance.now();
  readonly raw: string;
  /** In the shape of chat completions, whichever format `raw` is in. */
  readonly body: ChatBody;
  readonly conversation: string;
  readonly authorization: string | undefined;
  /** What the reply will bill. */
  inputTokens: number;
  /** Whether the reply begins with signed thinking. */
  thinks = false;
  readonly #exchange: Exchange;
  readonly #response: ServerResponse;

  constructor(raw: string, exchange: Exchange, response: ServerResponse) {
    this.raw = raw;
    this.authorization = response.req.headers.authorization;
    this.body = exchange.body;
    this.#exchange = exchange;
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

  say(text: string): void {
    this.#answer(text, []);
  }

  call(name: string, args: object): void {
    this.callAll([[name, args]]);
  }

  callAll(calls: ToolCall[]): void {
    this.#answer(undefined, calls);
  }

  /** Sends a piece of the arguments of the call at `index`. The first piece comes with the tool's name. */
  streamCall(index: number, piece: string, name?: string): void {
    const opening = name ? { id: newId("call"), type: "function" } : {};
    this.stream({ tool_calls: [{ index, ...opening, function: { name, arguments: piece } }] });
  }

  /** Sends part of a reply, and leaves the request open. Only chat completions can be sent in parts. */
  stream(delta: object, fields: object = {}): void {
    this.#send({ ...deltaChunk(this.body, delta), ...fields });
  }

  finish(reason: string, outputTokens = 0): void {
    this.#send(lastChunk(this.body, reason, this.inputTokens, outputTokens));
    this.#response.end("data: [DONE]\n\n");
  }

  /** `fields` are added to the error. */
  fail(status: number, message: string, headers: Record<string, string> = {}, fields: object = {}): void {
    this.#response.writeHead(status, { "content-type": "application/json", ...headers });
    this.#response.end(JSON.stringify({ error: { message, ...fields } }));
  }

  hangUp(): void {
    this.#response.destroy();
  }

  #answer(text: string | undefined, calls: ToolCall[]): void {
    const events = this.#exchange.events({ text, calls, thinks: this.thinks, inputTokens: this.inputTokens });
    for (const event of events) this.#send(event);
    this.#response.end("choices" in (events[0] ?? {}) ? "data: [DONE]\n\n" : "");
  }

  #send(event: object): void {
    if (!this.#response.headersSent) this.#response.writeHead(200, { "content-type": "text/event-stream" });
    this.#response.write(`${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
}

async function bodyOf(incoming: IncomingMessage): Promise<string> {
  const bytes = await buffer(incoming);
  return (incoming.headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes).toString();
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
      const raw = await bodyOf(incoming).catch(() => undefined);
      const { url = "" } = incoming;
      const read = FORMATS.find(([path]) => url.includes(path))?.[1];
      if (!raw || !read) return void response.writeHead(404).end();
      const exchange = read(raw, url);
      const request = new ModelRequest(raw, exchange, response);
      this.requests.push(request);
      if (exchange.objection) return request.fail(400, exchange.objection);
      this.#unclaimed.add(request);
      this.script(request);
    });
    // Codex tries a WebSocket first, and falls back on server-sent events.
    this.#server.on("upgrade", (_incoming, socket) => socket.on("error", () => {}).end("HTTP/1.1 426 No\r\n\r\n"));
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
