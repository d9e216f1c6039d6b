// Without a subreaper, the supervisor cannot see a shell that exits within milliseconds, nor what that shell leaves
// running. It then asks for the pid of every process that Pi starts. See src/process/tracker.rs.

import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { appendFileSync } from "node:fs";

export function logSpawnedProcesses(): void {
  const log = process.env.PI_SUBAGENT_SPAWN_LOG;
  // A Pi that one of the child's commands starts must not inherit the log.
  delete process.env.PI_SUBAGENT_SPAWN_LOG;
  if (!log) return;
  subscribe("child_process", (message) => {
    const spawned = (message as { process: ChildProcess }).process;
    spawned.once("spawn", () => {
      try {
        appendFileSync(log, `${spawned.pid}\n`);
      } catch {
        // A full disk must not fail the command.
      }
    });
  });
}
