// `subagent` without a command, as two other packages have it, turned into a native call.

import type { Toolset } from "../../wire.ts";

export type Fields = Record<string, unknown>;

/** Roles that only the package behind the `delegate` toolset has. */
const DELEGATE_ROLES = ["worker", "implementation", "review", "general"];

/**
 * A call with a command passes as it is. Any other gets `defaultsOf`, the toolset whose defaults hold:
 * `toolset`, or else the one that its words come from.
 */
export function fromBare({ defaultsOf: _, ...args }: Fields, waitsByDefault: boolean, toolset?: Toolset): Fields {
  const { action, id, message, wait, async: isAsync, ...launch } = args;
  const isBare = ["task", "tasks", "action"].some((name) => name in args) || ("agent" in args && !("prompt" in args));
  if ("command" in args) return args;
  if (!isBare) return withCommand(args);
  const items = Array.isArray(launch.tasks) ? launch.tasks : [];
  const isDelegates =
    action !== undefined ||
    isAsync !== undefined ||
    [launch, ...items].some((it) => DELEGATE_ROLES.includes(it?.agent));
  const defaultsOf = toolset ?? (isDelegates ? "delegate" : "roles");
  const command = launchCommand(wait ?? (isAsync === undefined ? waitsByDefault : String(isAsync) === "false"));
  if (action === undefined) {
    const tasks =
      items.length > 0 ? { tasks: items.map((it) => (typeof it === "object" ? withPrompt({ ...it }) : it)) } : {};
    return { ...withPrompt(launch), ...tasks, command, defaultsOf };
  }
  if (!["status", "steer", "stop", "resume"].includes(String(action))) {
    throw new Error(`unknown action ${JSON.stringify(action)}\nhint: use status, steer, stop or resume`);
  }
  if (action !== "status" && id === undefined) throw new Error(`${action} needs id\nhint: give the task's id, sa-N`);
  const target = id === undefined ? {} : { id: latest(id) };
  if (action !== "resume") return { command: action, ...target, ...(action === "steer" && { message }), defaultsOf };
  return { command, resume: target.id, prompt: message ?? "", context: "auto", defaultsOf };
}

/** Claude Code's form has a prompt and no command, and waits unless it says otherwise. */
function withCommand({ run_in_background: inBackground, ...args }: Fields): Fields {
  if ("script" in args || "scriptPath" in args) return { ...args, command: "workflow" };
  return "prompt" in args ? { ...args, command: launchCommand(String(inBackground) !== "true") } : args;
}

export function launchCommand(waits: unknown): "run" | "spawn" {
  return String(waits) === "true" ? "run" : "spawn";
}

/** One package numbers its runs. */
export function handleOf(id: unknown): string {
  return String(id).replace(/^\s*#?(\d+)\s*$/, "sa-$1");
}

/** The run that `id` has come to, after any follow-ups. */
export function latest(id: unknown): string {
  return `${handleOf(id)}@latest`;
}

function withPrompt({ task, ...rest }: Fields): Fields {
  return task === undefined ? rest : { ...rest, prompt: task };
}
