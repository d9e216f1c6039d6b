// An ext4 disk in a file. A copy of that file holds only what has reached the disk, as after a power cut.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { kill } from "../../rig/processes.ts";
import type { Sandbox } from "../../rig/sandbox.ts";
import { until } from "../../rig/wait.ts";

export class Disk {
  readonly dir: string;
  readonly #box: Sandbox;
  readonly #image: string;

  constructor(box: Sandbox) {
    this.#box = box;
    this.dir = join(box.root, "disk");
    this.#image = join(box.root, "disk.img");
    execFileSync("mkfs.ext4", ["-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", this.#image, "64M"]);
    // Without the periodic commit, only a sync makes anything durable, and the image holds still while it is copied.
    mount(this.#image, this.dir, "loop,commit=600");
  }

  /** Shows `look` the disk as it would be if the power failed now. The writers then go on. */
  async cutPower<T>(look: (dir: string) => Promise<T>): Promise<T> {
    const [copy, dir] = [join(this.#box.root, "cut.img"), join(this.#box.root, "cut")];
    await this.#whileFrozen(() => execFileSync("cp", ["--sparse=always", this.#image, copy]));
    mount(copy, dir, "loop");
    return look(dir).finally(() => execFileSync("umount", [dir]));
  }

  unmount(): void {
    execFileSync("umount", ["--lazy", this.dir]);
  }

  async #whileFrozen(work: () => void): Promise<void> {
    const signalAll = (signal: NodeJS.Signals) => {
      const pids = this.#box.processes().map(({ pid }) => pid);
      for (const pid of pids) kill(pid, signal);
      return pids;
    };
    const freeze = () => until("every writer to stop", () => signalAll("SIGSTOP").every(isStopped), 500);
    // A process in vfork cannot stop while its child is stopped, so a failed attempt lets them all go on first.
    while (!(await freeze().catch(() => false))) signalAll("SIGCONT");
    try {
      work();
    } finally {
      signalAll("SIGCONT");
    }
  }
}

function mount(image: string, dir: string, options: string): void {
  mkdirSync(dir, { recursive: true });
  execFileSync("mount", ["-o", options, image, dir]);
}

/** A thread that is in the middle of a sync stops only once that has finished. */
function isStopped(pid: number): boolean {
  try {
    const states = readdirSync(`/proc/${pid}/task`).map((tid) => readFileSync(`/proc/${pid}/task/${tid}/stat`, "utf8"));
    return states.every((stat) => /\) [TtZ] /.test(stat));
  } catch {
    return false;
  }
}
