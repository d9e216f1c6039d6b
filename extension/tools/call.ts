// One call of the `subagent` tool, in whatever spelling it came. Arguments go to the daemon as they are.

import { randomUUID } from "node:crypto";
import {
  type AgentToolResult,
  type AgentToolUpdateCallback,
  type ExtensionAPI,
  type ExtensionToolContext,
  getAgentDir,
  ProjectTrustStore,
} from "@earendil-works/pi-coding-agent";
import { outlastingCompaction } from "../session/compaction.ts";
import { describeHost } from "../session/host.ts";
import { collectedBy } from "../session/ledger.ts";
import type { Link } from "../session/session.ts";
import type { Progress } from "../ui/card.ts";
import { plain } from "../ui/text.ts";
import type { Command, Details, Reply, Request, Spelled, Toolset } from "../wire.ts";
import { conversationFor } from "./fork.ts";
import type { Arguments } from "./schema.ts";

/** What a launch in another toolset's form has, besides native arguments. */
export interface Spelling extends Pick<Spelled, "taskName" | "orSteer"> {
  /** Whose defaults hold. */
  defaults: Toolset;
  /** A fork takes only this many of the latest turns. */
  forkTurns?: number;
}

export async function call(
  pi: ExtensionAPI,
  link: Link,
  args: Arguments,
  signal: AbortSignal | undefined,
  ctx: ExtensionToolContext,
  spelling?: Spelling,
  onUpdate?: AgentToolUpdateCallback<Progress>,
): Promise<AgentToolResult<Details>> {
  // Pi has checked it against the schema.
  const command = args.command as Command;
  const launches = command === "run" || command === "spawn";
  // Only the native form can resume a file, and so something that this session did not start.
  const startsAnew = launches && !(spelling && args.resume !== undefined);
  if (!startsAnew && !link.hasJournal) {
    const namesOne = args.id !== undefined || (Array.isArray(args.ids) && args.ids.length > 0);
    if (!namesOne && (command === "status" || command === "wait")) return result(command, "No subagents.", false);
    return result(command, "unknown subagent\nhint: this session has started none yet", true);
  }
  const request = randomUUID();
  if (ctx.mode === "tui" && (command === "run" || command === "wait")) {
    const joining = launches ? { request } : { names: [args.ids ?? [], args.id ?? []].flat().map(String) };
    onUpdate?.({ content: [], details: { command, results: [], joining } });
  }
  const endWait = () => link.tell({ type: "yield" });
  const reply = launches
    ? await outlastingCompaction(signal, endWait, (stop) => launch(pi, link, args, stop, ctx, spelling, request))
    : await link.request({ type: "call", args, host: null }, signal);
  if (reply.type === "refused") return result(command, reply.message, true);
  if (reply.type !== "result") throw new Error(`the subagent daemon answered with ${reply.type}`);
  for (const id of collectedBy(reply.details)) link.handedOver.collected.add(id);
  return { content: [{ type: "text", text: reply.text }], details: reply.details, isError: reply.isError };
}

async function launch(
  pi: ExtensionAPI,
  link: Link,
  args: Arguments,
  signal: AbortSignal | undefined,
  ctx: ExtensionToolContext,
  spelling: Spelling | undefined,
  id: string,
): Promise<Reply> {
  const host = { ...describeHost(pi, ctx), spelling: spelling?.defaults };
  // A child has no use for the tools that need this session's link.
  host.activeTools = host.activeTools.filter((name) => !link.toolset.tools.includes(name));
  const parts = { args, host, conversation: conversationFor(args, ctx, spelling?.forkTurns) };
  const { taskName, orSteer } = spelling ?? {};
  const request: Request = spelling
    ? { type: "spelled", toolset: link.toolset.name, taskName, orSteer, ...parts }
    : { type: "call", ...parts };
  // The tasks of a batch can each name another project.
  for (;;) {
    const reply = await link.request(request, signal, id);
    if (reply.type !== "confirmTrust") return reply;
    const question = plain(`A subagent would load and run the Pi extensions and settings in ${reply.dir}`);
    const isTrusted =
      new ProjectTrustStore(getAgentDir()).get(reply.dir) === true ||
      (await ctx.ui.confirm("Trust this project for a subagent?", question, { signal }));
    if (!isTrusted) {
      return {
        type: "refused",
        code: "denied",
        field: "trustProject",
        message: `the user does not trust ${reply.dir}\nhint: launch it without trustProject`,
      };
    }
    host.trustedDirs?.push(reply.dir);
  }
}

function result(command: Command, text: string, isError: boolean): AgentToolResult<Details> {
  return { content: [{ type: "text", text }], details: { command, results: [] }, isError };
}
