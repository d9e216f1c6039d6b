// The tools that a child has by its setup. The daemon checks every call, whatever is registered here.

import type { AgentToolResult, ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TUnsafe } from "typebox";
import { outlastingCompaction } from "../session/compaction.ts";
import { collectedBy, TOOL_NAME } from "../session/ledger.ts";
import { prepareCall, restore, setAside } from "../tools/arguments.ts";
import { describeRoles, hasUnlistedRoles } from "../tools/description.ts";
import { findRolesTool } from "../tools/find-roles.ts";
import { conversationOf } from "../tools/fork.ts";
import { DESCRIPTION, parameters } from "../tools/schema.ts";
import type { Fields } from "../tools/toolsets/bare.ts";
import type { ChildSetup, Details, Reply } from "../wire.ts";
import type { ChildChannel } from "./channel.ts";

export type ChildTool = ToolDefinition<TUnsafe<Fields>, Details | undefined>;

/** A lead cannot use these fields, since its children end with it and never wake it. */
const SESSION_ONLY = ["wake", "detach", "trustProject"];

export function registerTools(pi: ExtensionAPI, channel: ChildChannel, setup: ChildSetup): void {
  if (setup.resultSchema) pi.registerTool(submitResult(channel, setup.resultSchema));
  if (setup.spawn.length > 0) pi.registerTool(subagent(channel, setup));
  if (hasUnlistedRoles(setup.spawn)) pi.registerTool(findRolesTool(() => setup.spawn));
  if (setup.messaging) pi.registerTool(message(channel));
}

function submitResult(channel: ChildChannel, schema: Fields): ChildTool {
  return {
    name: "submit_result",
    label: "Submit result",
    description: `Hand in the task's result. The task fails without it. value must fit this JSON Schema: ${JSON.stringify(schema)}`,
    promptSnippet: "Hand in the task's result; required before you finish",
    // The schema goes in the description, because providers differ in what they accept in a parameter, and Pi would
    // coerce values.
    parameters: object({ value: { description: "The result", ...kindOf(schema) } }, ["value"]),
    exposure: "model-only",
    async execute(_id, { value }, signal, _onUpdate, ctx) {
      const reply = await channel.ask(ctx, { type: "submitResult", value }, signal);
      return result(reply.type === "done" ? { type: "text", text: "Accepted. End with a short summary." } : reply);
    },
  };
}

/** Without a type, models tend to send an object as a string of JSON. */
function kindOf({ type }: Fields): Fields {
  return type === "object" ? { type, additionalProperties: true } : type === "array" ? { type, items: {} } : {};
}

function subagent(channel: ChildChannel, setup: ChildSetup): ChildTool {
  const { properties, required } = parameters(describeRoles(setup.spawn), true);
  return {
    name: TOOL_NAME,
    label: "Subagent",
    description: `${DESCRIPTION}\nA launch needs agent. Your subagents end when you do.`,
    parameters: object(
      Object.fromEntries(Object.entries(properties).filter(([name]) => !SESSION_ONLY.includes(name))),
      required,
    ),
    exposure: "model-only",
    prepareArguments(given) {
      // A lead keeps the defaults of the toolset that launched it, whatever form its call has.
      const { defaultsOf: _, ...args } = prepareCall(given, true);
      return args;
    },
    async execute(_id, args, signal, _onUpdate, ctx) {
      const ask = async (stop?: AbortSignal) => {
        const request = { type: "call", args: restore(args) } as const;
        const reply = await channel.ask(ctx, request, stop);
        if (reply.type !== "sendConversation") return reply;
        return channel.ask(ctx, { ...request, conversation: conversationOf(ctx) }, stop);
      };
      const endWait = () => void channel.ask(ctx, { type: "yield" });
      const reply = await (args.command === "run" ? outlastingCompaction(signal, endWait, ask) : ask(signal));
      const ids = reply.type === "result" ? collectedBy(reply.details) : [];
      if (ids.length > 0) await channel.ask(ctx, { type: "collect", ids });
      return result(reply);
    },
  };
}

function message(channel: ChildChannel): ChildTool {
  const fields = {
    to: { type: "string", description: "parent (default) or a handle" },
    text: { type: "string" },
    wait: { type: "boolean" },
    timeoutMs: { type: "integer", description: "For wait. Default 300000" },
  };
  return {
    name: "message",
    label: "Message",
    description:
      "Write to your parent or another subagent, who reads it after its current turn. With wait, also block until the answer comes; wait without text only receives. Your final report needs no message.",
    parameters: object(fields),
    exposure: "model-only",
    prepareArguments: (given) => setAside(Object(given), fields),
    execute: async (_id, args, signal, _onUpdate, ctx) =>
      result(await channel.ask(ctx, { type: "message", args: restore(args) }, signal)),
  };
}

export function object(properties: Fields, required: string[] = []): TUnsafe<Fields> {
  return { type: "object", properties, required } as unknown as TUnsafe<Fields>;
}

export function result(reply: Reply): AgentToolResult<Details | undefined> {
  const said = (text: string, isError: boolean, details?: Details) => ({
    content: [{ type: "text" as const, text }],
    details,
    isError,
  });
  if (reply.type === "result") return said(reply.text, reply.isError, reply.details);
  if (reply.type === "text") return said(reply.text, false);
  return said(reply.type === "refused" ? reply.message : "This subagent has been stopped.", true);
}
