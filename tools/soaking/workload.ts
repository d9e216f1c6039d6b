// The calls that a parent makes: in each life, a mix of every command.

import type { ChildReport } from "../../extension/wire.ts";
import type { Random } from "./random.ts";

const MOST_AT_ONCE = 4;
/** Returns nothing once every report has been collected. */
export const COLLECT = { command: "wait", all: true, timeoutMs: 30_000 };

export class Workload {
  readonly #random: Random;
  readonly #life: number;
  readonly #waitMs: number;
  readonly #prompt: (tag: string) => string;
  readonly #known = new Map<string, ChildReport>();
  #calls = 0;

  constructor(random: Random, life: number, waitMs: number, prompt: (tag: string) => string) {
    this.#random = random;
    this.#life = life;
    this.#waitMs = waitMs;
    this.#prompt = prompt;
  }

  learn(reports: ChildReport[]): void {
    for (const report of reports) this.#known.set(report.id, report);
  }

  next(): { command: string; [field: string]: unknown } {
    const [random, name] = [this.#random, `${this.#life}-${++this.#calls}`];
    const known = [...this.#known.values()];
    const running = known.filter(({ state }) => state.status !== "terminal");
    const id = random.pick(running)?.handle;
    const lot = random.below(20);
    if (this.#calls === 1) return { command: "status" };
    if (!id || (lot < 10 && running.length < MOST_AT_ONCE)) {
      const resume = random.oneIn(4) ? random.pick(known)?.handle : undefined;
      const launch = { prompt: this.#prompt(`task-${name}`), tools: ["bash"], detach: random.oneIn(3), resume };
      return lot % 4 ? { command: "spawn", ...launch } : { command: "run", joinTimeoutMs: this.#waitMs, ...launch };
    }
    if (lot >= 17) return { command: "steer", id, message: `[[steer-${name}]] Carry on.` };
    if (lot === 16) return { command: "stop", id };
    if (lot >= 14) return { command: "status" };
    return { command: "wait", timeoutMs: this.#waitMs };
  }
}
