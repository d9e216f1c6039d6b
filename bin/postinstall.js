// Builds the native programs, unless the package came with ones that run here.

import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BUILT, PREBUILT, ROOT } from "../extension/client/binary.js";

// Pi leaves out development dependencies. Whoever has them builds when they choose to.
const isCheckout = existsSync(join(ROOT, "node_modules/typescript"));

if (!isCheckout && spawnSync(join(PREBUILT, "pi-subd"), ["--version"]).status !== 0) {
  if (spawnSync("sh", [join(ROOT, "tools/build")], { stdio: "inherit" }).status !== 0) process.exit(1);
  // Hundreds of megabytes, which an update would not reuse.
  for (const leftover of ["deps", "build", ".fingerprint"])
    rmSync(join(BUILT, leftover), { recursive: true, force: true });
}
