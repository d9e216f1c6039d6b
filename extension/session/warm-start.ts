// Warm start: tells the daemon how many launches the model is writing, so that their Pis start meanwhile.

import { type AssistantMessage, type ToolCall, validateToolArguments } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeHost } from "./host.ts";
import { TOOL_NAME } from "./ledger.ts";
import type { ParentSession } from "./session.ts";

/** A call that arrives whole is made sooner than this, and a spare would gain it nothing. */
const HESITATION_MS = 25;
/** The tools that do nothing but launch, in the other toolsets. */
const LAUNCHERS = ["spawn_agent", "delegate_task"];

export function registerWarmStart(pi: ExtensionAPI, session: ParentSession): void {
  let [written, announced] = [0, 0];
  let timer: NodeJS.Timeout | undefined;

  function announce(ctx: ExtensionContext): void {
    timer = undefined;
    announced = written;
    try {
      session.tell({ type: "expectLaunches", count: written, host: describeHost(pi, ctx) });
      compileValidator(pi);
    } catch {
      // The launch itself will say what is wrong.
    }
  }

  function hush(): void {
    clearTimeout(timer);
    timer = undefined;
  }

  function forget(): void {
    hush();
    if (announced > 0) session.tell({ type: "expectNone" });
    [written, announced] = [0, 0];
  }

  pi.on("message_update", ({ message, assistantMessageEvent: { type } }, ctx) => {
    if (message.role !== "assistant" || !type.startsWith("toolcall_")) return;
    written = launchesIn(message);
    if (written > announced) timer ??= setTimeout(announce, HESITATION_MS, ctx);
  });
  pi.on("message_end", hush);
  pi.on("session_shutdown", hush);
  // A handler for `turn_end` would cost more, since Pi rebuilds the whole conversation after each one.
  pi.on("turn_start", forget);
  pi.on("agent_end", forget);
}

/** Pi compiles a tool's schema when it first checks a call, which would otherwise delay the first child. */
function compileValidator(pi: ExtensionAPI): void {
  const tool = pi.getAllTools().find(({ name }) => name === TOOL_NAME);
  if (tool) validateToolArguments(tool, { type: "toolCall", id: "", name: TOOL_NAME, arguments: { command: "run" } });
}

function launchesIn({ content }: AssistantMessage): number {
  return content.reduce((sum, block) => sum + (block.type === "toolCall" ? launchesOf(block) : 0), 0);
}

/** By the arguments so far, which Pi parses as they come. */
function launchesOf({ name, arguments: args }: ToolCall): number {
  const { command, tasks, prompt, task } = args ?? {};
  const isLaunch = command ? command === "run" || command === "spawn" : Boolean(prompt || task || tasks);
  if (!LAUNCHERS.includes(name) && !(name === TOOL_NAME && isLaunch)) return 0;
  return Array.isArray(tasks) ? Math.max(1, tasks.length) : 1;
}
