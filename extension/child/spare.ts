// A spare starts before its task is known. It waits, and it starts with every tool that it might be granted (its
// ceiling), which is narrowed to the allowlist once it has a task.

import { chmodSync } from "node:fs";
import { type ExtensionAPI, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { prewarm } from "./prewarm.ts";

/** Returns what the probe calls with the allowlist. `likelyModel` is `provider/model-id`. */
export function waitAsSpare(pi: ExtensionAPI, likelyModel: string): (tools: string[]) => void {
  const adoption = Promise.withResolvers<void>();
  let allowed: string[] | undefined;
  let isPrivate = false;
  const isAllowed = (tool: string) => allowed?.includes(tool) ?? true;

  let hasMoved = false;
  keepCataloguesLocal(() => !allowed && !hasMoved);
  // A spare that moves into a worktree goes on with a new instance of this extension.
  pi.on("session_shutdown", ({ reason }) => {
    hasMoved = reason === "resume";
  });

  pi.on("session_start", ({ reason }, ctx) => {
    if (reason !== "startup") return;
    const model = ctx.modelRegistry.getAvailable().find(({ provider, id }) => `${provider}/${id}` === likelyModel);
    // Prewarming only saves time, so a failure is ignored.
    prewarm(model).catch(() => {});
  });

  // Pi activates everything within the ceiling again whenever an extension registers a tool.
  function narrow(): void {
    const active = pi.getActiveTools();
    if (!active.every(isAllowed)) pi.setActiveTools(active.filter(isAllowed));
  }
  pi.on("turn_end", narrow);
  pi.on("before_agent_start", ({ systemPromptOptions: { toolSnippets, toolGuidelines } }) => {
    narrow();
    // A later handler can activate the tools again, and the system prompt would then describe them.
    for (const notes of [toolSnippets, toolGuidelines]) {
      for (const tool of Object.keys(notes ?? {})) if (!isAllowed(tool)) delete notes?.[tool];
    }
  });

  pi.on("context_with_system", async ({ messages }, ctx) => {
    // A run that another extension has begun must not reach a provider.
    if (!allowed) await Promise.race([adoption.promise, abortOf(ctx.signal)]);
    // Pi has just created the session file with the user's umask. Until now only its folder kept it private.
    const file = isPrivate ? undefined : ctx.sessionManager.getSessionFile();
    if (file) chmodSync(file, 0o600);
    isPrivate = true;
    const keep = <Tool extends { name: string }>(tools?: Tool[]) => tools?.filter(({ name }) => isAllowed(name));
    return {
      messages: messages.map((message) =>
        message.role === "system"
          ? { ...message, toolsAdded: keep(message.toolsAdded), toolsRemoved: keep(message.toolsRemoved) }
          : message,
      ),
    };
  });

  return (tools) => {
    allowed = tools;
    adoption.resolve();
  };
}

/**
 * A starting Pi refreshes its model catalogues over the network, for which it runs key commands and renews logins. The
 * parent has done that already, and a spare reads what the parent stored. `PI_OFFLINE` would do this too, but it lasts
 * for the life of the process, and makes Pi skip any package that needs installing, which may be a guard.
 */
function keepCataloguesLocal(isWaiting: () => boolean): void {
  const { refresh } = ModelRuntime.prototype;
  ModelRuntime.prototype.refresh = function (options) {
    return refresh.call(this, isWaiting() ? { ...options, allowNetwork: false } : options);
  };
}

function abortOf(signal: AbortSignal | undefined): Promise<unknown> {
  return new Promise((resolve) => (signal?.aborted ? resolve(undefined) : signal?.addEventListener("abort", resolve)));
}
