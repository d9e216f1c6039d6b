// Most of a Pi's first request is spent loading and compiling the provider's client and Node's HTTP. A spare gets that
// over with, against a server of its own and with a made-up model, so no provider or credential is involved.

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Api, Model, Tool } from "@earendil-works/pi-ai";
import * as ai from "@earendil-works/pi-ai/compat";

/** Only Pi's own clients are prewarmed, and only those that send everything through the `fetch` they are given. */
const CLIENTS = new Map([
  ["anthropic-messages", ai.anthropicMessagesApi],
  ["openai-completions", ai.openAICompletionsApi],
  ["openai-responses", ai.openAIResponsesApi],
]);
const STREAM = 'data: {"choices":[{"delta":{"content":"."},"finish_reason":"stop"}]}\n\n';
const RESPONSE = `HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n${STREAM}`;

export async function prewarm(likely: Model<Api> | undefined, tools: Tool[]): Promise<void> {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(RESPONSE)));
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // Pi would send even a loopback request to the user's proxy.
  const hasProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  const ask: typeof fetch = async (_url, init) => (hasProxy ? new Response(STREAM) : fetch(baseUrl, init));
  try {
    const client = likely && CLIENTS.get(likely.api)?.();
    if (!likely || !client) return void (await (await ask(baseUrl)).text());
    const { api, input, cost, contextWindow, maxTokens, reasoning } = likely;
    const name = "rehearsal";
    const model = { id: name, name, provider: name, baseUrl, api, input, cost, contextWindow, maxTokens, reasoning };
    const context = ai.normalizeContext({ tools, messages: [{ role: "user", content: ".", timestamp: 0 }] });
    await client.streamSimple(model, context, { apiKey: "none", fetch: ask, maxRetries: 0 }).result();
  } finally {
    server.close();
  }
}
