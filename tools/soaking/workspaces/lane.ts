// A part of the checkout that one child at a time rewrites whole, so that half a change shows at a glance.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Step } from "../../rig/fake/script.ts";
import type { Sandbox } from "../../rig/sandbox.ts";

const FILES = Array.from({ length: 60 }, (_, index) => `file-${index}`);
export const FIRST_VERSION = "v0";
/** It stays in `only-V` from one version to the next, so that the file counts as moved and not as deleted. */
const BULK = `\n${"the same in every version\n".repeat(4)}`;

/** At version V each file holds V, the one file `only-V` exists, and its line in `common` names V. */
export class Lane {
  readonly name: string;
  readonly dir: string;
  readonly #box: Sandbox;

  constructor(box: Sandbox, name: string) {
    this.#box = box;
    this.name = name;
    this.dir = join(box.cwd, name);
    for (const file of FILES) box.write(`project/${name}/${file}`, FIRST_VERSION);
    box.write(`project/${name}/only-${FIRST_VERSION}`, FIRST_VERSION + BULK);
  }

  /** More than one if a change is half applied. */
  versions(): string[] {
    const read = (file: string) => (existsSync(file) ? readFileSync(file, "utf8") : "missing");
    const only = readdirSync(this.dir).filter((file) => !FILES.includes(file));
    const line = new RegExp(`^${this.name} (.*);$`, "m").exec(read(join(this.#box.cwd, "common")))?.[1];
    const seen = [...FILES, ...only].map((file) => read(join(this.dir, file)).replace(BULK, ""));
    return [...new Set([...seen, line ?? "no line", ...(only.length === 1 ? [] : [`${only.length} extra files`])])];
  }

  /** Whether a child finished writing that version, by its own account. */
  wasWritten(version: string): boolean {
    return existsSync(this.#mark(version));
  }

  inWorktree(from: string, to: string): Step {
    const { name } = this;
    const rewrite = `for file in ${FILES.join(" ")}; do printf ${to} > ${name}/$file; done; printf '${to}${BULK}' > ${name}/only-${to}`;
    const rest = `rm ${name}/only-${from}; sed -i 's/^${name} .*/${name} ${to};/' common`;
    return { shell: `set -e; ${rewrite}; ${rest}; touch ${this.#mark(to)}; echo` };
  }

  throughGate(from: string, to: string): Step {
    const { name } = this;
    const holds = (text: string) => [{ kind: "file_contains", path: `${name}/${FILES[0]}`, text }];
    const operations = [
      ...[...FILES, `only-${to}`].map((file) => ({ kind: "write", path: `${name}/${file}`, content: to })),
      { kind: "delete", path: `${name}/only-${from}` },
      { kind: "edit", path: "common", oldText: `${name} ${from};`, newText: `${name} ${to};` },
    ];
    return { gated: { evidence: holds(from), operations, postconditions: holds(to) } };
  }

  #mark(version: string): string {
    return join(this.#box.root, `written-${this.name}-${version}`);
  }
}
