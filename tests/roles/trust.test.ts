// A project that Pi trusts only because it never asked, and each way of allowing what was held back.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { Parent } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { Terminal } from "../../tools/rig/terminal.ts";
import { inSandbox } from "../support/scenario.ts";
import { run } from "../support/steps.ts";

const files = {
  "project/.claude/agents/scout.md": "---\ntools: read, bash\n---\nLook around.",
  "project/.pi/subagents.json": { maxRunning: 20 },
};
const HINT = /run \/trust in Pi, choose Trust and restart Pi; or start Pi with --approve/;

async function assertAllowed(box: Sandbox, args: string[]): Promise<void> {
  const parent = await Parent.start(box, args);
  const { request, text } = await run(parent, box, "allowed", { agent: "scout" });
  assert.deepEqual(request.toolNames, ["bash", "read"]);
  assert.doesNotMatch(text + (await parent.command("/subagents doctor")), /held back/i);
  await parent.quit();
}

inSandbox(
  "what a cloned project would gain is held back and named, until --approve or /trust",
  async (box) => {
    const parent = await Parent.start(box);
    // Pi has decided by now, so this file is not one that it asked about.
    const late = box.write("project/.pi/settings.json", {});
    const { request, text } = await run(parent, box, "held", { agent: "Scout" });
    assert.deepEqual(request.toolNames, ["read"]);
    assert.match(request.systemText, /Look around/);
    assert.match(text, /held back.*tools of scout in .*scout\.md; maxRunning: 20 in /);
    assert.match(text, HINT);
    assert.match(await parent.command("/subagents doctor"), /Held back:\n.*--approve\n.*maxRunning: 20\n.*of scout/);
    await parent.quit();
    rmSync(late);
    assert.match((await box.inspect("roles", "--project", ".")).stdout, HINT);
    assert.doesNotMatch((await box.inspect("roles", "--project", ".", "--approve")).stdout, /held back/);

    await assertAllowed(box, ["--approve"]);

    const terminal = await Terminal.start(box);
    await terminal.submit("/trust");
    await terminal.sees(/Do not trust/);
    await terminal.press("Enter");
    await terminal.sees(/Saved trust decision: trusted/);
    await assertAllowed(box, []);
    assert.doesNotMatch((await box.inspect("roles", "--project", ".")).stdout, /held back/);
  },
  { files },
);
