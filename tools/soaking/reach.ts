// A parent's reloads, and the calls that go through `pi-sub` instead of its tool.

import { execFile } from "node:child_process";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readLines } from "../rig/fake/host.ts";
import { SHELL } from "../rig/sandbox.ts";

/** `lost` is a child that ended for want of its parent, although that parent lived. */
type Happening = { did: "reload" | "lost" | `pi-sub ${string}`; handle?: string };

const log = (root: string) => join(root, "reach.jsonl");

export function note(root: string, happening: Happening): void {
  appendFileSync(log(root), `\n${JSON.stringify(happening)}\n`);
}

export function happenings(root: string): Happening[] {
  return readLines<Happening>(log(root));
}

/** Runs `pi-sub` on a child. It may be refused, since the child may have ended, and it may be killed. */
export function throughShell(root: string, env: NodeJS.ProcessEnv, [command = "", handle, ...rest]: string[]) {
  const [session] = readdirSync(join(root, "agent/subagents/journals"));
  return new Promise<void>((done) => {
    execFile(SHELL, [command, `${session}:${handle}`, ...rest], { env, cwd: root }, (error) => {
      if (!error) note(root, { did: `pi-sub ${command}` });
      done();
    });
  });
}
