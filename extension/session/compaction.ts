// Pi aborts the run under way before it compacts on request. That abort must not count as the user's wish to stop.

import { getCallSites } from "node:util";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** Enough to see past Node's own frames between `abort()` and a listener. */
const MAX_FRAMES = 32;

/**
 * For use in an abort listener. Pi announces a compaction only after the aborted tools have returned, and gives the
 * abort no reason, so until then only the call stack tells it from Escape.
 */
function isAbortingToCompact(): boolean {
  return getCallSites(MAX_FRAMES).some(({ functionName }) => functionName === "compact");
}

/** Returns a test of whether the latest run was aborted for a compaction. */
export function watchCompactions(pi: ExtensionAPI): () => boolean {
  let wasCompaction = false;
  const note = () => {
    wasCompaction = isAbortingToCompact();
  };
  pi.on("agent_start", (_event, ctx) => {
    wasCompaction = false;
    ctx.signal?.addEventListener("abort", note);
  });
  return () => wasCompaction;
}

/** Runs `work` under a signal that a compaction does not abort. A compaction calls `endWait` instead. */
export async function outlastingCompaction<T>(
  signal: AbortSignal | undefined,
  endWait: () => void,
  work: (signal: AbortSignal | undefined) => Promise<T>,
): Promise<T> {
  if (!signal || signal.aborted) return work(signal);
  const stop = new AbortController();
  const onAbort = () => (isAbortingToCompact() ? endWait() : stop.abort(signal.reason));
  signal.addEventListener("abort", onAbort);
  try {
    return await work(stop.signal);
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
}
