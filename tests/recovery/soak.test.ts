import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";

test("a short soak of kills costs nothing", () => {
  const args = [join(REPOSITORY, "tools/soaking/main.ts"), "--kills", "34", "--real", "4"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /^34 kills, 4 with real Pi.*\nended: .*\b[1-9]\d* completed.*\n( +0 [^\n]*\n){8}$/s);
  assert.match(stdout, /[1-9]\d* nested.*\nmessages: [1-9]\d* to the session; .*[1-9]\d* delivered/);
});
