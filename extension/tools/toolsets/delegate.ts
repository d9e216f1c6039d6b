// The `delegate` toolset: assignments under a profile, and controls that name a task's generation.

import { registerCommands } from "../../commands/delegate.ts";
import { isObject } from "../arguments.ts";
import { type Caller, call } from "../call.ts";
import { describeRoles } from "../description.ts";
import { count, flag, text, word } from "../schema.ts";
import type { Tool, ToolsetContext } from "../tool.ts";
import { type Fields, launchCommand } from "./bare.ts";
import { BRIEFING, bareTool, batch, type Result, said, tool, withLead } from "./shared.ts";

const ACTIONS = "message, wait, followup, resume, status or stop";
const LIMITS = { type: "object", properties: { requests: count, toolCalls: count, timeoutMs: count } };
const SCHEMA = text("JSON Schema of a structured result");
const FIELD_NAMES = {
  prompt: "assignment",
  agent: "profile",
  thinking: "effort",
  executionTimeoutMs: "limits.timeoutMs",
  message: "text",
};

export function tools(context: ToolsetContext): Tool[] {
  registerCommands(context);
  return [
    tool(context, {
      name: "delegate_task",
      description: `Give an assignment to a subagent, which sees none of this conversation. ${BRIEFING} Returns the results, unless background is set.`,
      snippet: "Delegate assignments to subagents that work in parallel",
      fields: {
        assignment: text("The brief"),
        taskFile: text("A file with the brief, instead of assignment"),
        profile: text(`${describeRoles(context.config.roles)}. Without one it can only read`),
        tasks: batch({ assignment: word, profile: word, cwd: word }),
        background: flag("Return at once. The results come to you when all have ended, so do not poll"),
        cwd: word,
        tools: { type: "array", items: word, description: "Narrows the profile's" },
        model: text("Exact provider/model-id. Default: yours"),
        effort: word,
        limits: LIMITS,
        resultSchema: SCHEMA,
      },
      fieldNames: FIELD_NAMES,
      run({ background, tasks, ...fields }, caller) {
        const items = Array.isArray(tasks) ? tasks.map(launchFields) : undefined;
        const args = { ...launchFields(fields), tasks: items, command: launchCommand(!background) };
        return call(caller, args, { defaults: "delegate" });
      },
    }),
    tool(context, {
      name: "delegate_coordinate",
      description: `Control a delegated task. A queued message is not yet a delivered one.
message: send text to a running task.
wait: for its result; without target, for any.
followup: a new assignment for an ended task, as its next generation, which knows only a summary of the last.
resume: continue a paused or ended task in its own conversation.
status, stop.`,
      fields: {
        action: text(ACTIONS),
        target: { type: "object", properties: { id: text("sa-N"), generation: count } },
        text: word,
        mode: text("message: steer (default), followUp or inbox"),
        timeoutMs: count,
        assignment: text("followup/resume"),
        limits: LIMITS,
        resultSchema: SCHEMA,
      },
      required: ["action"],
      fieldNames: FIELD_NAMES,
      run: coordinate,
    }),
    bareTool(
      context,
      "As delegate_task, by agent and task, but in the background unless async is false. agent worker implements a change. With action, controls the task id.",
      {
        async: { type: "boolean" },
        action: text("status, steer, stop or resume"),
        id: word,
        message: text("steer/resume"),
      },
    ),
  ];
}

function launchFields({ assignment, profile, effort, limits, ...rest }: Fields): Fields {
  const { timeoutMs, ...counts }: Fields = isObject(limits) ? { ...limits } : {};
  const renamed = { prompt: assignment, agent: profile, thinking: effort, executionTimeoutMs: timeoutMs };
  return { ...renamed, limits: isObject(limits) ? counts : limits, ...rest };
}

async function coordinate(args: Fields, caller: Caller): Promise<Result> {
  const { action, target, text, mode, timeoutMs, ...fields } = args;
  const { id: task, generation = "latest" }: Fields = isObject(target) ? { ...target } : {};
  const id = task === undefined ? undefined : `${task}@${generation}`;
  const needsTarget = () => said(`${action} needs target\nhint: give {"id": "sa-N", "generation": N}`, true);
  const goOn = (context: string) =>
    call(caller, { ...launchFields(fields), command: "spawn", resume: id, context }, { defaults: "delegate" });
  switch (action) {
    case "message":
      return id ? call(caller, { command: "steer", id, message: text, mode }) : needsTarget();
    case "wait":
      return call(caller, { command: "wait", id, timeoutMs });
    case "followup":
    case "revive":
      return id ? goOn("summary") : needsTarget();
    case "resume":
      return id ? goOn("auto") : needsTarget();
    case "status":
      return call(caller, { command: "status", id });
    case "stop":
      return id ? call(caller, { command: "stop", id }) : needsTarget();
    case "park": {
      const status = await call(caller, { command: "status", id });
      return status.isError ? status : withLead("Nothing to park: an ended task holds no memory.", status);
    }
    case "inbox":
      return said(
        caller.session.letters.length > 0 ? "Your messages follow." : "No messages. They come by themselves.",
      );
    default:
      return said(`unknown action ${JSON.stringify(action)}\nhint: use ${ACTIONS}`, true);
  }
}
