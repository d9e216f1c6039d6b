// Watches for a process of a child that is alive while no lock names that child.

import { existsSync, mkdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { isAlive, type Process } from "../rig/processes.ts";
import type { Sandbox } from "../rig/sandbox.ts";

/** Looks whenever a lock changes, and in between. The returned function stops it and gives the run ids. */
export function watchWriters(box: Sandbox): () => string[] {
  const unlocked = new Set<string>();
  const sessions = join(box.agentDir, "subagents/sessions");
  // A spare writes nothing, and has no lock, until it is given a task.
  const isWriter = ({ run, wasSpare }: Process) => !wasSpare || existsSync(join(sessions, `${run}.jsonl`));
  const look = () => {
    // In this order: a lock is taken before its first writer starts, and must outlast the last.
    const writers = box.processes().filter(isWriter);
    const locks = box.locks().map(contents).join();
    for (const { pid, run } of writers) if (run && !locks.includes(run) && isAlive(pid)) unlocked.add(run);
  };
  mkdirSync(sessions, { recursive: true, mode: 0o700 });
  // One look for each burst: on a busy machine, a look for each event falls ever further behind.
  let pending: NodeJS.Immediate | undefined;
  const watcher = watch(sessions, (_, name) => {
    if (!name?.endsWith(".subagent-lock")) return;
    clearImmediate(pending);
    pending = setImmediate(look);
  });
  const timer = setInterval(look, 200);
  return () => {
    watcher.close();
    clearInterval(timer);
    clearImmediate(pending);
    return [...unlocked];
  };
}

function contents(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}
