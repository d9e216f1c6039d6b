// Waiting for conditions.

import { setTimeout as sleep } from "node:timers/promises";

/** Generous, since it only decides how soon a failure shows on a busy machine. */
const PATIENCE_MS = Number(process.env.RIG_PATIENCE_MS) || 60_000;

type Found<T> = T | undefined | null | false;

/** The first truthy value of `look`. */
export async function until<T>(what: string, look: () => Found<T> | Promise<Found<T>>, ms = PATIENCE_MS): Promise<T> {
  const deadline = performance.now() + ms;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(10);
  }
}

/** For a deadline that must fall after some work: it doubles until `attempt` finds that work done. */
export function withGrowingDeadline<T>(work: string, firstMs: number, attempt: (ms: number) => Promise<Found<T>>) {
  let attempts = 0;
  return until(work, () => attempt(firstMs * 2 ** attempts++));
}
