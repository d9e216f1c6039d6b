// The calls that a parent makes: in each life, a mix of every command.

import type { ChildReport } from "../../extension/wire.ts";
import type { Random } from "./random.ts";

const MOST_AT_ONCE = 4;
/** Returns nothing once every report has been collected. */
export const COLLECT: Call = { command: "wait", all: true, timeoutMs: 30_000 };

export interface Call {
  command: string;
  [field: string]: unknown;
}

/** These two are not calls of the tool. The parent reloads its extension, or runs `pi-sub` with `words`. */
export const RELOAD = "reload";
export const SHELL = "shell";

const shell = (...words: string[]): Call => ({ command: SHELL, words });

export function isLaunch({ command }: Call): boolean {
  return command === "run" || command === "spawn";
}

interface Turn {
  /** Unique in the round, for tags. */
  name: string;
  waitMs: number;
  /** The fields of a new task, if there is room for one. */
  launch: object | undefined;
  /** One of the children that are at work. */
  running: string | undefined;
  /** Any one of the children. */
  known: string | undefined;
}

/** How often each call is made, when it can be. */
const MOVES: [weight: number, move: (turn: Turn) => Call | undefined][] = [
  [6, ({ launch }) => launch && { command: "spawn", ...launch }],
  [2, ({ launch, waitMs }) => launch && { command: "run", joinTimeoutMs: waitMs, ...launch }],
  [3, ({ launch, known }) => launch && { command: "spawn", resume: known, ...launch }],
  [6, ({ running, waitMs }) => (running ? { command: "wait", timeoutMs: waitMs } : undefined)],
  [3, ({ running: id, name }) => (id ? { command: "steer", id, message: `[[steer-${name}]] Carry on.` } : undefined)],
  [1, ({ running: id }) => (id ? { command: "stop", id } : undefined)],
  [2, () => ({ command: "status" })],
  [1, ({ running }) => (running ? { command: RELOAD } : undefined)],
  [1, ({ running: id, name }) => (id ? shell("steer", id, `[[steer-${name}]] Carry on.`) : undefined)],
  [1, ({ running: id }) => (id ? shell("stop", id) : undefined)],
  [1, ({ running: id, waitMs }) => (id ? shell("wait", id, `--timeout=${waitMs}ms`) : undefined)],
];

export class Workload {
  readonly #random: Random;
  readonly #life: number;
  readonly #waitMs: number;
  readonly #task: (tag: string) => object;
  readonly #known = new Map<string, ChildReport>();
  #calls = 0;
  #firstAnsweredAt: number | undefined;

  constructor(random: Random, life: number, waitMs: number, task: (tag: string) => object) {
    this.#random = random;
    this.#life = life;
    this.#waitMs = waitMs;
    this.#task = task;
  }

  /** Returns the children of this life that ended for want of their parent, which a reload must never cause. */
  learn(reports: ChildReport[]): ChildReport[] {
    for (const report of reports) this.#known.set(report.id, report);
    if (reports.length > 0) this.#firstAnsweredAt ??= Date.now();
    const own = reports.filter(({ parent, startedAt }) => !parent && startedAt > (this.#firstAnsweredAt ?? startedAt));
    return own.filter(({ state }) => state.cause === "parent_lost" || state.cause === "shutdown");
  }

  next(): Call {
    const [random, name] = [this.#random, `${this.#life}-${++this.#calls}`];
    // A returning parent first learns what there is.
    if (this.#calls === 1) return { command: "status" };
    const known = [...this.#known.values()];
    const running = known.filter(({ state }) => state.status !== "terminal");
    const launch = { ...this.#task(`task-${name}`), tools: ["bash"], detach: random.oneIn(3) };
    const turn: Turn = {
      name,
      waitMs: this.#waitMs,
      launch: running.filter(({ parent }) => !parent).length < MOST_AT_ONCE ? launch : undefined,
      running: random.pick(running)?.handle,
      known: random.pick(known)?.handle,
    };
    const possible = MOVES.flatMap(([weight, move]) => Array<Call | undefined>(weight).fill(move(turn)));
    return random.pick(possible.filter(Boolean)) ?? { command: "status" };
  }
}
