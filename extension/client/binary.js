// Where the package's native programs are. In JavaScript, since bin/ uses it without Pi's loader.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
// The tests run the debug build, which compiles in a fraction of the time and checks for overflow.
export const BUILT = join(ROOT, "target", process.env.PI_SUBAGENT_DEBUG_BUILD ? "debug" : "release");
export const PREBUILT = join(ROOT, `prebuilt/${process.platform}-${process.arch}`);

/**
 * A build made here wins over the one that a tarball carries.
 * @param {"pi-subd" | "pi-sub-inspect"} name
 */
export function binaryPath(name) {
  const found = [BUILT, PREBUILT].map((place) => join(place, name)).find(existsSync);
  if (found) return found;
  throw new Error(
    `${name} has not been built for this machine.\nhint: install Rust (https://rustup.rs), then run ${join(ROOT, "tools/build")}`,
  );
}
