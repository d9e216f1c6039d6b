// This extension runs in every child. It enforces the tool allowlist, and answers the probe, which is the command that
// the daemon runs before it sends the task.

import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { exitAtOnceWhenDismissed } from "../session/exit.ts";
import { disableStrictTools } from "../tools/strict.ts";
import type { ChildSetup } from "../wire.ts";
import { brief } from "./briefing.ts";
import { ChildChannel } from "./channel.ts";
import { registerCheckpoints } from "./checkpoints.ts";
import { exitIfSettingsWereMissed } from "./settings.ts";
import { dropOutdatedThinking } from "./signatures.ts";
import { logSpawnedProcesses } from "./spawn-log.ts";
import { moveInto } from "./worktree.ts";

const PROBE = "pi-subagents-probe";

export default async function child(pi: ExtensionAPI): Promise<void> {
  logSpawnedProcesses();
  const likelyModel = process.env.PI_SUBAGENT_SPARE;
  const adopt = likelyModel === undefined ? undefined : (await import("./spare.ts")).waitAsSpare(pi, likelyModel);
  let setup: ChildSetup | undefined;
  const channel = new ChildChannel(pi);

  let restoreDialogs: (() => void) | undefined;
  pi.on("session_start", (_event, ctx) => {
    exitIfSettingsWereMissed(pi, ctx);
    restoreDialogs ??= cancelDialogs(ctx.ui);
  });

  // Nested calls pass through here too, and can reach tools that are not active.
  pi.on("tool_call", ({ toolName }) =>
    setup?.tools.includes(toolName)
      ? undefined
      : { block: true, reason: `${toolName} is not among this subagent's tools.` },
  );
  pi.on("tool_call", async (event, ctx) => {
    const isWrite = event.toolName === "edit" || event.toolName === "write";
    if (setup && isWrite && (setup.fence || setup.writableDir || setup.spawn.length > 0)) {
      return (await import("./restrictions.ts")).guardChange(event, ctx, setup);
    }
    if (setup?.commands.length && event.toolName === "bash") {
      return (await import("./restrictions.ts")).guardCommand(event, ctx, setup);
    }
    return undefined;
  });
  pi.on("before_agent_start", (event) => setup && brief(event, setup));
  registerCheckpoints(pi, channel, () => setup);
  disableStrictTools(pi, () => ownTools(pi));
  dropOutdatedThinking(pi);
  exitAtOnceWhenDismissed(pi);
  const endEarlyShutdown = shutDownInOrderWhileStarting(pi);

  pi.registerCommand(PROBE, {
    description: "Used by the parent to verify this subagent",
    async handler(args, ctx) {
      if (setup) return;
      restoreDialogs?.();
      endEarlyShutdown();
      setup = JSON.parse(args) as ChildSetup;
      // The child's commands must see the same environment whether or not it was a spare. Until now the variable was
      // needed, since Pi loads this extension again when a spare moves.
      delete process.env.PI_SUBAGENT_SPARE;
      if (setup.movedEnv) moveInto(ctx.cwd, setup.movedEnv);
      const { tools, defaultThinking, resultSchema, spawn, messaging } = setup;
      if (resultSchema || spawn.length > 0 || messaging) (await import("./tools.ts")).registerTools(pi, channel, setup);
      if (setup.gated) (await import("./gate.ts")).registerGate(pi, channel);
      await registration(pi, tools);
      if (defaultThinking && ctx.model) {
        const settings = pi.getSettings();
        const own = settings.modelThinkingLevels?.[`${ctx.model.provider}/${ctx.model.id}`];
        pi.setThinkingLevel(own ?? settings.defaultThinkingLevel ?? "medium");
      }
      adopt?.(tools);
      // Tools that stay active keep their order. Clearing them first gives a warm and a cold child the same order.
      pi.setActiveTools([]);
      pi.setActiveTools(tools);
      pi.appendEntry(PROBE, { active: pi.getActiveTools() });
    },
  });
}

/**
 * Pi reads no input until every `session_start` handler has returned, so one that awaits a dialog would never
 * start. The dialog still goes out, for the report to mention. All extensions share `ui`, and this one loads first.
 */
function cancelDialogs(ui: ExtensionUIContext): () => void {
  const { confirm, select, input, editor } = ui;
  const cancelled =
    <Args extends unknown[], Answer>(ask: (...args: Args) => Promise<unknown>, answer: Answer) =>
    async (...args: Args) => {
      ask(...args).catch(() => {});
      return answer;
    };
  ui.confirm = cancelled(confirm, false);
  ui.select = cancelled(select, undefined);
  ui.input = cancelled(input, undefined);
  ui.editor = cancelled(editor, undefined);
  return () => void Object.assign(ui, { confirm, select, input, editor });
}

/**
 * Pi may already be refreshing a login before it handles SIGTERM, and dying then would lose the new token. Returns
 * what leaves the signal to Pi again.
 */
function shutDownInOrderWhileStarting(pi: ExtensionAPI): () => void {
  let shutDown = () => {};
  pi.on("session_start", (_event, ctx) => {
    process.off("SIGTERM", shutDown);
    shutDown = () => ctx.shutdown();
    process.on("SIGTERM", shutDown);
  });
  const leaveToPi = () => void process.off("SIGTERM", shutDown);
  pi.on("session_shutdown", ({ reason }) => void (reason === "resume" && leaveToPi()));
  return leaveToPi;
}

/** Returns the names of the tools that this extension has registered. */
function ownTools(pi: ExtensionAPI): string[] {
  const own = pi.getCommands().find(({ name }) => name === PROBE)?.sourceInfo.path;
  return pi.getAllTools().flatMap(({ name, sourceInfo }) => (sourceInfo.path === own ? [name] : []));
}

/** Waits for tools that register late. The daemon's startup deadline is the only limit. */
async function registration(pi: ExtensionAPI, tools: string[]): Promise<void> {
  let reported = 0;
  for (;;) {
    const registered = new Set(pi.getAllTools().map((tool) => tool.name));
    const missing = tools.filter((tool) => !registered.has(tool));
    if (missing.length === 0) return;
    if (missing.length !== reported) pi.appendEntry(PROBE, { missing });
    reported = missing.length;
    await sleep(20);
  }
}
