// The scripted model again, under a provider that only this extension knows.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";

export default function provider(pi: ExtensionAPI): void {
  const { baseUrl } = JSON.parse(readFileSync(join(getAgentDir(), "models.json"), "utf8")).providers.scripted;
  const cost = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  const limits = { contextWindow: 100_000, maxTokens: 1000 };
  pi.registerProvider("extra", {
    baseUrl,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: "lab/model:v1", name: "Extra", reasoning: false, input: ["text"], cost, ...limits }],
  });
}
