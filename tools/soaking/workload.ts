// The calls that a parent makes: in each life, a mix of every command.

import type { ChildReport } from "../../extension/wire.ts";
import type { Random } from "./random.ts";

const MOST_AT_ONCE = 4;
/** Returns nothing once every report has been collected. */
export const COLLECT = { command: "wait", all: true, timeoutMs: 30_000 };

interface Call {
  command: string;
  [field: string]: unknown;
}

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
];

export class Workload {
  readonly #random: Random;
  readonly #life: number;
  readonly #waitMs: number;
  readonly #task: (tag: string) => object;
  readonly #known = new Map<string, ChildReport>();
  #calls = 0;

  constructor(random: Random, life: number, waitMs: number, task: (tag: string) => object) {
    this.#random = random;
    this.#life = life;
    this.#waitMs = waitMs;
    this.#task = task;
  }

  learn(reports: ChildReport[]): void {
    for (const report of reports) this.#known.set(report.id, report);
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
