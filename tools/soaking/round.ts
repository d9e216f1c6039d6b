// One session's life: a run of kills, a last crash, a repair, and the count.

import type { ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { ChildReport } from "../../extension/wire.ts";
import { isAlive, kill } from "../rig/processes.ts";
import type { Sandbox } from "../rig/sandbox.ts";
import type { Spare } from "../rig/spares.ts";
import { until } from "../rig/wait.ts";
import type { Cast } from "./casts/cast.ts";
import { replies, SETTINGS } from "./evidence.ts";
import { MILESTONES } from "./milestones.ts";
import { Random } from "./random.ts";
import { type Faults, tally } from "./tally.ts";
import { watchWriters } from "./writers.ts";

const TARGETS = ["parent", "daemon", "supervisor", "child", "all"] as const;
type Target = (typeof TARGETS)[number];
/** Several times what a cleanup takes. What has not ended by then is counted. */
const SETTLE_MS = 20_000;

export interface Kill {
  target: Target;
  /** No call had been answered since the parent or the daemon last died. */
  duringRecovery: boolean;
}

export interface Outcome {
  kills: Kill[];
  faults: Faults;
  /** The last word on each child. */
  children: ChildReport[];
  /** How many messages the session's model was given. */
  letters: number;
  spares: Spare[];
  /** Each reload, and each call of `pi-sub` that succeeded. */
  reach: string[];
}

interface Plan {
  seed: string;
  kills: number;
  /** It is its cast's first round. */
  isFirst: boolean;
}

export async function playRound(box: Sandbox, cast: Cast, { seed, kills, isFirst }: Plan): Promise<Outcome> {
  box.write("agent/subagents.json", SETTINGS);
  const stopWatching = watchWriters(box);
  try {
    const round = new Round(box, cast, new Random(seed));
    while (round.kills.length < kills / 2) await round.strike();
    if (isFirst) await round.awaitMilestones();
    while (round.kills.length < kills) await round.strike();
    const leftBehind = await round.crashAndRepair();
    await cast.collect();
    const { faults, ...account } = await tally(box, cast.work());
    return { kills: round.kills, faults: { ...faults, releasedEarly: stopWatching(), leftBehind }, ...account };
  } finally {
    stopWatching();
  }
}

class Round {
  readonly kills: Kill[] = [];
  readonly #box: Sandbox;
  readonly #cast: Cast;
  readonly #random: Random;
  #parent: ChildProcess | undefined;
  #lives = 0;
  #repairing: Promise<unknown> = Promise.resolve();
  #repliesAtCrash: number | undefined;

  constructor(box: Sandbox, cast: Cast, random: Random) {
    this.#box = box;
    this.#cast = cast;
    this.#random = random;
  }

  async strike(): Promise<void> {
    const [random, box] = [this.#random, this.#box];
    const target = random.pick(TARGETS) ?? "all";
    const [choice, isHasty, wantsRepair] = [random.below(1000), random.oneIn(3), random.oneIn(2)];
    const delay = random.below(isHasty ? 40 : this.#cast.paceMs);
    this.#parent ??= this.#cast.start(++this.#lives);
    // Hasty kills meet a daemon in its first milliseconds. The others fall anywhere in the work.
    await until("a daemon", () => box.daemons().length > 0);
    if (!isHasty) await until("the parent to be at work", () => !this.#isRecovering());
    await sleep(delay);

    const pids = await this.#find(target, choice);
    const duringRecovery = this.#isRecovering();
    await this.#kill(pids);
    this.kills.push({ target, duringRecovery });
    if (target !== "supervisor" && target !== "child") this.#repliesAtCrash = replies(box.root).length;
    // A repair also runs beside live work, and can itself be killed.
    if (wantsRepair) this.#repairing = this.#repairing.then(() => box.inspect("audit", "--repair"));
  }

  async awaitMilestones(): Promise<void> {
    const box = this.#box;
    this.#parent ??= this.#cast.start(++this.#lives);
    for (const name of this.#cast.milestones) await this.#await(name, () => MILESTONES[name](box.root));
  }

  /** Returns what is left that should not be. */
  async crashAndRepair(): Promise<string[]> {
    const box = this.#box;
    await this.#kill(this.#parent?.pid ? [this.#parent.pid] : []);
    await this.#repairing;
    // A `pi-sub` would start another daemon.
    await this.#kill(box.processes().flatMap(({ pid, args }) => (args[0]?.endsWith("pi-sub") ? [pid] : [])));
    await this.#kill(box.daemons().map(({ pid }) => pid));
    // A repair leaves a run alone while its supervisor lives.
    await until("the supervisors to finish", () => box.supervisors().length === 0, SETTLE_MS).catch(() => {});
    await box.inspect("audit", "--repair");
    return [...box.processes().map(({ pid, args }) => `process ${pid} ${args.join(" ")}`), ...box.locks()];
  }

  #isRecovering(): boolean {
    return replies(this.#box.root).length === this.#repliesAtCrash;
  }

  async #find(target: Target, choice: number): Promise<number[]> {
    const box = this.#box;
    const look = () => {
      const all = box.processes();
      const supervisors = all.filter(({ args }) => args[1] === "supervise");
      const children = all.filter(({ parent, run }) => run && supervisors.some(({ pid }) => pid === parent));
      // Not what the children started: finding that is the product's job.
      const everyone = all.filter(
        ({ run, pid }) => !run || children.some((child) => child.pid === pid && !isStray(child.args)),
      );
      const candidates = {
        parent: all.filter(({ pid }) => pid === this.#parent?.pid),
        daemon: all.filter(({ args }) => args[1] === "serve"),
        supervisor: supervisors,
        child: children.filter(({ args }) => !isStray(args)),
        all: everyone,
      }[target].map(({ pid }) => pid);
      const at = choice % candidates.length;
      return candidates.length > 0 && (target === "all" ? candidates : candidates.slice(at, at + 1));
    };
    return this.#await(`a ${target}`, look);
  }

  async #await<T>(what: string, look: () => T | false): Promise<T> {
    // With every slot held by an unconfirmed cleanup, no child would ever come.
    const found = await until(what, look, 5000).catch(() => undefined);
    if (found) return found;
    await this.#box.inspect("audit", "--repair");
    return until(what, look);
  }

  async #kill(pids: number[]): Promise<void> {
    for (const pid of pids) kill(pid);
    await until("killed processes to go", () => !pids.some(isAlive));
    if (pids.includes(this.#parent?.pid ?? 0)) this.#parent = undefined;
  }
}

function isStray([program = ""]: string[]): boolean {
  return /(^|\/)(sleep|sh|bash|setsid)$/.test(program);
}
