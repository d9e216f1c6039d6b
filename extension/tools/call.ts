// One call of the `subagent` tool, from whichever toolset it came. Arguments go to the daemon as they are.

import { randomUUID } from "node:crypto";
import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  ExtensionAPI,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { outlastingCompaction } from "../session/compaction.ts";
import { describeHost } from "../session/host.ts";
import { collectedBy } from "../session/ledger.ts";
import type { ParentSession } from "../session/session.ts";
import { hostOf } from "../session/workflows.ts";
import type { Progress } from "../ui/card.ts";
import { plain } from "../ui/text.ts";
import type { Command, Details, FieldNames, Reply, Request, Toolset, ToolsetLaunch } from "../wire.ts";
import { conversationOf } from "./fork.ts";
import type { Fields } from "./toolsets/bare.ts";

/** The tool call that is being carried out. */
export interface Caller {
  pi: ExtensionAPI;
  session: ParentSession;
  signal: AbortSignal | undefined;
  ctx: ExtensionToolContext;
  onUpdate: AgentToolUpdateCallback<Progress> | undefined;
  /** The tool's own names for the native fields, so that a hint names what the model can really send. */
  fieldNames?: FieldNames;
}

/** What a launch through another toolset has, besides native arguments. */
export interface LaunchForm extends Omit<ToolsetLaunch, "toolset"> {
  /** Whose defaults hold. */
  defaults: Toolset;
  /** A fork takes only this many of the latest turns. */
  forkTurns?: number;
}

export async function call(caller: Caller, args: Fields, form?: LaunchForm): Promise<AgentToolResult<Details>> {
  const { pi, session, signal, ctx, onUpdate, fieldNames } = caller;
  // Pi has checked it against the schema.
  const command = args.command as Command;
  const launches = ["run", "spawn", "workflow", "continue", "help"].includes(command);
  const names = [args.ids ?? [], args.id ?? []].flat().filter(Boolean).map(String);
  // Only the native form can resume a file, and so something that this session did not start.
  const startsAnew = launches && command !== "continue" && !(form && args.resume !== undefined);
  // The daemon can say why a handle that this conversation shows has no record.
  const isAboutOld = () => (names.length > 0 || args.resume !== undefined) && session.hadChildren;
  if (!startsAnew && !session.hasJournal && !isAboutOld()) {
    const listsAll = names.length === 0 && ["status", "wait", "continue"].includes(command);
    return result(
      command,
      listsAll ? "No subagents." : "unknown subagent\nhint: this session has started none yet",
      !listsAll,
    );
  }
  const request = randomUUID();
  if (ctx.mode === "tui" && (command === "run" || command === "wait")) {
    onUpdate?.({ content: [], details: { command, results: [], joining: launches ? { request } : { names } } });
  }
  // Changing the user's files takes the parent's authority, and its environment for git.
  const host = command === "apply" || command === "discard" ? describeHost(pi, ctx) : null;
  const endWait = () => session.tell({ type: "yield" });
  const reply = launches
    ? await outlastingCompaction(signal, endWait, (stop) => launch({ ...caller, signal: stop }, args, form, request))
    : await session.request({ type: "call", args, host, fieldNames }, signal);
  if (reply.type === "refused") return result(command, reply.message, true);
  if (reply.type === "text") return result(command, reply.text, false);
  if (reply.type !== "result") throw new Error(`the subagent daemon answered with ${reply.type}`);
  for (const id of collectedBy(reply.details)) session.handedOver.collected.add(id);
  return { content: [{ type: "text", text: reply.text }], details: reply.details, isError: reply.isError };
}

/** Sends the launch again for as long as the daemon asks for more: the conversation, or the user's trust in a project. */
async function launch(caller: Caller, args: Fields, form: LaunchForm | undefined, id: string): Promise<Reply> {
  const { pi, session, signal, ctx, fieldNames } = caller;
  const host = { ...hostOf(pi, session, ctx), defaults: form?.defaults };
  const toolset = form && { toolset: session.toolset.name, taskName: form.taskName, orSteer: form.orSteer };
  const request: Request = { type: "call", args, host, fieldNames, toolset };
  for (;;) {
    const reply = await session.request(request, signal, id);
    if (reply.type === "sendConversation") {
      request.conversation = conversationOf(ctx, form?.forkTurns, fieldNames?.context);
      continue;
    }
    if (reply.type !== "confirmTrust") return reply;
    const question = plain(`A subagent would load and run the Pi extensions and settings in ${reply.dir}`);
    if (!(await ctx.ui.confirm("Trust this project for a subagent?", question, { signal }))) {
      const message = `the user does not trust ${reply.dir}\nhint: launch it without trustProject`;
      return { type: "refused", code: "denied", field: "trustProject", message };
    }
    host.trustedDirs?.push(reply.dir);
  }
}

function result(command: Command, text: string, isError: boolean): AgentToolResult<Details> {
  return { content: [{ type: "text", text }], details: { command, results: [] }, isError };
}
