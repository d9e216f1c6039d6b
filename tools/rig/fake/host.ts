// A parent as the daemon sees it, whose children are fakes.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../../extension/wire.ts";

export interface Place {
  root: string;
  cwd: string;
  env: Record<string, string>;
}

export function fakeLog({ root }: Place): string {
  return join(root, "fake.log");
}

/** Without it, stripping the types doubles a start. */
export function compileCache({ root }: Place): Record<string, string> {
  return { NODE_COMPILE_CACHE: join(root, "tmp/node-compile-cache") };
}

export function fakeHost(place: Place): Host {
  return {
    cwd: place.cwd,
    env: { ...place.env, ...compileCache(place), FAKE_LOG: fakeLog(place) },
    node: process.execPath,
    cli: join(import.meta.dirname, "child.ts"),
    probeExtension: "probe.ts",
    extensions: [],
    flags: [],
    excludedTools: [],
    refusesProjects: false,
    projectExtensions: [],
    sessionFile: join(place.root, "parent.jsonl"),
    model: "fake/plain",
    thinking: null,
    models: [
      { id: "fake/plain", efforts: ["off"] },
      // The child itself knows only the first two.
      { id: "fake/thinker", efforts: ["off", "low", "high"] },
    ],
    activeTools: ["read", "bash", "edit", "subagent"],
    callableTools: ["grep"],
    allTools: ["read", "bash", "edit", "grep", "ls", "subagent"],
    trustedDirs: null,
  };
}

/** Skips a line that a kill tore, or that is still being written. */
export function readLines<T>(file: string): T[] {
  return (existsSync(file) ? readFileSync(file, "utf8").split("\n") : []).flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });
}
