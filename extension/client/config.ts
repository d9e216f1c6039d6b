// Settings and roles, as far as the extension needs them.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { inspectSync } from "./inspect.ts";
import type { Overview, SessionFacts } from "./overview.ts";
import { type Project, trustOf } from "./trust.ts";

/** What decides which roles there are, and which of them can be launched. */
export type RoleContext = Project & Pick<ExtensionContext, "model" | "modelRegistry" | "scopedModels">;

/** In a project that is not trusted, only the user's files count. Throws if the binary cannot run. */
export function readConfig(ctx: RoleContext): Overview {
  return JSON.parse(inspectInSession(ctx, ["overview"]));
}

/** Runs a command of `pi-sub-inspect` that judges roles, by this session's project and models. */
export function inspectInSession(ctx: RoleContext, args: string[]): string {
  const name = ({ provider, id }: { provider: string; id: string }) => `${provider}/${id}`;
  const facts: SessionFacts = {
    cwd: ctx.cwd,
    models: ctx.modelRegistry.getAvailable().map(name),
    scopedModels: ctx.scopedModels.length > 0 ? ctx.scopedModels.map(({ model }) => name(model)) : null,
    model: ctx.model ? name(ctx.model) : null,
  };
  return inspectSync([...args, "--session", ...projectFlag(ctx)], {
    input: JSON.stringify(facts),
    findingsAreFine: true,
  });
}

/** Saves a role's model or effort in the user's `subagents.json`. `undefined` resets it. */
export function setRole(project: Project, role: string, field: "model" | "thinking", value: string | undefined): void {
  inspectSync(["set-role", ...projectFlag(project), "--", role, field, ...(value === undefined ? [] : [value])]);
}

function projectFlag(project: Project): string[] {
  if (!project.isProjectTrusted()) return [];
  return [`--project=${project.cwd}`, ...(trustOf(project) === "explicit" ? ["--approve"] : [])];
}
