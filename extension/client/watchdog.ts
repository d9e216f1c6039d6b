// Notices a daemon that is alive and does not answer, such as one that was suspended or whose disk hangs.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const TICK_MS = 1000;
const PING_AFTER_TICKS = 2;
const GIVE_UP_AFTER_TICKS = 10;

/** Counts ticks instead of reading a clock, so that the time in which this Pi was suspended is not held against the daemon. */
export class Watchdog {
  readonly #ping: () => void;
  readonly #giveUp: () => void;
  #timer: NodeJS.Timeout | undefined;
  #silentTicks = 0;

  constructor(ping: () => void, giveUp: () => void) {
    this.#ping = ping;
    this.#giveUp = giveUp;
  }

  /** The watchdog runs only while a caller is waiting, so an idle session costs nothing. */
  setWaiting(isWaiting: boolean): void {
    if (isWaiting) this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
    else this.#timer = void clearInterval(this.#timer);
  }

  heard(): void {
    this.#silentTicks = 0;
  }

  #tick(): void {
    if (++this.#silentTicks === PING_AFTER_TICKS) this.#ping();
    if (this.#silentTicks >= GIVE_UP_AFTER_TICKS) this.#giveUp();
  }
}

export function unresponsive(journalDir: string): Error {
  const pid = holderOf(journalDir);
  return new Error(
    `the subagent daemon (pid ${pid}) does not answer; if it recovers, it may still carry out this call\n` +
      `hint: \`kill -CONT ${pid}\` wakes it if it was suspended. \`kill -9 ${pid}\` ends it and its running subagents, and loses no report`,
  );
}

/** Whoever holds a journal writes its pid into the lock file. */
function holderOf(journalDir: string): number | "unknown" {
  try {
    return Number.parseInt(readFileSync(join(journalDir, "lock"), "utf8"), 10) || "unknown";
  } catch {
    return "unknown";
  }
}
