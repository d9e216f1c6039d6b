// What happens when the native programs are missing or cannot start. Each test installs its own copy of the extension.

import assert from "node:assert/strict";
import { chmodSync, cpSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { BUILT, PLATFORM_PACKAGE, PROGRAMS } from "../../extension/client/binary.js";
import { installMain } from "../../tools/rig/packages.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { REPOSITORY, type Sandbox } from "../../tools/rig/sandbox.ts";
import { inSandbox } from "../support/scenario.ts";
import { run } from "../support/steps.ts";

const LAUNCH = { command: "run", prompt: "[[child]] Work." };
const TARGET = `target/${basename(BUILT)}`;
/** Stands in for cargo, and links to the programs that the tests have built already. */
const CARGO = `#!/bin/sh
printf '    Building [==>  ] 7/9: sled\\r' >&2
mkdir -p ${TARGET} && ln -s ${PROGRAMS.map((name) => join(BUILT, name)).join(" ")} ${TARGET}`;

const settings = { packages: ["../node_modules/copy"] };

function install(box: Sandbox, ...extra: string[]): void {
  for (const part of ["package.json", "index.ts", "extension", ...extra]) {
    cpSync(join(REPOSITORY, part), join(box.root, "node_modules/copy", part), { recursive: true });
  }
  box.env.PATH = `${box.root}/bin:${box.env.PATH}`;
}

function program(box: Sandbox, path: string, script: string): void {
  chmodSync(box.write(path, script), 0o755);
}

async function answerOffer(parent: Parent, confirmed: boolean): Promise<void> {
  const offer = await parent.record("the offer to build", ({ method }) => method === "confirm", parent.records.length);
  parent.answer(offer, { confirmed });
}

inSandbox(
  "in a clone, the first use offers to build, shows why that fails or how far it is, and then goes on",
  async (box) => {
    install(box, "tools/build");
    program(box, "bin/cargo", "#!/bin/sh\necho 'error: linker `cc` not found' >&2; exit 101");
    const parent = await Parent.start(box);
    const [failed] = await Promise.all([parent.subagent(LAUNCH), answerOffer(parent, true)]);
    assert.match(failed.text, /did not finish:\nerror: linker `cc` not found/);

    program(box, "bin/cargo", CARGO);
    await Promise.all([run(parent, box, "child"), answerOffer(parent, true)]);
    assert.ok(parent.records.some(({ statusText }) => statusText === "Building subagents: step 7 of 9"));
  },
  { settings },
);

inSandbox(
  "a user who declines is not asked again, and the hint builds the programs",
  async (box) => {
    install(box, "tools/build");
    program(box, "bin/cargo", CARGO);
    const parent = await Parent.start(box);
    await Promise.all([parent.subagent(LAUNCH), answerOffer(parent, false)]);
    const [, script = ""] = /hint: run (\S+), which needs Rust/.exec((await parent.subagent(LAUNCH)).text) ?? [];
    assert.equal((await box.exec(script, [])).code, 0);
    await run(parent, box, "child");
  },
  { settings },
);

inSandbox(
  "the npm package names a missing platform package, and quotes the loader when a program cannot start",
  async (box) => {
    await installMain(join(box.root, "node_modules/copy"));
    const parent = await Parent.start(box);
    assert.match((await parent.subagent(LAUNCH)).text, /^the package pi-subagents-journal-\S+ is not installed\nhint/);

    const loader = "#!/bin/sh\necho \"version 'GLIBC_2.39' not found\" >&2; exit 1";
    for (const name of PROGRAMS) program(box, `node_modules/${PLATFORM_PACKAGE}/bin/${name}`, loader);
    const explained = /cannot start: version 'GLIBC_2\.39' not found\n\s*hint: run `pi remove/;
    assert.match((await parent.subagent(LAUNCH)).text, explained);
    assert.match(await parent.command("/subagents doctor"), explained);

    for (const name of PROGRAMS) {
      const path = join(box.root, `node_modules/${PLATFORM_PACKAGE}/bin/${name}`);
      rmSync(path);
      cpSync(join(BUILT, name), path);
    }
    await run(parent, box, "child");
    assert.match(await parent.command("/subagents list"), /sa-1/);
  },
  { settings },
);

inSandbox("no installation depends on a script, which npm 12 and pnpm skip", async () => {
  assert.equal(JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")).scripts, undefined);
});
