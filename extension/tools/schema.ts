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

export const text = (description: string) => ({ type: "string", description });
export const flag = (description: string) => ({ type: "boolean", description });
const millis = (description: string) => ({ type: "integer", description });
const names = (description: string) => ({ type: "array", items: { type: "string" }, description });
export const count = { type: "integer" };
export const word = { type: "string" };

const FIELDS = {
  command: { type: "string", enum: ["run", "spawn", "wait", "status", "steer", "stop"] },
  prompt: text("run/spawn: the brief"),
  taskFile: text("A file with the brief, instead of prompt"),
  tasks: {
    type: "array",
    description: "A parallel batch. Items take any launch field; top-level ones are their defaults",
    items: { type: "object", properties: { prompt: word, agent: word, model: word } },
  },
  tools: names("Exact allowlist from your tools. Default: the role's, else read-only ones. [] for none"),
  model: text("Exact provider/model-id. Default: yours"),
  thinking: text("off, minimal, low, medium, high, xhigh or max"),
  cwd: word,
  isolation: text("shared, worktree (own checkout, merged back when done) or auto"),
  resume: text("Handle or session file of an ended subagent, to continue it"),
  context: text("fork: start from this conversation. With resume: session (default), summary or auto"),
  resultSchema: text("JSON Schema of a structured result"),
  limits: { type: "object", properties: { requests: count, toolCalls: count, costUsd: { type: "number" } } },
  persist: flag("false: save no conversation"),
  trustProject: flag("Load the project's own Pi extensions and settings"),
  wake: flag("Start a turn when it ends, if you are idle"),
  detach: flag("Keep running if this Pi exits"),
  startupTimeoutMs: count,
  executionTimeoutMs: millis("Stop it after this long"),
  joinTimeoutMs: millis("run: default 60000"),
  id: text("status/steer/stop: a handle, sa-N"),
  ids: names("wait: handles"),
  all: flag("wait: until every one has ended"),
  timeoutMs: millis("wait: default 300000"),
  message: text("steer: the instruction"),
};
const MODE = text("steer: followUp is read once its task is done, inbox when it next waits for messages");

/** One flat object, which strict providers accept. Ranges are left to the daemon, whose errors say what to do. */
export function parameters(roles: string, hasMessaging: boolean) {
  const { command, prompt, ...rest } = FIELDS;
  const properties = { command, prompt, agent: text(roles), ...rest, ...(hasMessaging ? { mode: MODE } : {}) };
  return { type: "object", required: ["command"], properties };
}

export type Arguments = Partial<Record<keyof typeof FIELDS | "agent" | "mode", unknown>>;

/** Models fill optional fields with "" or null, which Pi's validation would reject or coerce. */
export function withoutBlanks(args: unknown): Arguments {
  const given = Object.entries(args ?? {}).map(([name, value]) => [name, tidied(name, value)]);
  return Object.fromEntries(given.filter(([, value]) => value !== "" && value !== null));
}

function tidied(name: string, value: unknown): unknown {
  const inner = (item: unknown) => (isObject(item) ? withoutBlanks(item) : item);
  // It is declared as text, since strict providers reject an object with free keys.
  if (name === "resultSchema" && isObject(value)) return Object.keys(value).length > 0 ? JSON.stringify(value) : null;
  if (name === "tasks" && Array.isArray(value)) return value.map(inner);
  return inner(value);
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
