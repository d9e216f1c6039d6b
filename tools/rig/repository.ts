// A real Git repository in a sandbox's project.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "./sandbox.ts";

export class Repository {
  readonly #box: Sandbox;

  /** Its first commit holds what the project has, a file of 40 `lines`, and what `script` makes. */
  constructor(box: Sandbox, script = "") {
    this.#box = box;
    box.write("home/.gitconfig", "[user]\nname=u\nemail=u@localhost\n[gc]\nauto=0\n[maintenance]\nauto=false\n");
    this.sh(`git init -qb main; seq 40 > lines; ${script}\ngit add -A; git commit -qm first`);
  }

  sh(script: string): string {
    const { cwd, env } = this.#box;
    return execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", maxBuffer: 1 << 30 });
  }

  read(path: string): string | undefined {
    const file = join(this.#box.cwd, path);
    return existsSync(file) ? readFileSync(file, "utf8") : undefined;
  }

  /** Index, HEAD, branches, tags and stash, which no subagent's work may change. */
  state(): string {
    return this.sh("cksum < .git/index; cat .git/HEAD; git for-each-ref refs/heads refs/tags; git stash list");
  }

  /** Whatever is left of worktrees, in the agent directory or in the repository. */
  traces(): string[] {
    const dirs = [join(this.#box.agentDir, "subagents/worktrees"), join(this.#box.cwd, ".git/worktrees")];
    const refs = this.sh("git for-each-ref refs/pi-subagents").split("\n").filter(Boolean);
    return [...dirs.filter(existsSync).flatMap((dir) => readdirSync(dir)), ...refs];
  }
}
