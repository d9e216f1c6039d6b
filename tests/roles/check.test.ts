// Checking roles and settings without launching anything.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describeRoles } from "../../extension/tools/description.ts";
import { inSandbox, withParent } from "../support/scenario.ts";

const AUDITOR = "---\ndescription: Audits \u{202e}code\ntools: Read, Glob\ncolor: red\n---\nAudit it.";
const files = {
  "agent/subagents.json": '{\n"roles": {"scout": {"model": "other"}}}',
  "project/.claude/agents/auditor.md": AUDITOR,
  "project/.pi/agents/broken.md": "---\nmaxTurns: many\n---",
};

inSandbox(
  "pi-sub-inspect roles shows each value with its source, and exits with 1 on problems",
  async (box) => {
    const own = await box.inspect("roles", "--json");
    const scout = JSON.parse(own.stdout).roles.find(({ name }: { name: string }) => name === "scout");
    assert.equal(own.code, 0);
    assert.deepEqual(scout.model, { value: "other", source: { file: join(box.agentDir, "subagents.json"), line: 2 } });
    assert.deepEqual(scout.thinking, { value: "low", source: null });
    assert.doesNotMatch(own.stdout, /auditor/);

    const all = await box.inspect("roles", "--project", ".");
    assert.equal(all.code, 1);
    assert.match(all.stdout, /^ {2}tools +\.claude\/agents\/auditor\.md:3 +read, find$/m);
    assert.match(all.stdout, /Audits \ufffdcode/);
    assert.match(all.stdout, /^ignored: .*auditor\.md, line 4: color: unknown key$/m);
    assert.match(all.stdout, /^broken\n {2}cannot be used: .*broken\.md, line 2: maxTurns is "many"/m);

    const one = await box.inspect("roles", "--json", "--project", ".", ".claude/agents/auditor.md");
    const names = JSON.parse(one.stdout).roles.map(({ name }: { name: string }) => name);
    assert.deepEqual([one.code, names], [0, ["auditor"]]);

    const settings = await box.inspect("roles", box.write("draft.json", '{\n"maxDepth": 9}'));
    assert.equal(settings.code, 1);
    assert.match(settings.stdout, /draft\.json, line 2: maxDepth is 9, but must be a whole number from 1 to 8/);
    assert.equal((await box.inspect("roles", "missing.md")).code, 2);
  },
  { files },
);

inSandbox(
  "set-role saves a value, resets it, and refuses a bad one",
  async (box) => {
    const saved = () => readFileSync(join(box.agentDir, "subagents.json"), "utf8");
    assert.equal((await box.inspect("set-role", "scout", "model", "thinker")).code, 0);
    assert.equal(saved(), files["agent/subagents.json"].replace("other", "thinker"));
    assert.match((await box.inspect("set-role", "scout", "thinking", "hard")).stderr, /unknown effort hard/);
    assert.equal((await box.inspect("set-role", "scout", "model")).code, 0);
    assert.deepEqual(JSON.parse(saved()), {});
  },
  { files },
);

withParent(
  "/subagents doctor gives versions, the store and each problem, and starts no daemon",
  async (parent, box) => {
    const report = await parent.command("/subagents doctor");
    assert.match(report, /^pi-subagents-journal \d\S+, Pi \d\S+, Node \d/);
    assert.match(report, /^Daemon: .*\/pi-subd$/m);
    assert.match(report, /^Store: .*, writable, empty$/m);
    assert.match(report, /^Roles: artisan, auditor, general, scout, sentinel \(native toolset\)$/m);
    assert.match(report, /^Ignored:\n {2}.*color: unknown key\nProblems:\n {2}.*broken\.md, line 2: maxTurns/m);
    box.write("agent/subagents.json", '{\n\n"wake": maybe}');
    assert.match(await parent.command("/subagents doctor"), /none can be launched.*\n.*\n.*json, line 3: invalid JSON/);
    assert.deepEqual(box.journals(), []);
  },
  { files, args: ["--approve"] },
);

withParent(
  "/subagents doctor reads nothing of an untrusted project",
  async (parent) => {
    const report = await parent.command("/subagents doctor");
    assert.match(report, /not trusted.*\nRoles: artisan, general, scout, sentinel .*\nNo problems\.$/);
  },
  { files, args: ["--no-approve"] },
);

inSandbox("the built-in roles are described in at most 330 bytes", async (box) => {
  const text = describeRoles(JSON.parse((await box.inspect("overview")).stdout).roles);
  assert.match(text, /artisan: .*; general: .*; scout: .*; sentinel: /);
  assert.ok(Buffer.byteLength(text) <= 330, text);
});
