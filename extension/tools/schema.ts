// What the model is told. It is sent with every request, so each word costs, and none may vary.

import { FIELDS } from "./fields.ts";

export const DESCRIPTION = `Delegate a task to a subagent: a separate Pi that returns only its report.
For broad searches, parallel work or a second opinion, not a quick lookup or small edit. It sees none of this conversation, so brief it fully: goal, paths, what it may change, checks, the report you want. Give parallel writers separate files. By default 8 run and 32 queue.
run: send prompt, wait for the report; past joinTimeoutMs (60000) you get a handle.
spawn: get a handle at once. You are told when it ends; do not poll.
wait: collect reports once any of ids (default: everyone) ends, or with all, each.
status: show id, or all.
steer: send message to running id.
stop: cancel id.
diff, apply, discard: id's unapplied changes.
workflow: run a script or saved name, with JSON args, of up to 1000 subagents. Read help first.
continue: go on after a crash, quit or limit.
help: script guide, more fields.`;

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
