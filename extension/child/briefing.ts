// Puts a role's instructions and skills into the child's system prompt.

import { type BeforeAgentStartEvent, getAgentDir, loadSkills } from "@earendil-works/pi-coding-agent";
import type { ChildSetup } from "../wire.ts";
import { contextFilesInWorktree } from "./worktree.ts";

export function brief(
  { systemPromptOptions: options }: BeforeAgentStartEvent,
  { instructions, skills, fence }: ChildSetup,
): void {
  if (fence) options.contextFiles = contextFilesInWorktree(options.contextFiles ?? [], fence);
  if (instructions.length > 0) {
    options.appendSystemPrompt = [options.appendSystemPrompt, ...instructions].filter(Boolean).join("\n\n");
  }
  if (skills) {
    const from = { cwd: options.cwd, agentDir: getAgentDir(), skillPaths: skills, includeDefaults: false };
    options.skills = loadSkills(from).skills;
  }
}
