// `@sa-3 text` writes to a subagent and `@role text` starts one, without a turn of the model. A name that is also a
// file's stays Pi's `@file`.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui";
import { readConfig } from "../client/config.ts";

import type { Ui } from "../ui/index.ts";
import { messageOf, plain } from "../ui/text.ts";
import type { ParentSession } from "./session.ts";

interface Name {
  name: string;
  description: string;
}

const MENTION = /^\s*@([\w-]+)[:,]?\s+(\S.*)$/s;
const HANDLE = /^sa-\d+$/i;

/** Call this before other handlers of input are registered, which must not take a mention for a message to the model. */
export function registerMentions(pi: ExtensionAPI, session: ParentSession, ui: Ui): void {
  pi.on("input", async ({ text, source, images }, ctx) => {
    const [, name, message] = MENTION.exec(text) ?? [];
    if (!name || !message || source === "extension" || !ctx.hasUI || existsSync(resolve(ctx.cwd, name)))
      return undefined;
    const role = HANDLE.test(name)
      ? undefined
      : rolesOf(ctx).find((it) => it.name.toLowerCase() === name.toLowerCase());
    if (!role && !HANDLE.test(name)) return undefined;
    try {
      if (images?.length) throw new Error("A subagent cannot be sent an image. Save it, and name the file.");
      const said = role
        ? await start(pi, session, ctx, role.name, message)
        : await (await import("../commands/talk.ts")).tell(pi, session, ctx, `${name} ${message}`);
      ctx.ui.notify(plain(said), "info");
    } catch (error) {
      ctx.ui.notify(plain(messageOf(error)), "error");
      // What was typed is not lost.
      ctx.ui.setEditorText(text);
    }
    return { action: "handled" };
  });

  pi.on("session_start", (_event, ctx) => {
    if (ctx.mode !== "tui") return;
    let roles: Name[] | undefined;
    const names = async () => {
      roles ??= rolesOf(ctx);
      const members = (session.hasJournal && (await ui.live())?.roster.members) || [];
      const children = members.filter(({ row }) => row.listed && HANDLE.test(row.handle));
      return [...children.map(({ row }) => ({ name: row.handle, description: row.description ?? row.task })), ...roles];
    };
    ctx.ui.addAutocompleteProvider((files) => withMentions(files, names));
  });
}

function rolesOf(ctx: ExtensionContext): Name[] {
  try {
    const { roles } = readConfig(ctx);
    return roles.some(({ name }) => name === "general")
      ? roles
      : [...roles, { name: "general", description: "has your tools" }];
  } catch {
    // The programs are missing, so there is no role, and the text goes to the model.
    return [];
  }
}

async function start(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext, agent: string, prompt: string) {
  const { callWithoutModel, resultOf, saveSession } = await import("./by-user.ts");
  const [child] = resultOf(await callWithoutModel(pi, session, ctx, { command: "spawn", agent, prompt })).details
    .results;
  const content = `I started the subagent ${child?.handle} (${agent}) myself, with this task: ${prompt}`;
  if (!saveSession(ctx, content)) {
    pi.sendMessage({ customType: "subagent-mention", content, display: false }, { triggerTurn: false });
  }
  return `Started ${child?.handle} (${agent}).`;
}

/** Adds handles and roles to Pi's files, at the very start of a prompt. A file that begins the same way comes first. */
function withMentions(files: AutocompleteProvider, names: () => Promise<Name[]>): AutocompleteProvider {
  return {
    triggerCharacters: files.triggerCharacters,
    applyCompletion: (...args) => files.applyCompletion(...args),
    shouldTriggerFileCompletion: (...args) => files.shouldTriggerFileCompletion?.(...args) ?? true,
    async getSuggestions(lines, line, column, options) {
      const offered = await files.getSuggestions(lines, line, column, options);
      const [prefix, start] = (line === 0 && /^@([\w-]+)$/.exec(lines[0]?.slice(0, column) ?? "")) || [];
      if (!prefix || !start) return offered;
      const begins = (text: string) => text.toLowerCase().startsWith(start.toLowerCase());
      const ours = (await names())
        .filter(({ name }) => begins(name))
        .map(
          ({ name, description }): AutocompleteItem => ({
            value: `@${name}`,
            label: `@${name}`,
            description: plain(description),
          }),
        );
      if (ours.length === 0) return offered;
      const { near = [], far = [] } = Object.groupBy(offered?.items ?? [], ({ label }) =>
        begins(label) ? "near" : "far",
      );
      return { prefix, items: [...near, ...ours, ...far] };
    },
  };
}
