// What the model is told. It is sent with every request, so each word costs, and none may vary.

export const DESCRIPTION = `Delegate a task to a subagent: a separate Pi with its own context, which returns only its report.
Worth it for broad searches, independent work in parallel, or a second opinion; not for a quick lookup or small edit. The subagent sees none of this conversation, so brief it fully: goal, paths, what is known, what it may change, checks to run, and the report you want. Give parallel writers separate files.
Commands:
run: start and wait for the report; past joinTimeoutMs it keeps running and you get its handle.
spawn: start and return a handle at once. You are told when it ends, so do not poll.
wait: collect reports once any of ids has ended (default: all running and unread).
status: look at id, or list all; collects nothing.
steer: send message to running id; it is read after the current turn.
stop: cancel id.`;

const text = (description: string) => ({ type: "string", description });
const flag = (description: string) => ({ type: "boolean", description });
const millis = (description: string) => ({ type: "integer", description });
const names = (description: string) => ({ type: "array", items: { type: "string" }, description });

/** One flat object, which strict providers accept. Ranges are left to the daemon, whose errors say what to do. */
export const PARAMETERS = {
  type: "object",
  required: ["command"],
  properties: {
    command: { type: "string", enum: ["run", "spawn", "wait", "status", "steer", "stop"] },
    prompt: text("run/spawn: the brief"),
    tools: names(
      "Exact allowlist from your tools. Default: read-only ones; name bash, edit or write if needed. [] for none",
    ),
    model: text("Exact provider/model-id. Default: yours"),
    thinking: text("off, minimal, low, medium, high, xhigh or max"),
    cwd: text("Default: yours"),
    resume: text("Handle or session file of an ended subagent, to continue its conversation"),
    persist: flag("false: save no conversation, so no resume"),
    trustProject: flag("Load the project's own Pi extensions and settings"),
    wake: flag("Start a turn when it ends, if you are idle by then"),
    detach: flag("Keep running if this Pi exits"),
    startupTimeoutMs: millis("Default 30000"),
    executionTimeoutMs: millis("Stop it after this long. Default: never"),
    joinTimeoutMs: millis("run: default 60000"),
    id: text("status/steer/stop: a handle, sa-N"),
    ids: names("wait: handles"),
    all: flag("wait: until every one has ended"),
    timeoutMs: millis("wait: default 300000"),
    message: text("steer: the instruction"),
  },
};

export type Arguments = Partial<Record<keyof typeof PARAMETERS.properties, unknown>>;

/** Models fill optional fields with "" or null, which Pi's validation would reject or coerce. */
export function withoutBlanks(args: unknown): Arguments {
  return Object.fromEntries(Object.entries(args ?? {}).filter(([, value]) => value !== "" && value !== null));
}
