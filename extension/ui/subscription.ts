// Follows one subject in the daemon. The next change is asked for only once the last has been taken in, so a
// slow viewer sees fewer steps and nothing queues up behind it.

import { randomUUID } from "node:crypto";
import type { ParentSession } from "../session/session.ts";
import type { Subject, ViewUpdate } from "../wire.ts";

export type Daemon = Pick<ParentSession, "request">;

/** Resolves once `signal` aborts. A new daemon knows no subscription, and so starts again with the whole. */
export async function subscribe(
  daemon: Daemon,
  subject: Subject,
  signal: AbortSignal,
  take: (update: ViewUpdate, isWhole: boolean) => void,
): Promise<void> {
  const subscription = randomUUID();
  try {
    while (!signal.aborted) {
      const reply = await daemon.request({ type: "look", subscription, subject }, signal);
      if (reply.type === "refused") throw new Error(reply.message);
      if (reply.type !== "update" || signal.aborted) return;
      take(reply.update, reply.isWhole);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
