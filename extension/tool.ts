// The `subagent` tool.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { TUnsafe } from "typebox";
import { call } from "./call.ts";
import { readConfig } from "./config.ts";
import { describeRoles } from "./description.ts";
import { TOOL_NAME } from "./ledger.ts";
import type { Link } from "./link.ts";
import type { Overview } from "./overview.ts";
import { type Arguments, DESCRIPTION, parameters, withoutBlanks } from "./schema.ts";
import { renderCall, renderResult } from "./ui/card.ts";
import type { Details } from "./wire.ts";

export function registerTool(pi: ExtensionAPI, link: Link): void {
  const register = (config?: Overview) =>
    pi.registerTool<TUnsafe<Arguments>, Details>({
      name: TOOL_NAME,
      label: "Subagent",
      description: DESCRIPTION,
      promptSnippet: "Delegate tasks to subagents that work in parallel",
      // Plain JSON Schema, which is all that Pi needs, and saves loading TypeBox.
      parameters: parameters(
        describeRoles(config?.roles ?? []),
        config?.hasMessaging ?? false,
      ) as unknown as TUnsafe<Arguments>,
      exposure: "model-only",
      prepareArguments: withoutBlanks,
      renderCall,
      renderResult,
      execute: (_id, args, signal, _onUpdate, ctx) => call(pi, link, args, signal, ctx),
    });
  register();
  // Only now is it known whether the project's roles count.
  pi.on("session_start", (_event, ctx) => register(configOf(ctx)));
}

function configOf(ctx: ExtensionContext): Overview | undefined {
  try {
    return readConfig(ctx);
  } catch {
    // The programs are missing, and the first call says how to get them.
    return undefined;
  }
}
