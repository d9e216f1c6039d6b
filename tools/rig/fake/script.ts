// What a fake child can be told to do. Its task is a list of steps, after which it settles.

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
  | { ignore: ("term" | "eof")[] }
  /** How to answer steers from now on. At first they are queued. */
  | { steers: "handle" | "refuse" | "ignore" }
  /** Lets queued steers into the conversation. */
  | "deliver"
  | "closeStdout"
  | { exit: number }
  | { signal: NodeJS.Signals };

/** Set as FAKE_START, for faults that come before the task. */
export type StartFault = "exit" | "hang" | "noProbe" | "missingTool" | "extraTool" | "wrongModel" | "refuseTask";

/** One line of the FAKE_LOG file: a child's own account, which owes nothing to the journal. */
export interface Deed {
  run: string;
  pid: number;
  did: "start" | "task" | "steer" | "say" | "gate" | "committed" | "eof";
  text: string;
}

/** The input tokens of one request. */
export const FAKE_TOKENS = 100;
export const HANG: Step = { gate: "never" };

/** Whatever follows the first line is carried along unread. */
export function script(steps: Step[], rest = ""): string {
  return `${JSON.stringify(steps)}\n${rest}`;
}
