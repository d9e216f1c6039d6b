import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";

test("a short soak of kills during changes to the checkout costs nothing", () => {
  const args = [join(REPOSITORY, "tools/soaking/workspaces/main.ts"), "--kills", "10"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /^10 kills.*\nduring: \d.*\n( +0 [^\n]*\n){5}$/s);
});
