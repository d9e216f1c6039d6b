// The `roles` toolset: `subagent` by role and task, and three tools that take a run's id.

import { isOneShot } from "../../session/delivery.ts";
import { type Caller, call } from "../call.ts";
import { flag, text } from "../schema.ts";
import type { Tool, ToolsetContext } from "../tool.ts";
import { handleOf, latest, launchCommand } from "./bare.ts";
import { BRIEFING, bareTool, type Result, said, tool } from "./shared.ts";

const ID = text("A run's id, sa-N");
const WAIT = flag("true: return the result in this call. false: run in the background");

export function tools(context: ToolsetContext): Tool[] {
  const { pi, session, config } = context;
  // Without a terminal, this is what Escape comes to.
  pi.on("agent_settled", ({ aborted }, ctx) => {
    if (aborted && ctx.mode !== "tui" && config.haltOnEscape && session.isConnected) session.tell({ type: "halt" });
  });
  return [
    bareTool(
      context,
      `Delegate a task to a subagent, which sees none of this conversation. ${BRIEFING} Its result comes to you by itself, so do not poll, and do not take the launch for completion.`,
      { wait: WAIT, isolation: text("Usually left out. worktree or shared") },
    ),
    tool(context, {
      name: "subagent_message",
      description: "Steer a running subagent, or give a finished one a further step in the same role and workspace.",
      fields: {
        id: ID,
        message: { type: "string" },
        context: text("For a finished run: auto (default), session (its whole history) or summary (a fresh start)"),
        wait: WAIT,
      },
      required: ["id", "message"],
      fieldNames: { prompt: "message" },
      run({ id, message, context = "auto", wait }, caller) {
        const command = launchCommand(wait ?? isOneShot(caller.ctx));
        const args = { command, resume: latest(id), prompt: message, context };
        return call(caller, args, { defaults: "roles", orSteer: true });
      },
    }),
    tool(context, {
      name: "subagent_status",
      description: "Look at one run, with its result if it has ended, or list them all. Not for polling.",
      fields: { id: ID },
      run: ({ id }, caller) => call(caller, { command: "status", id: id === undefined ? id : handleOf(id) }),
    }),
    tool(context, {
      name: "subagent_stop",
      description: "Cancel a run, or all that are unfinished. Returns any partial result.",
      fields: { id: ID, all: { type: "boolean" } },
      run({ id, all }, caller) {
        if (id !== undefined) return call(caller, { command: "stop", id: latest(id) });
        return all ? stopAll(caller) : said("subagent_stop needs id\nhint: give a run's id, or all: true", true);
      },
    }),
  ];
}

async function stopAll(caller: Caller): Promise<Result> {
  const { session } = caller;
  const reply = session.hasJournal ? await session.request({ type: "snapshot" }) : undefined;
  const children = reply?.type === "snapshot" ? reply.snapshot.children : [];
  const ids = children.filter(({ state, parent }) => state.status !== "terminal" && !parent).map(({ id }) => id);
  if (ids.length === 0) return said("No run is unfinished.");
  // The last first, or one that is queued would get the slot of one that was stopped.
  await Promise.all(
    ids.toReversed().map((id) => session.request({ type: "call", args: { command: "stop", id }, host: null })),
  );
  return { ...(await call(caller, { command: "wait", ids, all: true })), isError: false };
}
