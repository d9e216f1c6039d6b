// Pins every `--json` output: each field's path and type, and the words that a field may hold.

import assert from "node:assert/strict";
import { cpSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Snapshot } from "../../extension/wire.ts";
import { onBench } from "../support/bench.ts";
import { assertSnapshot } from "../support/snapshot.ts";
import { json, SAMPLE } from "./scenes.ts";

const WORDS = /\.(kind|status|outcome|taskOutcome|cause|activity|errorKind|proof|phase|context|reason|workspace)$/;
const KEYED_BY_NAME = /\.(byModel|byRole)$/;

function record(shapes: Map<string, Set<string>>, path: string, value: unknown): void {
  const add = (type: string) => shapes.set(path, (shapes.get(path) ?? new Set()).add(type));
  if (Array.isArray(value)) {
    add("list");
    for (const item of value) record(shapes, `${path}[]`, item);
  } else if (typeof value === "object" && value && !path.endsWith(".result")) {
    for (const [key, inner] of Object.entries(value))
      record(shapes, `${path}.${KEYED_BY_NAME.test(path) ? "*" : key}`, inner);
  } else if (typeof value === "string" && WORDS.test(path) && /^\w+$/.test(value)) add(`"${value}"`);
  else add(value === null ? "null" : typeof value);
}

onBench("every --json output keeps its shape", async (bench) => {
  const { box } = bench;
  const shapes = new Map<string, Set<string>>();
  const pin = async (command: string, ...args: string[]) => {
    const { stdout, stderr } = await box.inspect(command, ...args, "--json");
    assert.notEqual(stdout, "", stderr);
    for (const line of stdout.trimEnd().split("\n")) record(shapes, command, JSON.parse(line));
  };

  for (const command of ["log", "replay", "timeline", "stats", "verify"]) await pin(command, SAMPLE);
  for (const { id } of (await json<Snapshot>(box, 0, "replay", SAMPLE)).children) await pin("show", id, SAMPLE);
  box.write("agent/agents/auditor.md", "---\ntools: read\nmodel: scripted/plain\ncolour: red\n---\nLook.");
  box.write("agent/agents/broken.md", "---\ntools: [\n---\n");
  await pin("roles");

  // A run whose supervisor was killed, a lock that is not ours, a damaged journal and an old session.
  const child = await bench.hung([{ shell: "echo ready; exec sleep 600", setsid: true }]);
  await bench.end(bench.supervisor(child));
  await bench.wait(child);
  const garbage = box.write("agent/subagents/sessions/other.jsonl.subagent-lock", "?");
  cpSync(SAMPLE, bench.journal("damaged_1"), { recursive: true });
  rmSync(join(bench.journal("damaged_1"), "db"), { recursive: true });

  await pin("verify", bench.journal("damaged_1"));
  for (const command of ["list", "audit"]) await pin(command);
  utimesSync(box.write("agent/subagents/sessions/00000000-0000-4000-8000-000000000001.jsonl", "{}"), 0, 0);
  await pin("gc", "--dry-run");
  // For its kept work. It goes before the repair, since the paths that it names are made up.
  cpSync(SAMPLE, bench.journal("sample_1"), { recursive: true });
  await pin("audit");
  rmSync(bench.journal("sample_1"), { recursive: true });
  await pin("audit", "--repair", "--force", garbage);

  const commands = (await box.inspect("--help")).stdout.split("Commands:")[1]?.split("Options:")[0] ?? "";
  const pinned = new Set([...shapes.keys()].map((path) => path.split(".")[0])).add("help");
  assert.deepEqual(pinned, new Set(commands.match(/(?<=^ {2})\w+/gm)), "every command is pinned");
  const lines = [...shapes].flatMap(([path, types]) => [...types].map((type) => `${path}: ${type}\n`));
  assertSnapshot("inspect-json.txt", lines.sort().join(""));
});
