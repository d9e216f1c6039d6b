// Why Pi trusts the project: because the user said so, or only because Pi had nothing to ask about.

import { type ExtensionContext, hasTrustRequiringProjectResources, parseArgs } from "@earendil-works/pi-coding-agent";
import type { Trust } from "../wire.ts";

export type Project = Pick<ExtensionContext, "cwd" | "isProjectTrusted">;

// The map outlives `/reload`, so a file that appears after Pi decided does not pass for one that Pi asked about.
const KEY = Symbol.for("pi-subagents-journal.askedAbout");
const shared: typeof globalThis & { [KEY]?: Map<string, boolean> } = globalThis;

/** The settings loader adds a decision saved in `trust.json`: see `Project::effective_trust`. */
export function trustOf(project: Project): Trust {
  if (!project.isProjectTrusted()) return "untrusted";
  if (parseArgs(process.argv.slice(2)).projectTrustOverride === true) return "explicit";
  shared[KEY] ??= new Map();
  const wasAsked = shared[KEY].get(project.cwd) ?? hasTrustRequiringProjectResources(project.cwd);
  shared[KEY].set(project.cwd, wasAsked);
  return wasAsked ? "explicit" : "byDefault";
}
