// Where the package's native programs are.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A build made here wins over the one that a tarball carries. */
export function binaryPath(name: "pi-subd" | "pi-sub-inspect"): string {
  const places = ["target/release", `prebuilt/${process.platform}-${process.arch}`];
  const found = places.map((place) => join(ROOT, place, name)).find(existsSync);
  if (found) return found;
  throw new Error(
    `${name} has not been built for this machine.\nhint: install Rust (https://rustup.rs), then run ${join(ROOT, "tools/build")}`,
  );
}
