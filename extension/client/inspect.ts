// Runs `pi-sub-inspect`, which answers without a daemon.

import { execFile, spawnSync } from "node:child_process";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { binaryPath, startFailure } from "./binary.js";

const HAS_FINDINGS = 1;

/** Findings are an answer, not a failure. */
export function inspect(args: string[], signal?: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(binaryPath("pi-sub-inspect"), args, { ...options(), signal }, (error, stdout, stderr) => {
      // The system's loader also exits with 1, but prints nothing to stdout.
      if (!error || (error.code === HAS_FINDINGS && stdout)) resolve(stdout.trimEnd());
      else reject((!signal?.aborted && startFailure("pi-sub-inspect")) || new Error(stderr.trim() || error.message));
    });
  });
}

/** For the commands that take milliseconds, where Pi wants its answer at once. */
export function inspectSync(args: string[], { input = "", findingsAreFine = false } = {}): string {
  const program = binaryPath("pi-sub-inspect");
  const { status, stdout, stderr, error } = spawnSync(program, args, { ...options(), input, timeout: 30_000 });
  if (status === 0 || (status === HAS_FINDINGS && findingsAreFine && stdout)) return stdout;
  throw (
    startFailure("pi-sub-inspect") ?? new Error(error?.message ?? (stderr.trim() || `pi-sub-inspect ${args[0]} failed`))
  );
}

/** Pi does not put a package's programs on the PATH. */
export function inPiTerms(report: string): string {
  return report
    .replaceAll("`pi-sub-inspect audit --repair`", "`/subagents audit repair`")
    .replaceAll("`pi-sub-inspect ", () => `\`${binaryPath("pi-sub-inspect")} `);
}

function options() {
  // Through the environment, where a directory that does not exist yet is no mistake.
  const env = { ...process.env, PI_CODING_AGENT_DIR: getAgentDir(), NO_COLOR: "1" };
  return { env, encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY } as const;
}
