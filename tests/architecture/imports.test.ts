// The import table of docs/architecture.md, held against the source.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";

/** Tests may reach anywhere, to set up what they test. */
const TEST_CODE = /\/(tests?|fuzz|simulation|examples|typescript|testing)(\/|\.rs$)/;
/** `lib.rs` makes the helpers of `base` available under these names. */
const FROM_BASE = ["base", "clock", "files", "text", "log"];
/** These modules exist only in a test build. */
const FOR_TESTS = ["fuzz", "testing"];

const read = (path: string) => readFileSync(join(REPOSITORY, path), "utf8");
const filesIn = (dir: string, suffix: string) =>
  readdirSync(join(REPOSITORY, dir), { recursive: true, encoding: "utf8" })
    .map((name) => join(dir, name))
    .filter((path) => path.endsWith(suffix) && !TEST_CODE.test(path));
const rustFiles = filesIn("src", ".rs").filter((path) => dirname(path) !== "src" && !path.startsWith("src/bin/"));

/** The modules that a Rust file names directly below `root`, leaving out comments and code that is only for tests. */
function modulesNamed(path: string, root: "crate" | "super"): string[] {
  const [source = ""] = read(path).split(/^#\[cfg\(test\)\]\n(?:mod tests \{|#\[test\])/m);
  const code = source.replace(/\/\/.*/g, "").replace(/#\[cfg\(test\)\]\n[^;]*;/g, "");
  const paths = [...code.matchAll(new RegExp(`(?<!::)\\b${root}::(\\w+|\\{[^;]*\\};)`, "g"))];
  const heads = (list: string) => list.replace(/::\{[^}]*\}|::\w+/g, "").match(/\b[a-z_]+\b/g) ?? [];
  return paths.flatMap(([, named = ""]) => heads(named));
}

/** Each folder with all that it may import: those in its row, and whatever they may. */
function importTable(): Map<string, Set<string>> {
  const table = new Map<string, Set<string>>();
  for (const [, folder = "", imports = ""] of read("docs/architecture.md").matchAll(
    /^\| `src\/(\w+)\/` \|.*\|(.*)\|$/gm,
  )) {
    const above = (name: string) => table.get(name) ?? assert.fail(`${name} must stand above ${folder} in the table`);
    table.set(folder, new Set((imports.match(/\w+/g) ?? []).flatMap((name) => [name, ...above(name)])));
  }
  return table;
}

test("each folder of src imports only what the table allows", () => {
  const table = importTable();
  const faults = rustFiles.flatMap((path) => {
    const [, folder = ""] = path.split("/");
    const allowed = table.get(folder) ?? assert.fail(`src/${folder}/ is not in the table of docs/architecture.md`);
    const isAllowed = (name: string) =>
      name === folder || [...FROM_BASE, ...FOR_TESTS].includes(name) || allowed.has(name);
    return modulesNamed(path, "crate").flatMap((name) => (isAllowed(name) ? [] : [`${path} imports ${name}`]));
  });
  assert.deepEqual(faults, []);
  assert.ok(modulesNamed("src/engine/main_loop.rs", "crate").includes("rules"), "imports are no longer understood");
});

test("rules and projections read no clock, file or socket", () => {
  const pure = rustFiles.filter((path) => /^src\/(rules|projections)\//.test(path));
  const effects = /clock::now|std::(fs|net|process|env|time)|files::|tokio|new_v4/;
  assert.deepEqual(
    pure.filter((path) => effects.test(read(path))),
    [],
  );
});

/** The files that can reach themselves along `imports`. */
function inCircles(files: string[], imports: (file: string) => string[]): string[] {
  const edges = new Map(files.map((file) => [file, imports(file)]));
  return files.filter((file) => {
    const reached = new Set(edges.get(file));
    for (const next of reached) for (const further of edges.get(next) ?? []) reached.add(further);
    return reached.has(file);
  });
}

test("the files of a Rust folder import each other in a circle only where its mod.rs says why", () => {
  const siblings = (path: string) => modulesNamed(path, "super").map((name) => join(dirname(path), `${name}.rs`));
  const circling = inCircles(
    rustFiles.filter((path) => basename(path) !== "mod.rs"),
    siblings,
  );
  const isExplained = (path: string) => read(join(dirname(path), "mod.rs")).includes("import each other");
  assert.deepEqual(
    circling.filter((path) => !isExplained(path)),
    [],
  );
});

test("no file of the extension loads another in a circle", () => {
  const loaded = (path: string) =>
    [...read(path).matchAll(/^import (?!type )[^;]*from "(\.[^"]+)"/gm)].map(([, to = ""]) =>
      relative(REPOSITORY, join(REPOSITORY, dirname(path), to)),
    );
  assert.ok(loaded("extension/parent.ts").includes("extension/session/session.ts"));
  assert.deepEqual(inCircles(filesIn("extension", ".ts"), loaded), []);
});
