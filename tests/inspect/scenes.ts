// Real sessions, played to the point that a test wants to inspect.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Parent } from "../../tools/rig/parent.ts";
import { isAlive, kill } from "../../tools/rig/processes.ts";
import { REPOSITORY, type Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";

/** What a terminal or a browser would obey. */
export const HOSTILE = '\x1b[2J\x1b]0;title\x07\x9b1m\u202e"><script>alert(1)</script>';

/** The frozen journal that holds every kind of event. */
export const SAMPLE = join(REPOSITORY, "migrations/format-1/journal");

/** Matches a character that must never reach a terminal. */
export const OBEYED = /(?![\n\t])[\p{Cc}\u202a-\u202e]/u;

export interface Finding {
  kind: string;
  handle?: string;
  lock?: string;
  pid?: number;
  evidence: string;
  remedy: string;
}

export interface Entry {
  seq: number;
  at: number;
  kind: string;
  hash: string;
  child?: string;
  text: string;
}

export async function log(box: Sandbox, ...args: string[]): Promise<Entry[]> {
  const lines = (await box.inspect("log", "--json", ...args)).stdout.split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export async function json<T>(box: Sandbox, code: number, ...args: string[]): Promise<T> {
  const finished = await box.inspect(...args, "--json");
  assert.equal(finished.code, code, `${args.join(" ")}: ${finished.stdout}${finished.stderr}`);
  return JSON.parse(finished.stdout);
}

/** The findings, which the exit code must agree with. */
export async function audit(box: Sandbox, ...args: string[]): Promise<Finding[]> {
  const { code, stdout, stderr } = await box.inspect("audit", "--json", ...args);
  assert.equal(stderr, "");
  const { findings, failures } = JSON.parse(stdout);
  assert.deepEqual(failures, []);
  assert.equal(code, findings.length > 0 ? 1 : 0);
  return findings;
}

/** Starts a child that leaves a process outside its group and then sits in a model request. Returns that pid. */
export async function spawnWithStray(parent: Parent, box: Sandbox, tag: string): Promise<number> {
  await parent.subagent({ command: "spawn", prompt: `[[${tag}]] Start the server.`, tools: ["bash"] });
  (await box.model.next(tag)).call("bash", { command: "setsid sleep 600 >/dev/null 2>&1 & echo $!" });
  return Number((await box.model.next(tag)).news[0]);
}

/** Kills parent, daemon and supervisors as one, so that none can tidy up after another. */
export async function killAllButChildren(parent: Parent, box: Sandbox): Promise<void> {
  const others = [...box.daemons(), ...box.supervisors()].map(({ pid }) => pid);
  for (const pid of others) kill(pid, "SIGSTOP");
  await parent.crash();
  for (const pid of others.reverse()) kill(pid);
  await until("them to die", () => !others.some(isAlive));
  await until("the children to notice", () => !box.processes().some(({ args }) => args[0]?.startsWith("pi")));
}

/** The hash of every file under `dir`. */
export function fingerprint(dir: string): Record<string, string> {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  const hash = (path: string) => createHash("sha1").update(readFileSync(path)).digest("hex");
  return Object.fromEntries(paths.map((path) => [path.slice(dir.length + 1), hash(path)]));
}
