// A disk that can be filled.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import type { Sandbox } from "../../tools/rig/sandbox.ts";

const MOUNT = ["--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "/tmp"];
export const cannotMount = spawnSync("unshare", MOUNT).status !== 0 && "needs user namespaces";

/** A small disk at `dir`, for programs that are started through `enter`. The test sees it at `path`. */
export async function smallDisk({ env }: Sandbox, dir: string) {
  mkdirSync(dir);
  const hold = 'mount -t tmpfs -o size=4m none "$0" && echo && exec cat';
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", hold, dir], { env });
  await once(holder.stdout, "data");
  return {
    enter: ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"],
    path: `/proc/${holder.pid}/root${dir}`,
    unmount: () => holder.stdin.end(),
  };
}
