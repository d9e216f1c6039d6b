// The frozen sample journal, read by today's programs.

import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Snapshot } from "../../extension/wire.ts";
import { TestClient } from "../../tools/rig/client.ts";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { inSandbox } from "../support/scenario.ts";
import { json, log } from "./scenes.ts";

const frozen = (name: string) => join(REPOSITORY, "migrations/format-1", name);

inSandbox("format 1 replays to its frozen view, and a daemon carries it on", async (box) => {
  const journal = join(box.agentDir, "subagents/journals/sample_1");
  cpSync(frozen("journal"), journal, { recursive: true });
  const view: Snapshot = JSON.parse(readFileSync(frozen("view.json"), "utf8"));
  assert.deepEqual(await json(box, 0, "replay", "--at", String(view.seq)), view);

  const entries = await log(box);
  const golden = readFileSync(frozen("records.txt"), "utf8").trimEnd().split("\n");
  assert.deepEqual(
    entries.map(({ seq, kind, hash }) => `${seq} ${kind} ${hash}`),
    golden.map((line) => line.replace(/\w+(?=\w{64}$)/, "")),
  );
  for (const args of [["verify"], ["stats"], ["timeline"], ...view.children.map(({ id }) => ["show", id])]) {
    const { code, stderr } = await box.inspect(...args);
    assert.deepEqual([code, stderr], [0, ""], args.join(" "));
  }

  const client = await TestClient.connect(box, { journal });
  assert.ok((await client.snapshot()).seq > view.seq);
  assert.deepEqual((await log(box)).slice(0, entries.length), entries);
});
