// What the package costs a Pi that does not use it, and what it says to one that cannot.

import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Parent } from "../../tools/rig/parent.ts";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { inSandbox, withParent } from "../support/scenario.ts";

const MOST_BYTES = 3500;

withParent("a Pi that never delegates pays for one small flat tool, and starts no daemon", async (parent, box) => {
  const request = await parent.turn();
  box.write("agent/settings.json", { defaultProvider: "scripted", defaultModel: "plain" });
  const bare = await Parent.start(box, [], "unused");
  const without = await bare.turn();
  await bare.quit();
  assert.deepEqual(request.toolNames, [...without.toolNames, "subagent"].sort());
  const added = Buffer.byteLength(request.raw) - Buffer.byteLength(without.raw);
  console.log(`The tool adds ${added} bytes to a request.`);
  assert.ok(added <= MOST_BYTES, `${added} bytes`);

  const tool = request.body.tools?.find((it) => it.function.name === "subagent")?.function;
  assert.equal(tool?.parameters.type, "object");
  assert.doesNotMatch(JSON.stringify(tool?.parameters), /"(anyOf|oneOf|allOf|const|\$ref)"/);
  assert.match(String(tool?.description), /For broad searches, .* not a quick lookup .* brief it fully/s);

  for (const command of ["status", "wait"]) assert.equal((await parent.subagent({ command })).text, "No subagents.");
  assert.equal((await parent.subagent({ command: "stop", id: "sa-1" })).isError, true);
  await parent.finish();
  assert.equal(await parent.command("/subagents"), "No subagents.");
  assert.deepEqual(
    box.processes().map(({ pid }) => pid),
    [parent.process.pid],
  );
  await parent.quit();
  assert.equal(existsSync(join(box.agentDir, "subagents")), false);
});

inSandbox("an unsupported host is told what it lacks", async (box) => {
  const start = async (env: Record<string, string>, ...args: string[]) =>
    (await box.exec(box.pi, ["--mode", "rpc", ...args], env)).stderr;

  const installed = join(REPOSITORY, "node_modules/@earendil-works/pi-coding-agent");
  const manifest = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  box.write("older/package.json", { ...manifest, version: "1.2.9" });
  symlinkSync(join(installed, "dist"), join(box.root, "older/dist"));
  assert.match(await start({ PI_PACKAGE_DIR: join(box.root, "older") }), /needs Pi 1\.3\.0 or later, not 1\.2\.9/);

  // Extensions on the command line load first.
  const disguise = (name: string, code: string) =>
    start({}, "-e", box.write(name, `export default () => { ${code} };`));
  assert.match(await disguise("bun.js", `process.versions.bun = "1.3.0"`), /needs .* not the standalone binary/);
  const windows = `Object.defineProperty(process, "platform", { value: "win32" })`;
  assert.match(await disguise("windows.js", windows), /on Windows, use WSL/);
});
