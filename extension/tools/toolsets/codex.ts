// The `codex` toolset: named agents that take messages and further tasks.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../../ui/text.ts";
import type { Query } from "../../wire.ts";
import type { Shapes } from "../arguments.ts";
import { type Caller, call } from "../call.ts";
import { describeRoles } from "../description.ts";
import { count, text, word } from "../schema.ts";
import type { Tool, ToolsetContext } from "../tool.ts";
import { type Fields, latest } from "./bare.ts";
import { BRIEFING, type Result, said, tool, withLead } from "./shared.ts";

const MAX_MODELS_DESCRIBED = 24;
const TARGET = text("A task name, path or nickname");
const FIELD_NAMES = {
  id: "target",
  prompt: "message",
  agent: "agent_type",
  thinking: "reasoning_effort",
  context: "fork_turns",
  timeoutMs: "timeout_ms",
};

/** `subagent` stays callable, for the prompts that name it, but is not shown to the model. */
export function tools(context: ToolsetContext, subagent: Tool): Tool[] {
  const { pi, ui, config, ctx } = context;
  // In the Hub, the same keys move through the agents.
  for (const key of ["shift+alt+left", "shift+alt+right"] as const) {
    pi.registerShortcut(key, {
      description: "Look through the agents",
      handler: async () => (await ui.live())?.openHub(),
    });
  }
  const define = (name: string, description: string, fields: Shapes, required: string[], run: Run) =>
    tool(context, { name, description, fields, required, run, fieldNames: FIELD_NAMES });
  const addressed = { target: TARGET, message: word };
  const scope = scopedModels(ctx).slice(0, MAX_MODELS_DESCRIBED);
  const spawn = define(
    "spawn_agent",
    `Start an agent in the background. ${BRIEFING} Its answer comes to you by itself.`,
    {
      task_name: text("A new name: letters, digits and _"),
      message: text("The brief"),
      agent_type: text(`${describeRoles(config.roles)}. Default: general`),
      model: text(`${scope.length > 0 ? `One of ${scope.join(", ")}` : "Exact provider/model-id"}. Default: yours`),
      reasoning_effort: text("off, minimal, low, medium, high, xhigh or max"),
      fork_turns: text("How much of this conversation it sees: none (default), all, or a number of the latest turns"),
    },
    ["task_name", "message"],
    spawnAgent,
  );
  const wait = define(
    "wait_agent",
    "Wait until an agent has finished, or a message has come for you. Returns the answers that you have not had.",
    { timeout_ms: { ...count, description: "Default 300000" } },
    [],
    waitAgent,
  );
  return [
    { ...spawn, promptSnippet: "Delegate tasks to agents that work in parallel" },
    define(
      "send_message",
      "Write to a running agent. It reads the message after its current step.",
      addressed,
      ["target", "message"],
      ({ target, message }, caller) => call(caller, { command: "steer", id: latest(target), message }),
    ),
    define(
      "followup_task",
      "Give an agent a further task, in its own conversation. A finished one starts again.",
      addressed,
      ["target", "message"],
      ({ target, message }, caller) => {
        const args = { command: "spawn", resume: latest(target), prompt: message, context: "auto" };
        return call(caller, args, { defaults: "codex", orSteer: true });
      },
    ),
    ...(config.waitAgentEnabled ? [wait] : []),
    define(
      "interrupt_agent",
      "Stop an agent's work. followup_task can start it again.",
      { target: TARGET },
      ["target"],
      ({ target }, caller) => call(caller, { command: "stop", id: latest(target) }),
    ),
    define("list_agents", "List the agents and their status.", {}, [], (_args, caller) =>
      query(caller, { of: "agents" }, said('{"agents":[]}')),
    ),
    define("list_models", "List the models in this session's scope.", {}, [], (_args, { ctx }) =>
      said(
        JSON.stringify({ models: scopedModels(ctx), default: ctx.model && `${ctx.model.provider}/${ctx.model.id}` }),
      ),
    ),
    define(
      "get_agent_report",
      "Read a page of a finished agent's whole answer. Go on from next_offset until that is null.",
      { target: TARGET, offset: count },
      ["target"],
      ({ target, offset = 0 }, caller) => {
        const unknown = said("unknown subagent\nhint: this session has started none yet", true);
        return query(caller, { of: "report", name: latest(target), offset: Number(offset) }, unknown);
      },
    ),
    define("chimera_stats", "Totals for all agents: turns, outcomes, tokens and cost.", {}, [], (_args, caller) =>
      query(caller, { of: "totals" }, said('{"agents":0,"turns":0}')),
    ),
    { ...subagent, promptSnippet: undefined, prepareLoadout: () => ({ hiddenDeclarations: [subagent.name] }) },
  ];
}

type Run = (args: Fields, caller: Caller) => Promise<Result> | Result;

function scopedModels(ctx: ExtensionContext): string[] {
  return ctx.scopedModels.map(({ model }) => `${model.provider}/${model.id}`);
}

const spawnAgent: Run = (args, caller) => {
  const { task_name, message, agent_type = "general", model, reasoning_effort, fork_turns = "none" } = args;
  const fork = String(fork_turns).trim().toLowerCase();
  if (!/^(none|all|[1-9]\d*)$/.test(fork)) {
    return said(`fork_turns cannot be ${JSON.stringify(fork_turns)}\nhint: use none, all or a number from 1`, true);
  }
  const context = fork !== "none" ? "fork" : args.fork_turns === undefined ? undefined : "fresh";
  const launch = { command: "spawn", prompt: message, agent: agent_type, model, thinking: reasoning_effort, context };
  return call(caller, launch, {
    defaults: "codex",
    taskName: String(task_name),
    forkTurns: Number(fork) || undefined,
  });
};

const waitAgent: Run = async ({ timeout_ms }, caller) => {
  const result = await call(caller, { command: "wait", timeoutMs: timeout_ms });
  const { interruptedBy } = result.details;
  if (interruptedBy === "input") return withLead("Wait interrupted by new input.", result);
  const preview = oneLine(caller.session.letters[0]?.text ?? "", 200);
  return interruptedBy === "message" ? withLead(`Mailbox message received. ${preview}`, result) : result;
};

/** A session that has never delegated gets `otherwise`, and starts no daemon. */
async function query({ session, signal }: Caller, query: Query, otherwise: Result): Promise<Result> {
  if (!session.hasJournal) return otherwise;
  const reply = await session.request({ type: "query", query }, signal);
  if (reply.type === "refused") return said(reply.message, true);
  if (reply.type !== "text") throw new Error(`the subagent daemon answered with ${reply.type}`);
  return said(reply.text);
}
