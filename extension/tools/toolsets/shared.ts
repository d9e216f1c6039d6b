// What the toolsets share: making a tool, making its native call, and answering in its own words.

import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  ExtensionAPI,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { isOneShot } from "../../session/delivery.ts";
import { type SpelledDetails, TOOL_NAME } from "../../session/ledger.ts";
import type { Link } from "../../session/session.ts";
import { cardOf, type Progress } from "../../ui/card.ts";
import type { Details, Toolset } from "../../wire.ts";
import { call, type Spelling } from "../call.ts";
import { describeRoles } from "../description.ts";
import { text, withoutBlanks, word } from "../schema.ts";
import type { Session, Tool } from "../tool.ts";
import { type Fields, fromBare } from "./bare.ts";

export type Result = AgentToolResult<Details>;

/** For a native word or phrase, the toolset's own. */
export type Glossary = Record<string, string>;

export interface Caller {
  pi: ExtensionAPI;
  link: Link;
  signal: AbortSignal | undefined;
  ctx: ExtensionToolContext;
  onUpdate: AgentToolUpdateCallback<Progress> | undefined;
}

interface Spec {
  name: string;
  description: string;
  /** Its line in the system prompt. */
  snippet?: string;
  fields?: Fields;
  required?: string[];
  /** It also takes fields that it does not advertise. */
  isOpen?: boolean;
  words?: Glossary;
  run(args: Fields, caller: Caller): Promise<Result> | Result;
}

export const BRIEFING =
  "Worth it for broad searches, independent work in parallel, or a second opinion; not for a quick lookup or small edit. Brief it fully: goal, paths, what is known, what it may change, checks to run, and the report you want.";

export function tool({ pi, link }: Session, spec: Spec): Tool {
  const { name, description, snippet, fields = {}, required = [], words = {} } = spec;
  return {
    name,
    label: name,
    description,
    promptSnippet: snippet,
    parameters: { type: "object", properties: fields, required } as unknown as Tool["parameters"],
    exposure: "model-only",
    prepareArguments(given) {
      const args: Fields = withoutBlanks(given);
      const stray = spec.isOpen ? undefined : Object.keys(args).find((field) => !Object.hasOwn(fields, field));
      if (stray === undefined) return args;
      const known = Object.keys(fields).join(", ") || "no fields";
      throw new Error(`${name} does not take ${JSON.stringify(stray)}\nhint: it takes ${known}`);
    },
    ...cardOf(name),
    async execute(_id, args, signal, onUpdate, ctx) {
      const result = inWords(await spec.run(args, { pi, link, signal, ctx, onUpdate }), words);
      const mark: SpelledDetails = { subagentToolset: link.toolset.name };
      return { ...result, details: { ...result.details, ...mark } };
    },
  };
}

/** `subagent`, advertising its form without a command. */
export function bareTool(session: Session, description: string, fields: Fields): Tool {
  const { ctx, config } = session;
  const waitsByDefault = isOneShot(ctx);
  return tool(session, {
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

export function batch(properties: Fields): Fields {
  return { type: "array", description: "A parallel batch", items: { type: "object", properties } };
}

export function native(
  { pi, link, signal, ctx, onUpdate }: Caller,
  args: Fields,
  spelling?: Spelling,
): Promise<Result> {
  return call(pi, link, args, signal, ctx, spelling, onUpdate);
}

/** `args` come from `fromBare`. */
export async function callBare(caller: Caller, { spelledAs, ...args }: Fields): Promise<Result> {
  if (spelledAs === undefined) return native(caller, args);
  const words = {
    prompt: "resume" in args ? "message" : "task",
    "run does not": "subagent does not",
    "spawn does not": "subagent does not",
  };
  return inWords(await native(caller, args, { defaults: spelledAs as Toolset }), words);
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

/** Only a refusal is reworded, since it holds nothing that a child wrote. */
function inWords(result: Result, words: Glossary): Result {
  if (!result.isError || result.details.results.length > 0) return result;
  return { ...result, content: [{ type: "text", text: reword(textOf(result), words) }] };
}

/** What stands in quotes or within a path is the caller's own, and stays. */
export function reword(refusal: string, words: Glossary): string {
  const phrases = new RegExp(`"(?:[^"\\\\]|\\\\.)*"|(?<!\\S)(${Object.keys(words).join("|")})(?![^\\s,;:])`, "g");
  return refusal.replace(phrases, (whole, phrase?: string) => words[phrase ?? ""] ?? whole);
}
