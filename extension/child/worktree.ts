// Makes a child in a worktree like one in the project, and like one that was started in the worktree.

import { sep } from "node:path";
import { getAgentDir, loadProjectContextFiles } from "@earendil-works/pi-coding-agent";
import type { ChildSetup, Fence } from "../wire.ts";

type ContextFile = ReturnType<typeof loadProjectContextFiles>[number];

/** Pi found `loaded` by walking up from the worktree, which lies in Pi's own folder and not where the project does. */
export function contextFilesInWorktree(loaded: ContextFile[], { worktree, origin }: Fence): ContextFile[] {
  if (process.argv.some((word) => word === "--no-context-files" || word === "-nc")) return loaded;
  const isIn = (folder: string, { path }: ContextFile) => path.startsWith(folder + sep);
  const above = loadProjectContextFiles({ cwd: origin, agentDir: getAgentDir() }).filter(
    (file) => !isIn(origin, file) || isIn(getAgentDir(), file),
  );
  return [...above, ...loaded.filter((file) => isIn(worktree, file))];
}

/** When a spare switches to a session in a worktree, Pi moves its tools there but not its process. */
export function moveInto(cwd: string, env: NonNullable<ChildSetup["movedEnv"]>): void {
  process.chdir(cwd);
  for (const [name, value] of Object.entries(env)) {
    if (typeof value === "string") process.env[name] = value;
    else delete process.env[name];
  }
}
