// Who plays parent and children in a round.

import type { ChildProcess } from "node:child_process";
import type { Work } from "../evidence.ts";
import type { Milestone } from "../milestones.ts";

export interface Cast {
  /** The longest usual gap between two kills: about one child's life. */
  readonly paceMs: number;
  /** What its first round waits for, half way through the kills. */
  readonly milestones: readonly Milestone[];
  /** Starts a parent on the session, which works until it is killed. */
  start(life: number): ChildProcess;
  /** Runs a parent that collects what is left, and quits. */
  collect(): Promise<void>;
  work(): Work;
  /** What the latest parent last said, for a round that is stuck. */
  lastWords?(): string;
}
