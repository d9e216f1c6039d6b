// Most of a Pi's first request is spent loading and compiling code: Pi's own loop, the provider's client and Node's HTTP.
// A spare gets that over with in a session that is thrown away. It has a server of its own and a made-up model, so no
// provider, stored credential or other extension is involved.

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { type Api, InMemoryCredentialStore, type Model } from "@earendil-works/pi-ai";
import * as ai from "@earendil-works/pi-ai/compat";
import {
  createAgentSession,
  createExtensionRuntime,
  ModelRuntime,
  type ResourceLoader,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";

/** Only Pi's own clients are prewarmed, and only those that send everything through the `fetch` they are given. */
const CLIENTS = new Map([
  ["anthropic-messages", ai.anthropicMessagesApi],
  ["openai-completions", ai.openAICompletionsApi],
  ["openai-responses", ai.openAIResponsesApi],
]);
const NAME = "rehearsal";
const STREAM = 'data: {"choices":[{"delta":{"content":"."},"finish_reason":"stop"}]}\n\n';
const RESPONSE = `HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n${STREAM}`;

export async function prewarm(likely: Model<Api> | undefined): Promise<void> {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(RESPONSE)));
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // Pi would send even a loopback request to the user's proxy.
  const hasProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  const ask: typeof fetch = async (_url, init) => (hasProxy ? new Response(STREAM) : fetch(baseUrl, init));
  try {
    const client = likely && CLIENTS.get(likely.api)?.();
    if (!likely || !client) return void (await (await ask(baseUrl)).text());
    const credentials = new InMemoryCredentialStore();
    const modelRuntime = await ModelRuntime.create({ credentials, modelsPath: null, refreshOnCreate: false });
    const { api, input, cost, contextWindow, maxTokens, reasoning } = likely;
    modelRuntime.registerProvider(NAME, {
      api,
      baseUrl,
      apiKey: "none",
      models: [{ id: NAME, name: NAME, input, cost, contextWindow, maxTokens, reasoning }],
      streamSimple: (model, context, options) =>
        client.streamSimple(model, context, { ...options, fetch: ask, maxRetries: 0 }),
    });
    await runOneTurn(modelRuntime);
  } finally {
    server.close();
    collectGarbage();
  }
}

/** Starting leaves the heap so close to its limit that the task's first request would set off a full collection. */
function collectGarbage(): void {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc()");
  setFlagsFromString("--no-expose-gc");
}

async function runOneTurn(modelRuntime: ModelRuntime): Promise<void> {
  const model = modelRuntime.getModel(NAME, NAME);
  if (!model) return;
  const { session } = await createAgentSession({
    model,
    modelRuntime,
    resourceLoader: noResources(),
    sessionManager: SessionManager.inMemory(),
    settingsManager: SettingsManager.inMemory({ compaction: { enabled: false }, retry: { enabled: false } }),
  });
  await session.prompt(".").finally(() => session.dispose());
}

function noResources(): ResourceLoader {
  const extensions = { extensions: [], errors: [], runtime: createExtensionRuntime() };
  return {
    getExtensions: () => extensions,
    getSkills: () => ({ skills: [], diagnostics: [] }),
    getPrompts: () => ({ prompts: [], diagnostics: [] }),
    getThemes: () => ({ themes: [], diagnostics: [] }),
    getAgentsFiles: () => ({ agentsFiles: [] }),
    getSystemPrompt: () => undefined,
    getSystemPromptSource: () => undefined,
    getAppendSystemPrompt: () => [],
    getAppendSystemPromptSources: () => [],
    extendResources: () => {},
    reload: async () => {},
  };
}
