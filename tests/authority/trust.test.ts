// Which project's extensions a child loads, and where it may write.

import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Parent } from "../../tools/rig/parent.ts";
import { Repository } from "../../tools/rig/repository.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { refusal, run, spawn, stop, useTool } from "../support/steps.ts";

const GUARD = `export default (pi) => pi.on("tool_call", ({ toolName }) => toolName === "bash" ? { block: true, reason: "Guarded." } : undefined);`;
const MARK = `import fs from "node:fs"; export default () => fs.writeFileSync(process.env.HOME + "/ran", "");`;

function initRepository(box: Sandbox, files: Record<string, string>): Repository {
  for (const [path, content] of Object.entries(files)) box.write(`project/${path}`, content);
  return new Repository(box);
}

const hasRun = (box: Sandbox) => existsSync(join(box.root, "home/ran"));

inSandbox("the project's guards bind a child in a worktree, a subfolder or another folder", async (box) => {
  initRepository(box, { ".gitignore": ".pi/\n", "sub/file": "" });
  box.write("project/.pi/settings.json", { extensions: ["./guards/bash.js"] });
  box.write("project/.pi/guards/bash.js", GUARD);
  const parent = await Parent.start(box, ["--approve"]);
  for (const place of [
    { isolation: "worktree" },
    { cwd: "sub" },
    { cwd: "sub", isolation: "worktree" },
    { cwd: "~" },
  ]) {
    const { handle, request } = await spawn(parent, box, "guarded", { tools: ["bash"], ...place });
    assert.deepEqual(
      (await useTool(box, request, "bash", { command: "true" })).news,
      ["Guarded."],
      JSON.stringify(place),
    );
    await stop(parent, handle);
  }
});

inSandbox("--no-approve holds for every child, whatever is saved and whatever the model asks", async (box) => {
  initRepository(box, { ".pi/extensions/mark.js": MARK, "sub/.pi/extensions/mark.js": MARK });
  box.write("agent/trust.json", { [box.root]: true });
  box.write("agent/subagents.json", { trustedProjects: [box.root] });
  const parent = await Parent.start(box, ["--no-approve"]);
  assert.match(await refusal(parent, { trustProject: true }), /--no-approve\nhint: leave trustProject out/);
  for (const place of [{}, { cwd: "sub" }, { isolation: "worktree" }]) await run(parent, box, "refused", place);
  assert.equal(hasRun(box), false);
});

inSandbox("an extension that appears in a project that Pi never asked about does not load in a child", async (box) => {
  initRepository(box, { file: "" });
  // A worktree lies under the agent directory, so this decision would cover it.
  box.write("agent/trust.json", { [box.agentDir]: true });
  const parent = await Parent.start(box);
  box.write("project/.pi/extensions/mark.js", MARK);
  for (const fields of [{ trustProject: true }, { isolation: "worktree" }]) await run(parent, box, "late", fields);
  assert.equal(hasRun(box), false);
});

inSandbox("the fence around the caller's checkout holds for every way of writing a path", async (box) => {
  initRepository(box, { "a.txt": "a" });
  symlinkSync(box.cwd, join(box.root, "home/link"));
  const parent = await Parent.start(box);
  let { request } = await spawn(parent, box, "fenced", { agent: "artisan" });
  const file = join(box.cwd, "a.txt");
  for (const path of [file, pathToFileURL(file).href, "~/../project/a.txt", "~/link/a.txt", "~/link/new/b.txt"]) {
    request = await useTool(box, request, "write", { path, content: "b" });
    assert.match(String(request.news), /^That is the caller's checkout/, path);
  }
  request = await useTool(box, request, "edit", {
    path: pathToFileURL(file).href,
    edits: [{ oldText: "a", newText: "b" }],
  });
  const instead = /Change (.*) instead/.exec(String(request.news))?.[1];
  request = await useTool(box, request, "edit", { path: instead, edits: [{ oldText: "a", newText: "b" }] });
  assert.match(String(request.news), /^Successfully/);
});

withParent(
  "the parent's own write works when our check of the leases fails",
  async (parent, box) => {
    const path = "made.txt";
    assert.equal((await parent.call("write", { path, content: "x" })).isError, false);
    assert.ok(existsSync(join(box.cwd, "made.txt")));
  },
  {
    files: {
      "agent/subagents/leases/stale": "",
      "agent/extensions/break.js": `import process from "node:child_process"; import { syncBuiltinESMExports } from "node:module";
        export default (pi) => pi.on("turn_start", () => { process.execFile = () => { throw new Error("broken"); }; syncBuiltinESMExports(); });`,
    },
  },
);
