// Settings and roles, as far as the extension needs them. It asks `pi-sub-inspect`, which starts no daemon.

import { spawnSync } from "node:child_process";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { binaryPath } from "./daemon/binary.js";
import type { Overview } from "./overview.ts";

export type Project = Pick<ExtensionContext, "cwd" | "isProjectTrusted">;

/** Without `project`, or in one that is not trusted, only the user's files count. Throws if the binary cannot run. */
export function readConfig(project?: Project): Overview {
  return JSON.parse(inspect(["overview", ...projectFlag(project)]));
}

/** Saves a role's model or effort in the user's `subagents.json`. `undefined` resets it. */
export function setRole(project: Project, role: string, field: "model" | "thinking", value: string | undefined): void {
  inspect(["set-role", ...projectFlag(project), "--", role, field, ...(value === undefined ? [] : [value])]);
}

/** Synchronous, because Pi asks for tools that way and these commands take milliseconds. */
export function inspect(args: string[], { findingsAreFine = false } = {}): string {
  // Through the environment, where a directory that does not exist yet is no mistake.
  const env = { ...process.env, PI_CODING_AGENT_DIR: getAgentDir(), NO_COLOR: "1" };
  const options = { env, encoding: "utf8", timeout: 30_000, maxBuffer: Number.POSITIVE_INFINITY } as const;
  const { status, stdout, stderr, error } = spawnSync(binaryPath("pi-sub-inspect"), args, options);
  if (status === 1 && findingsAreFine) return stdout;
  if (status !== 0) throw new Error(error?.message ?? (stderr.trim() || `pi-sub-inspect ${args[0]} failed`));
  return stdout;
}

export function projectFlag(project?: Project): string[] {
  return project?.isProjectTrusted() ? [`--project=${project.cwd}`] : [];
}
