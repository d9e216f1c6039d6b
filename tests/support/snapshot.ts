// Checked-in copies of what is promised to other programs.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function assertSnapshot(name: string, actual: string): void {
  const file = join(import.meta.dirname, "../snapshots", name);
  if (process.env.UPDATE_GENERATED) writeFileSync(file, actual);
  const pinned = existsSync(file) ? readFileSync(file, "utf8") : "";
  const [before, after] = [new Set(pinned.split("\n")), new Set(actual.split("\n"))];
  const lines = (sign: string, ours: Set<string>, theirs: Set<string>) =>
    [...ours].filter((line) => !theirs.has(line)).map((line) => `${sign} ${line}`);
  const changes = [...lines("-", before, after), ...lines("+", after, before)].join("\n");
  const advice = "if that breaks no caller, run this test with UPDATE_GENERATED=1";
  assert.ok(actual === pinned, `tests/snapshots/${name} has changed; ${advice}\n${changes}`);
}
