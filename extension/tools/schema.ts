// What the model is told. It is sent with every request, so each word costs, and none may vary.

import { FIELDS } from "./fields.ts";

export const DESCRIPTION = `Delegate a task to a subagent: a separate Pi with its own context, which returns only its report.
Worth it for broad searches, independent work in parallel, or a second opinion; not for a quick lookup or small edit. The subagent sees none of this conversation, so brief it fully: goal, paths, what is known, what it may change, checks to run, and the report you want. Give parallel writers separate files.
Commands:
run: start and wait for the report; past joinTimeoutMs it keeps running and you get its handle.
spawn: start and return a handle at once. You are told when it ends, so do not poll.
wait: collect reports once any of ids has ended (default: all running and unread).
status: look at id, or list all; collects nothing.
steer: send message to running id; it is read after the current turn.
stop: cancel id.
diff, apply, discard: id's changes that were not applied.
workflow: run a script of many subagents, for jobs past 16 tasks or with stages; it survives crashes. Read help first.
continue: carry on what a crash, quit or limit cut short.
help: the script guide, saved workflows and rare fields.`;

export const text = (description: string) => ({ type: "string", description });
export const flag = (description: string) => ({ type: "boolean", description });
export const count = { type: "integer" };
export const word = { type: "string" };

/** One flat object, which strict providers accept. Ranges are left to the daemon, whose errors say what to do. */
export function parameters(roles: string, hasMessaging: boolean) {
  const { mode, ...usual } = FIELDS;
  const properties = { ...usual, agent: text(roles), ...(hasMessaging && { mode }) };
  return { type: "object", required: ["command"], properties };
}
