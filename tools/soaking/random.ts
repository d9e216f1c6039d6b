// Seeded choices. The seed fixes the kills and the work, but not how the system schedules them.

import { createHash } from "node:crypto";

export class Random {
  readonly #seed: string;
  #drawn = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.#seed} ${this.#drawn++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  oneIn(times: number): boolean {
    return this.below(times) === 0;
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length || 1)];
  }
}
