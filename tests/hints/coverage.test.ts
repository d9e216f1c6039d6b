// Fails when the source gains a hint that no test accounts for.

import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { FOLLOWED_ELSEWHERE, NOT_FOLLOWED } from "./exceptions.ts";
import { hintsInSource, quotes } from "./source.ts";

function linesOf(...patterns: string[]): string[] {
  const files = globSync(patterns, { cwd: REPOSITORY, exclude: ["**/node_modules", "tests/hints/exceptions.ts"] });
  return files.flatMap((file) => readFileSync(join(REPOSITORY, file), "utf8").split("\n"));
}

const hints = hintsInSource();
const listed = Object.keys({ ...FOLLOWED_ELSEWHERE, ...NOT_FOLLOWED });

test("every hint in the source is quoted by a test in this folder, or listed in exceptions.ts", () => {
  const lines = linesOf("tests/hints/*.test.ts", "tests/hints/follow.ts");
  const unquoted = hints.filter((hint) => !listed.includes(hint.wording) && !lines.some((line) => quotes(line, hint)));
  assert.deepEqual([...new Set(unquoted.map(({ file, wording }) => `${file}: ${wording}`))], []);
});

test("every exception names a hint and a test that still exist", () => {
  const lines = linesOf("tests/**/*.test.ts", "tools/scripts/*.ts");
  const goneHints = listed.filter((wording) => !hints.some((hint) => hint.wording === wording));
  const goneTests = Object.values(FOLLOWED_ELSEWHERE).filter((name) => !lines.some((line) => line.includes(name)));
  assert.deepEqual([...goneHints, ...goneTests], []);
});
