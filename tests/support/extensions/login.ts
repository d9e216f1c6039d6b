// A provider with a login, whose refresh token works once. In a child it notes what would reach the provider.

import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function login(pi: ExtensionAPI): void {
  const isChild = Boolean(process.env.PI_SUBAGENT_RUN_ID);
  // The parent has started offline by now, so only its children are online.
  if (!isChild && existsSync("online")) delete process.env.PI_OFFLINE;
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const models = [{ id: "m", name: "m", reasoning: false, input: [], cost, contextWindow: 99_000, maxTokens: 99 }];
  pi.registerProvider("plan", {
    baseUrl: JSON.parse(readFileSync("../agent/models.json", "utf8")).providers.scripted.baseUrl,
    api: "openai-completions",
    models,
    async refreshModels({ allowNetwork }) {
      if (allowNetwork) appendFileSync("contacts", "catalogue\n");
      return models;
    },
    oauth: {
      name: "plan",
      login: () => Promise.reject(new Error("nobody logs in here")),
      getApiKey: ({ access }) => access,
      async refreshToken({ refresh }) {
        appendFileSync("contacts", "token\n");
        // A slow provider.
        await sleep(existsSync("refresh-ms") ? Number(readFileSync("refresh-ms", "utf8")) : 0);
        return { refresh: `${refresh}+`, access: "new", expires: Date.now() + 3_600_000 };
      },
    },
  });
  pi.on("session_start", async () => {
    while (isChild && existsSync("hold-start")) await sleep(20);
  });
}
