// Finds the package's native programs. This is JavaScript because bin/ uses it without Pi's TypeScript loader.

import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {"pi-subd" | "pi-sub" | "pi-sub-inspect"} Program */

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
// The tests run the debug build, which compiles in a fraction of the time and checks for overflow.
export const BUILT = join(ROOT, "target", process.env.PI_SUBAGENT_DEBUG_BUILD ? "debug" : "release");
/** @type {Program[]} */
export const PROGRAMS = ["pi-subd", "pi-sub", "pi-sub-inspect"];
export const BUILD_SCRIPT = join(ROOT, "tools/build");
export const PLATFORM_PACKAGE = `pi-subagents-journal-${process.platform}-${process.arch}`;

/** A clone has the sources and builds its own programs. The npm package gets them from its platform's package. */
export function hasSources() {
  return existsSync(BUILD_SCRIPT);
}

/** @param {Program} name */
export function findBinary(name) {
  if (hasSources()) return [join(BUILT, name)].find(existsSync);
  // pnpm puts a package's dependencies beside its real folder.
  const folders = createRequire(join(realpathSync(ROOT), "package.json")).resolve.paths(PLATFORM_PACKAGE) ?? [];
  return folders.map((folder) => join(folder, PLATFORM_PACKAGE, "bin", name)).find(existsSync);
}

/** @param {Program} name */
export function binaryPath(name) {
  const found = findBinary(name);
  if (found) return found;
  const fact = hasSources() ? `${name} has not been built` : `the package ${PLATFORM_PACKAGE} is not installed`;
  throw new Error(`${fact}\nhint: ${howToGetPrograms()}`);
}

/**
 * Call this after a program has died unexplained. It returns an error if the program cannot start at all.
 * @param {Program} name
 */
export function startFailure(name) {
  const path = findBinary(name);
  if (!path) return undefined;
  const { status, signal, stderr, error } = spawnSync(path, ["--version"], { encoding: "utf8", timeout: 10_000 });
  if (status === 0) return undefined;
  const reason = stderr?.trim() || error?.message || `it ended with ${signal ?? `code ${status}`}`;
  const remove = hasSources() ? `delete ${BUILT}, then ` : "";
  return new Error(`${path} cannot start: ${reason}\nhint: ${remove}${howToGetPrograms()}`);
}

export function howToGetPrograms() {
  if (hasSources()) return `run ${BUILD_SCRIPT}, which needs Rust (https://rustup.rs)`;
  return "run `pi remove npm:pi-subagents-journal` and `pi install npm:pi-subagents-journal`, with optional dependencies allowed; on a system other than x64 or arm64, install from git instead";
}
