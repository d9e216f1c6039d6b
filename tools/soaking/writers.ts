// Watches for a process of a child that is alive while no lock names that child.

import { mkdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { isAlive } from "../rig/processes.ts";
import type { Sandbox } from "../rig/sandbox.ts";

/** Looks whenever a lock changes, and in between. The returned function stops it and gives the run ids. */
export function watchWriters(box: Sandbox): () => string[] {
  const unlocked = new Set<string>();
  const look = () => {
    // In this order: a lock is taken before its first process starts, and must outlast the last.
    const writers = box.processes();
    const locks = box.locks().map(contents).join();
    for (const { pid, run } of writers) if (run && !locks.includes(run) && isAlive(pid)) unlocked.add(run);
  };
  const sessions = join(box.agentDir, "subagents/sessions");
  mkdirSync(sessions, { recursive: true, mode: 0o700 });
  const watcher = watch(sessions, (_, name) => name?.endsWith(".subagent-lock") && look());
  const timer = setInterval(look, 200);
  return () => {
    watcher.close();
    clearInterval(timer);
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
