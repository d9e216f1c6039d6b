// A light parent and fake children, which make many more kills a minute than real Pi allows.

import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";
import { compileCache, fakeLog, readLines } from "../../rig/fake/host.ts";
import { type Deed, FAKE_TOKENS } from "../../rig/fake/script.ts";
import type { Sandbox } from "../../rig/sandbox.ts";
import { until } from "../../rig/wait.ts";
import { noWork, spend, tagIn, tagsIn, type Work } from "../evidence.ts";
import { MILESTONES, type Milestone } from "../milestones.ts";
import type { Cast } from "./cast.ts";

export class StandIns implements Cast {
  readonly paceMs = 700;
  readonly milestones = Object.keys(MILESTONES) as Milestone[];
  readonly #box: Sandbox;
  readonly #seed: string;

  constructor(box: Sandbox, seed: string) {
    this.#box = box;
    this.#seed = seed;
  }

  start(life: number, mode = "work"): ChildProcess {
    const { root, cwd, env } = this.#box;
    const args = [join(import.meta.dirname, "stand-in-parent.ts"), root, this.#seed, String(life), mode];
    return spawn(process.execPath, args, {
      cwd,
      env: { ...env, ...compileCache(this.#box) },
      stdio: ["ignore", "ignore", "inherit"],
    });
  }

  async collect(): Promise<void> {
    const parent = this.start(0, "collect");
    await until("the last parent to collect", () => parent.exitCode !== null);
    if (parent.exitCode !== 0) throw new Error("the last parent failed");
  }

  work(): Work {
    const work = noWork();
    const tasks = new Map<string, string>();
    for (const { run, did, text } of readLines<Deed>(fakeLog(this.#box))) {
      if (did === "task" || did === "steer") work.received.push(tagIn(text) ?? text);
      if (did === "handed") work.received.push(...tagsIn(text));
      if (did === "handed" || did === "heard") work.heard.push(...tagsIn(text));
      if (did === "sent") work.sent.push(...tagsIn(text));
      if (did === "task") tasks.set(run, tagIn(text) ?? text);
      if (did === "say") spend(work, tasks.get(run) ?? run, FAKE_TOKENS);
    }
    return work;
  }
}
