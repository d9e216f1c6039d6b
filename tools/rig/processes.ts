// The processes that one sandbox has started, however they have been orphaned since. Linux only.

import { readdirSync, readFileSync } from "node:fs";

export interface Process {
  pid: number;
  parent: number;
  group: number;
  /** Pi replaces its arguments with its title. */
  args: string[];
  /** The run id of the subagent that it belongs to. */
  run: string | undefined;
  /** It was started ahead of any task. */
  wasSpare: boolean;
}

const [THREADS, START_TIME] = [17, 19];
/** Nothing older than this process can be in one of its sandboxes. */
const OWN_START = Number(status(process.pid)[START_TIME]);

/** Every process started in a sandbox inherits a path inside it, or is given one as an argument. */
export function processesUnder(root: string): Process[] {
  const pids = process.platform === "linux" ? readdirSync("/proc").map(Number).filter(Boolean) : [];
  return pids.flatMap((pid) => {
    const fields = status(pid);
    const [state, parent, group] = fields;
    if (!state || state === "Z" || Number(fields[START_TIME]) < OWN_START) return [];
    const [args, env] = [read(pid, "cmdline").split("\0"), read(pid, "environ").split("\0")];
    const isInside =
      env.includes(`TMPDIR=${root}/tmp`) || (isOurProgram(args) && args.some((arg) => arg.startsWith(`${root}/`)));
    const run = env.find((entry) => entry.startsWith("PI_SUBAGENT_RUN_ID="))?.split("=")[1];
    const wasSpare = env.some((entry) => entry.startsWith("PI_SUBAGENT_SPARE="));
    return isInside ? [{ pid, parent: Number(parent), group: Number(group), args, run, wasSpare }] : [];
  });
}

export function isAlive(pid: number): boolean {
  const fields = status(pid);
  // A process shows as a zombie once its first thread has gone, but its files stay open until the last has.
  return Boolean(fields[0]) && (fields[0] !== "Z" || Number(fields[THREADS]) > 1);
}

/** It may have ended meanwhile. */
export function kill(pid: number, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

function isOurProgram([program = ""]: string[]): boolean {
  return /\/pi-sub(d|-inspect)( \(deleted\))?$/.test(program);
}

function status(pid: number): string[] {
  const stat = read(pid, "stat");
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}
