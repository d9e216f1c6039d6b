// The npm package loads its bundle in a way of its own, which must work in the oldest supported Pi too.

import assert from "node:assert/strict";
import { join } from "node:path";
import { PLATFORM_PACKAGE } from "../../extension/client/binary.js";
import { installMain, stagePlatform } from "../../tools/rig/packages.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { inSandbox } from "../support/scenario.ts";
import { run } from "../support/steps.ts";

inSandbox(
  "Pi 1.3.0 delegates from the npm package",
  async (box) => {
    await installMain(join(box.root, "node_modules/copy"));
    await stagePlatform(join(box.root, "node_modules", PLATFORM_PACKAGE));
    const parent = await Parent.start(box);
    await run(parent, box, "child");
    assert.match(await parent.command("/subagents list"), /sa-1/);
  },
  { pi: join(import.meta.dirname, "node_modules/.bin/pi"), settings: { packages: ["../node_modules/copy"] } },
);
