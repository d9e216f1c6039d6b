// Settings and roles, as far as the extension needs them.

import { inspectSync } from "./inspect.ts";
import type { Overview } from "./overview.ts";
import { type Project, trustOf } from "./trust.ts";

export type { Project };

/** Without `project`, or in one that is not trusted, only the user's files count. Throws if the binary cannot run. */
export function readConfig(project?: Project): Overview {
  return JSON.parse(inspectSync(["overview", ...projectFlag(project)]));
}

/** Saves a role's model or effort in the user's `subagents.json`. `undefined` resets it. */
export function setRole(project: Project, role: string, field: "model" | "thinking", value: string | undefined): void {
  inspectSync(["set-role", ...projectFlag(project), "--", role, field, ...(value === undefined ? [] : [value])]);
}

export function projectFlag(project?: Project): string[] {
  if (!project?.isProjectTrusted()) return [];
  return [`--project=${project.cwd}`, ...(trustOf(project) === "explicit" ? ["--approve"] : [])];
}
