// The `subagent` tool, and the choice of toolset.

import type {
  ExtensionAPI,
  ExtensionContext,
  SourceInfo,
  ToolDefinition,
  ToolRenderers,
} from "@earendil-works/pi-coding-agent";
import type { TUnsafe } from "typebox";
import { readConfig } from "../client/config.ts";
import type { Overview } from "../client/overview.ts";
import { isOneShot } from "../session/delivery.ts";
import { TOOL_NAME } from "../session/ledger.ts";
import type { ParentSession } from "../session/session.ts";
import { cardOf } from "../ui/card.ts";
import type { Ui } from "../ui/index.ts";
import { plain } from "../ui/text.ts";
import type { Details } from "../wire.ts";
import { prepareCall, restore } from "./arguments.ts";
import { call } from "./call.ts";
import { describeRoles, FIND_ROLES, hasUnlistedRoles } from "./description.ts";
import { DESCRIPTION, parameters } from "./schema.ts";
import type { Fields } from "./toolsets/bare.ts";

/** The names of every toolset's tools that start or address a child. */
const CARD_NAMES =
  /^(subagent(_(message|status|stop))?|delegate_(task|coordinate)|(spawn|wait|interrupt)_agent|followup_task)$/;

export type Tool = ToolDefinition<TUnsafe<Fields>, Details>;

export interface ToolsetContext {
  pi: ExtensionAPI;
  session: ParentSession;
  ui: Ui;
  ctx: ExtensionContext;
  config: Overview;
}

/** Pi will not start if two extensions register one name while they load, so nothing is registered until then. */
export function registerTool(pi: ExtensionAPI, session: ParentSession, ui: Ui): void {
  // Pi draws a session that it switches to before starting it.
  pi.registerToolRenderer(
    (name, next) => next() ?? (CARD_NAMES.test(name) ? (cardOf(name) as ToolRenderers) : undefined),
  );
  let hasStarted = false;
  pi.on("session_start", async (_event, ctx) => {
    // Older Pis announce one session twice.
    if (hasStarted) return;
    hasStarted = true;
    // Only now is it known whether the project's settings and roles count.
    const config = configOf(ctx);
    const native = nativeTool(pi, session, ctx, config);
    const tools = config ? await toolsOf({ pi, session, ui, ctx, config }, native) : [native];
    const owners = new Map(pi.getAllTools().map(({ name, sourceInfo }) => [name, sourceInfo]));
    const [free, taken] = [tools.filter(({ name }) => !owners.has(name)), tools.filter(({ name }) => owners.has(name))];
    session.toolset = { name: config?.toolset ?? "native", tools: free.map(({ name }) => name) };
    for (const tool of free) pi.registerTool(tool);
    if (config && hasUnlistedRoles(config.roles) && free.length > 0 && !owners.has(FIND_ROLES)) {
      pi.registerTool((await import("./find-roles.ts")).findRolesTool((now) => readConfig(now).roles));
      session.toolset.tools.push(FIND_ROLES);
    }
    if (taken.length > 0) warnOfRival(ctx, taken, owners);
  });
}

async function toolsOf(context: ToolsetContext, native: Tool): Promise<Tool[]> {
  switch (context.config.toolset) {
    case "native":
      return [native];
    case "roles":
      return (await import("./toolsets/roles.ts")).tools(context);
    case "delegate":
      return (await import("./toolsets/delegate.ts")).tools(context);
    case "codex":
      return (await import("./toolsets/codex.ts")).tools(context, native);
  }
}

function nativeTool(
  pi: ExtensionAPI,
  session: ParentSession,
  ctx: ExtensionContext,
  config: Overview | undefined,
): Tool {
  const waitsByDefault = isOneShot(ctx);
  return {
    name: TOOL_NAME,
    label: "Subagent",
    description: DESCRIPTION,
    promptSnippet: "Delegate to parallel subagents",
    // Plain JSON Schema, which is all that Pi needs, and saves loading TypeBox.
    parameters: parameters(
      describeRoles(config?.roles ?? []),
      config?.hasMessaging ?? false,
    ) as unknown as Tool["parameters"],
    exposure: "model-only",
    prepareArguments: (args) => prepareCall(args, waitsByDefault),
    ...cardOf(TOOL_NAME),
    async execute(_id, args, signal, onUpdate, ctx) {
      const caller = { pi, session, signal, ctx, onUpdate };
      if (args.defaultsOf === undefined) return call(caller, restore(args));
      return (await import("./toolsets/shared.ts")).callBare(caller, restore(args));
    },
  };
}

function warnOfRival(ctx: ExtensionContext, taken: Tool[], owners: Map<string, SourceInfo>): void {
  const names = taken.map(({ name }) => name);
  const rivals = [...new Map(names.flatMap((name) => owners.get(name) ?? []).map((it) => [it.path, it])).values()];
  const hint = rivals.map(removal).join(", and ");
  const warning = plain(
    `Subagents: another extension already owns ${names.join(", ")}, so the model gets that one instead: ${rivals.map(({ path }) => path).join(", ")}\nhint: to use ours, ${hint}`,
  );
  if (ctx.hasUI) ctx.ui.notify(warning, "warning");
  else console.error(warning);
}

function removal({ origin, scope, source, path, baseDir }: SourceInfo): string {
  if (origin !== "package" || scope === "temporary") return `start Pi without ${path}`;
  // The settings hold a local package's path relative to themselves.
  const name = /^(npm|git|https?|ssh):/.test(source) ? source : (baseDir ?? path);
  return `run \`pi remove ${scope === "project" ? "--local " : ""}'${name.replaceAll("'", "'\\''")}'\``;
}

function configOf(ctx: ExtensionContext): Overview | undefined {
  try {
    return readConfig(ctx);
  } catch {
    // The programs are missing, and the first call says how to get them.
    return undefined;
  }
}
