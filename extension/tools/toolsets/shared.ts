// What the toolsets share: making a tool, and turning its calls into native ones.

import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import { isOneShot } from "../../session/delivery.ts";
import { TOOL_NAME, type ToolsetDetails } from "../../session/ledger.ts";
import { cardOf } from "../../ui/card.ts";
import type { Details, FieldNames, Toolset } from "../../wire.ts";
import { isObject, prepareCall, restore, type Shapes, withoutBlanks } from "../arguments.ts";
import { type Caller, call } from "../call.ts";
import { describeRoles } from "../description.ts";
import { text, word } from "../schema.ts";
import type { Tool, ToolsetContext } from "../tool.ts";
import { type Fields, fromBare } from "./bare.ts";

export type Result = AgentToolResult<Details>;

interface Spec {
  name: string;
  description: string;
  /** Its line in the system prompt. */
  snippet?: string;
  fields?: Shapes;
  required?: string[];
  /** It also takes fields that it does not advertise. */
  isOpen?: boolean;
  /** Its own names for the native fields. */
  fieldNames?: FieldNames;
  run(args: Fields, caller: Caller): Promise<Result> | Result;
}

export const BRIEFING =
  "Worth it for broad searches, independent work in parallel, or a second opinion; not for a quick lookup or small edit. Brief it fully: goal, paths, what is known, what it may change, checks to run, and the report you want.";

export function tool({ pi, session }: ToolsetContext, spec: Spec): Tool {
  const { name, description, snippet, fields = {}, required = [] } = spec;
  return {
    name,
    label: name,
    description,
    promptSnippet: snippet,
    parameters: { type: "object", properties: fields, required } as unknown as Tool["parameters"],
    exposure: "model-only",
    prepareArguments(given) {
      // With a command it is a native call, whose empty values the daemon must see.
      const isNative = spec.isOpen && isObject(given) && Boolean(given.command);
      if (isNative) return prepareCall(given, false);
      const args = withoutBlanks(given, fields);
      const stray = spec.isOpen ? undefined : Object.keys(args).find((field) => !Object.hasOwn(fields, field));
      if (stray === undefined) return args;
      const known = Object.keys(fields).join(", ") || "no fields";
      throw new Error(`${name} does not take ${JSON.stringify(stray)}\nhint: it takes ${known}`);
    },
    ...cardOf(name),
    async execute(_id, args, signal, onUpdate, ctx) {
      const fieldNames = fieldNamesOf(spec);
      const result = await spec.run(restore(args), { pi, session, signal, ctx, onUpdate, fieldNames });
      const mark: ToolsetDetails = { subagentToolset: session.toolset.name };
      return { ...result, details: { ...result.details, ...mark } };
    },
  };
}

/** Names every native field that the tool has, so that no hint offers another. */
function fieldNamesOf({ name, fields = {}, fieldNames }: Spec): FieldNames {
  const names = { ...Object.fromEntries(Object.keys(fields).map((field) => [field, field])), ...fieldNames };
  const own = Object.entries(names).filter(([, path]) => Object.hasOwn(fields, path.replace(/\..*/, "")));
  return { ...Object.fromEntries(own), command: name };
}

/** `subagent`, advertising its form without a command. */
export function bareTool(context: ToolsetContext, description: string, fields: Shapes): Tool {
  const { ctx, config } = context;
  const waitsByDefault = isOneShot(ctx);
  return tool(context, {
    name: TOOL_NAME,
    description,
    snippet: "Delegate tasks to subagents that work in parallel",
    fields: {
      agent: text(describeRoles(config.roles)),
      task: text("The brief"),
      tasks: batch({ agent: word, task: word, cwd: word }),
      cwd: word,
      ...fields,
    },
    isOpen: true,
    // With no field at all, it is the task that is missing, not a command.
    run: (args, caller) =>
      callBare(caller, fromBare("command" in args ? args : { task: "", ...args }, waitsByDefault, config.toolset)),
  });
}

export function batch(properties: Shapes) {
  return { type: "array", description: "A parallel batch", items: { type: "object", properties } };
}

/** `args` come from `fromBare`. */
export function callBare(caller: Caller, { defaultsOf, ...args }: Fields): Promise<Result> {
  if (defaultsOf === undefined) return call({ ...caller, fieldNames: undefined }, args);
  const fieldNames = { command: TOOL_NAME, prompt: "resume" in args ? "message" : "task" };
  return call({ ...caller, fieldNames }, args, { defaults: defaultsOf as Toolset });
}

/** A result that is about no child in particular. */
export function said(text: string, isError = false): Result {
  return { content: [{ type: "text", text }], details: { command: "status", results: [] }, isError };
}

export function textOf({ content }: Result): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
}

export function withLead(lead: string, result: Result): Result {
  return { ...result, content: [{ type: "text", text: `${lead}\n${textOf(result)}` }] };
}
