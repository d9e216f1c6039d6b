// Gives a child in a worktree the instructions of the folders above the project, as a child in the project has them.

import { sep } from "node:path";
import { getAgentDir, loadProjectContextFiles } from "@earendil-works/pi-coding-agent";
import type { Fence } from "../wire.ts";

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
