// Puts a role's instructions and skills into the child's system prompt.

import { dirname, resolve } from "node:path";
import { type BeforeAgentStartEvent, getAgentDir, loadSkills } from "@earendil-works/pi-coding-agent";
import type { ChildSetup } from "../wire.ts";
import { contextFilesInWorktree } from "./worktree.ts";

export function brief({ systemPromptOptions: options }: BeforeAgentStartEvent, setup: ChildSetup): void {
  const { instructions, skills, fence } = setup;
  if (fence) options.contextFiles = contextFilesInWorktree(options.contextFiles ?? [], fence);
  if (setup.systemPrompt) options.customPrompt = setup.systemPrompt;
  if (setup.contextFiles !== "all") {
    const isProjects = ({ path }: { path: string }) => resolve(dirname(path)) !== resolve(getAgentDir());
    options.contextFiles = setup.contextFiles === "none" ? [] : options.contextFiles?.filter(isProjects);
  }
  if (instructions.length > 0) {
    options.appendSystemPrompt = [options.appendSystemPrompt, ...instructions].filter(Boolean).join("\n\n");
  }
  if (skills) {
    const from = { cwd: options.cwd, agentDir: getAgentDir(), skillPaths: skills, includeDefaults: false };
    options.skills = loadSkills(from).skills;
  }
}
