// Whatever the parent's command line binds it to, binds its children.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PI_FLAGS } from "../../extension/session/flags.ts";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { withParent } from "../support/scenario.ts";
import { collect, filesHolding, quitAll, refusal, run, spawn, stop, useTool } from "../support/steps.ts";

const PI_PACKAGE = join(REPOSITORY, "node_modules/@earendil-works/pi-coding-agent");
const skill = (name: string) => `---\nname: ${name}\ndescription: The ${name} skill\n---\nDo it.`;

test("every flag that Pi documents is classified, and no other", () => {
  // The rest of the page is about subcommands, such as `pi install`, which start no session.
  const page = readFileSync(join(PI_PACKAGE, "docs/cli.md"), "utf8");
  const lines = page
    .slice(0, page.indexOf("## Package commands"))
    .split("\n")
    .filter((line) => /^(- |\| )`-/.test(line));
  const documented = lines.flatMap((line) => line.split(/<br>| \| /)[0]?.match(/--[a-z][a-z-]*/g) ?? []);
  assert.deepEqual([...new Set(documented)].sort(), Object.keys(PI_FLAGS).sort());
});

const FORBID = `export default (pi) => {
  pi.registerFlag("forbid", { type: "string" });
  pi.on("tool_call", ({ input }) => input.command?.includes(pi.getFlag("forbid")) ? { block: true, reason: "Forbidden." } : undefined);
};`;
const MARK = `import fs from "node:fs"; export default () => fs.writeFileSync(process.env.HOME + "/ran", "");`;

withParent(
  "an extension's flag, each opt-out and each resource given by flag reach a child, in any directory",
  async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "bound", { agent: "general", cwd: "sub" });
    assert.match(request.systemText, /You are terse\..*Added by file\./s);
    assert.match(request.systemText, /The given skill/);
    assert.doesNotMatch(request.systemText, /The installed skill|Rule seven/);
    assert.deepEqual([request.toolNames.includes("grep"), request.toolNames.includes("find")], [false, true]);
    const blocked = await useTool(box, request, "bash", { command: "echo two words" });
    assert.deepEqual(blocked.news, ["Forbidden."]);
    const marked = await useTool(box, blocked, "bash", { command: "echo child=$PI_SUBAGENT_CHILD" });
    assert.match(String(marked.news), /child=1/);
    assert.equal(existsSync(join(box.root, "home/ran")), false);
    await stop(parent, handle);
  },
  {
    args: [
      ...["-ne", "-e", REPOSITORY, "-e", "forbid.js", "--forbid", "two words", "-nc", "-ns", "--skill", "given"],
      ...["--system-prompt", "You are terse.", "--append-system-prompt", "added.md", "-xt", "gr*"],
    ],
    files: {
      "project/forbid.js": FORBID,
      "project/added.md": "Added by file.",
      "project/given/SKILL.md": skill("given"),
      "project/AGENTS.md": "Rule seven.",
      "project/sub/file": "",
      "agent/skills/installed/SKILL.md": skill("installed"),
      "agent/extensions/mark.js": MARK,
    },
  },
);

withParent(
  "Pi's plan mode binds a child when it is switched on during the session, and not after it is switched off",
  async (parent, box) => {
    const removes = async () => {
      const file = box.write("project/keep.txt", "");
      const { handle, request } = await spawn(parent, box, "planner", { agent: "general" });
      await useTool(box, request, "bash", { command: "rm keep.txt" });
      await stop(parent, handle);
      await parent.finish();
      return !existsSync(file);
    };
    await parent.command("/plan");
    assert.equal(await removes(), false);
    await parent.command("/plan");
    assert.equal(await removes(), true);
  },
  { args: ["-e", join(PI_PACKAGE, "examples/extensions/plan-mode")] },
);

const KEY = "key-5d41402abc";

withParent(
  "--api-key and a model outside the catalogue reach a child, and the key is on no command line and in no file",
  async (parent, box) => {
    const { handle, child, request } = await spawn(parent, box, "keyed", { tools: ["bash"] });
    assert.deepEqual([request.body.model, request.authorization], ["brand-new", `Bearer ${KEY}`]);
    const own = box.processes().filter(({ run, args }) => run === child.id || args.includes(child.id));
    assert.ok(own.length > 0 && own.every(({ args }) => !args.join().includes(KEY)));
    const listed = await useTool(box, request, "bash", { command: "env" });
    assert.ok(!String(listed.news).includes(KEY));
    listed.say("Done.");
    await collect(parent, handle);
    assert.equal((await run(parent, box, "keyed", { resume: handle })).request.body.model, "brand-new");
    assert.equal((await run(parent, box, "listed", { model: "other" })).request.authorization, `Bearer ${KEY}`);
    await quitAll(parent, box);
    assert.deepEqual(filesHolding(box.root, KEY), []);
  },
  { args: ["--model", "scripted/brand-new", "--api-key", KEY] },
);

withParent(
  "under --no-session a child saves nothing, unless the call says so",
  async (parent, box) => {
    assert.equal((await run(parent, box, "secret", { description: "secret title" })).child.sessionFile, undefined);
    assert.match(await refusal(parent, { context: "fork" }), /not saved\nhint: .*set persist: true/);
    assert.deepEqual(filesHolding(box.agentDir, "secret"), []);
    const forking = parent.subagent({ command: "spawn", prompt: "Go on.", context: "fork", persist: true });
    assert.ok((await forking).child.sessionFile);
  },
  { args: ["--no-session"] },
);
