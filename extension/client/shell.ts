// Runs `pi-sub`, and writes commands that the user can paste into a shell.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import type { SessionWork } from "../wire.ts";
import { binaryPath, findBinary } from "./binary.js";

/** The sessions that have work running. With `project`, those of that directory, and also their work that was cut short. */
export async function listWork(project?: string, signal?: AbortSignal): Promise<SessionWork[]> {
  const args = ["ps", "--json", ...(project ? ["--all", `--project=${project}`] : [])];
  const env = { ...process.env, PI_CODING_AGENT_DIR: getAgentDir() };
  const options = { env, signal, maxBuffer: Number.POSITIVE_INFINITY };
  const { stdout } = await promisify(execFile)(binaryPath("pi-sub"), args, options);
  const listing: { sessions: SessionWork[] } = JSON.parse(stdout);
  return listing.sessions;
}

/** Pi does not put a package's programs on the PATH, so this is a whole path unless the user has. */
export function shellCommand(): string {
  const isOnPath = (process.env.PATH ?? "").split(delimiter).some((dir) => existsSync(join(dir, "pi-sub")));
  return isOnPath ? "pi-sub" : shellWord(findBinary("pi-sub") ?? "pi-sub");
}

export function shellWord(text: string): string {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
