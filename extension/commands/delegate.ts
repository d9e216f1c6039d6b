// The `delegate` toolset's `/subagent-…` commands. Nothing that they show counts as collected.

import type { ParentSession } from "../session/session.ts";
import type { ToolsetContext } from "../tools/tool.ts";
import type { Request } from "../wire.ts";
import { answer } from "./register.ts";
import { open } from "./subcommands.ts";
import { firstWord } from "./talk.ts";

export function registerCommands({ pi, session, ui }: ToolsetContext): void {
  pi.registerCommand("subagent-hub", {
    description: "Open the subagent Hub",
    handler: (_args, ctx) => answer(ctx, () => open(session, ui, "")),
  });

  const register = (name: string, usage: string, meaning: string, request: (words: Words) => Request | false) =>
    pi.registerCommand(name, {
      description: `${usage}: ${meaning}`,
      handler: (args, ctx) =>
        answer(ctx, async () => {
          const asked = request(parse(args));
          if (!asked) throw new Error(`Usage: /${name} ${usage}`);
          return ask(session, asked);
        }),
    });
  const call = (command: string, id?: string): Request => ({ type: "call", args: { command, id }, host: null });

  register(
    "subagent-status",
    "[ID GENERATION]",
    "show one task, or all",
    ({ id, text }) => !text && call("status", id),
  );
  register("subagent-stop", "ID GENERATION", "cancel a task", ({ id, text }) => !!id && !text && call("stop", id));
  register("subagent-steer", "ID GENERATION TEXT", "write to a task", ({ id, text }) =>
    id && text ? { type: "tell", name: id, message: text } : false,
  );
}

interface Words {
  id?: string;
  text: string;
}

/** Without a generation, the latest is meant. */
function parse(args: string): Words {
  const [task, rest] = firstWord(args);
  const [generation, text] = firstWord(rest);
  if (/^\d+$/.test(generation)) return { id: `${task}@${generation}`, text };
  return { id: task ? `${task}@latest` : undefined, text: rest };
}

async function ask(session: ParentSession, request: Request): Promise<string> {
  if (!session.hasJournal) return "This session has started no task yet.";
  const reply = await session.request(request);
  if (reply.type === "refused") throw new Error(reply.message);
  if (reply.type !== "result") throw new Error(`the subagent daemon answered with ${reply.type}`);
  if (reply.isError) throw new Error(reply.text);
  const [child, ...others] = reply.details.results;
  return child?.tools && others.length === 0
    ? `${reply.text}\n\nTools: ${child.tools.join(", ") || "none"}`
    : reply.text;
}
