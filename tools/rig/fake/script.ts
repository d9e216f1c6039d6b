// What a fake child can be told to do. Its task is a list of steps, after which it settles.

import type { Checkpoint, ChildRequest } from "../../../extension/wire.ts";

export type Step =
  /** One whole model request. `times` repeats the text. */
  | { say: string; times?: number; stop?: string; error?: string }
  /** Text deltas of a request that stays open, with its running usage. */
  | { stream: string; times?: number }
  | { startTool: string }
  | { endTool: string }
  /** Any record. `pad` adds a field of that many bytes. */
  | { emit: object; pad?: number }
  | { stdout: string; times?: number }
  | { stderr: string; times?: number }
  /** Writes this to both streams without end, while the later steps go on. */
  | { flood: string }
  /** Starts a shell command, and goes on once that has printed something. */
  | { shell: string; setsid?: boolean }
  /** Waits until the test opens the gate. */
  | { gate: string }
  /** Hypothesizes, verifies and commits. */
  | { gated: { evidence: object[]; operations: object[]; postconditions?: object[] } }
  | { pauseMs: number }
  /** A child that continues this one after an interruption starts after the last of these that was taken. */
  | { once: Step }
  /** Says that its provider refuses it for this long, and goes no further. Its next Pi starts after this step. */
  | { usageLimitMs: number }
  | { ignore: ("term" | "eof")[] }
  /** How to answer steers from now on. At first they are queued. */
  | { steers: "handle" | "refuse" | "ignore" }
  /** Lets queued steers into the conversation. */
  | "deliver"
  /** Its `subagent` tool. */
  | { call: object }
  /** Its `message` tool. `to: "sibling"` stands for the first in its roster, or else its parent. */
  | { message: { to?: string; text?: string; wait?: boolean; timeoutMs?: number } }
  /** Goes no further if the daemon says that it has been ended. */
  | { checkpoint: Checkpoint }
  /** Any request on its line to the daemon. */
  | { ask: ChildRequest }
  /** From now on it takes the steps that the test sends it. */
  | "obey"
  | "settle"
  /** Does nothing. */
  | { label: string }
  | "closeStdout"
  | { exit: number }
  | { signal: NodeJS.Signals };

/** Set as FAKE_START, for faults that come before the task. */
export type StartFault = "exit" | "hang" | "noProbe" | "missingTool" | "extraTool" | "wrongModel" | "refuseTask";

/** One line of the FAKE_LOG file: a child's own account, which owes nothing to the journal. */
export interface Deed {
  run: string;
  pid: number;
  /** A message arrives as a `steer` and is `heard` later, or is `handed` over in the result of its `message` tool. */
  did: "heard" | "handed" | "sent" | "obeyed" | "start" | "task" | "steer" | "say" | "gate" | "committed" | "eof";
  text: string;
}

/** The input tokens of one request. */
export const FAKE_TOKENS = 100;
export const HANG: Step = { gate: "never" };

/** Whatever follows the first line is carried along unread. */
export function script(steps: Step[], rest = ""): string {
  return `${JSON.stringify(steps)}\n${rest}`;
}
