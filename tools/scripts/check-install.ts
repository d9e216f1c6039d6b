// Installs the package in each way that users do, and delegates a task from each installation.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { packAll } from "../rig/packages.ts";
import { Parent } from "../rig/parent.ts";
import { startRegistry } from "../rig/registry.ts";
import { REPOSITORY, Sandbox } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";

const NAME = "pi-subagents-journal";
const BUILD_PATIENCE_MS = 30 * 60_000;

const scratch = mkdtempSync(join(tmpdir(), "pi-install-"));
execFileSync("npm", ["install", "--silent", "--prefix", scratch, "pnpm@12"], { stdio: "inherit" });
const NPM = execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim();
const PNPM = join(scratch, "node_modules/.bin/pnpm");
const packages = await packAll(scratch);
const registry = await startRegistry(packages);

/** The sandbox's PATH has no Rust, and its package manager runs no scripts. */
async function install(box: Sandbox, source: string, env: Record<string, string> = {}): Promise<void> {
  box.write("home/.npmrc", `registry=${registry.url}\nignore-scripts=true\n`);
  const { code, stdout, stderr } = await box.exec(box.pi, ["install", source], { PI_OFFLINE: "", ...env });
  assert.equal(code, 0, stdout + stderr);
}

async function check(how: string, manager: string, prepare: (box: Sandbox) => Promise<void>): Promise<void> {
  const box = await Sandbox.create({ settings: { packages: [], npmCommand: [manager] } });
  try {
    const began = performance.now();
    await prepare(box);
    const parent = await Parent.start(box);
    (await parent.turn()).call("subagent", { command: "run", prompt: "[[child]] Say hello." });
    const answered = new Set<unknown>();
    const request = await until(
      "the child's request",
      () => {
        const offer = parent.records.find(({ method, id }) => method === "confirm" && !answered.has(id));
        if (offer) parent.answer(offer, { confirmed: true });
        answered.add(offer?.id);
        assert.equal(box.model.of("parent")[1]?.news.join(), undefined, "the call failed");
        return box.model.take("child");
      },
      BUILD_PATIENCE_MS,
    );
    request.say("Hello.");
    assert.match((await parent.nextRequest()).news.join(), /Hello\./);
    const daemon = box.daemons()[0]?.args[0] ?? "";
    assert.ok(daemon.startsWith(box.root), `the daemon is ${daemon}`);
    assert.match((await box.exec(join(dirname(daemon), "pi-sub-inspect"), ["show", "sa-1"])).stdout, /^sa-1 completed/);
    const isStatic = !readFileSync(daemon).subarray(0, 4096).includes("ld-linux");
    const seconds = ((performance.now() - began) / 1000).toFixed(0);
    console.log(`ok: installed ${how} and delegated a task, in ${seconds} s${isStatic ? "" : " (linked dynamically)"}`);
  } finally {
    await box.close();
  }
}

try {
  for (const [name, manager] of Object.entries({ npm: NPM, pnpm: PNPM })) {
    await check(`with ${name}`, manager, async (box) => {
      await install(box, `npm:${NAME}`);
      for (const command of ["pi-sub", "pi-sub-inspect"]) {
        const linked = await box.exec(join(box.agentDir, "npm/node_modules/.bin", command), ["--version"]);
        assert.equal(linked.code, 0, linked.stderr);
      }
    });
  }
  await check("from the two tarballs", NPM, async (box) => {
    for (const { manifest, tarball } of packages) await install(box, `npm:${manifest.name}@file:${tarball}`);
  });
  if (!process.argv.includes("--no-git")) {
    await check("from git, built on first use,", NPM, async (box) => {
      // Pi takes no file: URL for git, so git is told where that host really is.
      await install(box, `git:localhost/local/${NAME}`, {
        GIT_CONFIG_COUNT: "1",
        GIT_CONFIG_KEY_0: `url.${pathToFileURL(REPOSITORY)}.insteadOf`,
        GIT_CONFIG_VALUE_0: `https://localhost/local/${NAME}`,
      });
      // Cargo needs the caller's own environment to find its toolchain and its registry.
      Object.assign(box.env, process.env, { PI_CODING_AGENT_DIR: box.agentDir, TMPDIR: box.env.TMPDIR });
    });
  }
} finally {
  registry.close();
  rmSync(scratch, { recursive: true });
}
