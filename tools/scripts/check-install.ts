// The git installation clones HEAD and builds it from nothing, which takes minutes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Parent } from "../rig/parent.ts";
import { REPOSITORY, Sandbox } from "../rig/sandbox.ts";

const NAME = "pi-subagents-journal";

/** With the caller's own environment, which npm and cargo need to reach their registries. */
function run(box: Sandbox, program: string, args: string[], env: object = {}): string {
  return execFileSync(program, args, {
    cwd: box.cwd,
    env: { ...process.env, PI_CODING_AGENT_DIR: box.agentDir, ...env },
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
  }).trim();
}

/** `install` returns the path of the installed pi-sub-inspect. */
async function check(source: string, install: (box: Sandbox) => string): Promise<void> {
  const box = await Sandbox.create({ settings: { packages: [] } });
  try {
    const inspect = install(box);
    const parent = await Parent.start(box);
    const running = parent.subagent({ command: "run", prompt: "[[child]] Say hello." });
    (await box.model.next("child")).say("Hello.");
    assert.equal((await running).child.output, "Hello.");
    const daemon = box.daemons()[0]?.args[0];
    assert.ok(daemon?.startsWith(box.agentDir), `the daemon is ${daemon}`);
    assert.match(run(box, inspect, ["show", "sa-1"]), /^sa-1 completed/);
    console.log(`ok: installed from ${source}, it delegated a task`);
  } finally {
    await box.close();
  }
}

await check("the tarball", (box) => {
  const tarball = run(box, join(REPOSITORY, "tools/pack"), [box.root]);
  run(box, box.pi, ["install", `npm:${NAME}@file:${tarball}`]);
  return join(box.agentDir, "npm/node_modules/.bin/pi-sub-inspect");
});

await check("git, with pi-sub-inspect from cargo install", (box) => {
  // Pi takes no file: URL for git, so git is told where that host really is.
  const redirect = {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.${pathToFileURL(REPOSITORY)}.insteadOf`,
    GIT_CONFIG_VALUE_0: `https://localhost/local/${NAME}`,
  };
  run(box, box.pi, ["install", `git:localhost/local/${NAME}`], redirect);
  run(box, "cargo", ["install", "--quiet", "--locked", "--path", REPOSITORY, "--root", box.root]);
  return join(box.root, "bin/pi-sub-inspect");
});
