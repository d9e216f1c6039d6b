// `/timers NAME` says how many timers the package has running.

import { createHook } from "node:async_hooks";
import { resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const PACKAGE = resolve(import.meta.dirname, "../../../extension");

export default function timers(pi: ExtensionAPI): void {
  if (process.env.PI_SUBAGENT_RUN_ID) return;
  // One count for the whole process, so that a timer left over from before a reload is in it.
  const running: Set<number> = Reflect.get(globalThis, "packageTimers") ?? count();
  pi.registerCommand("timers", { handler: async (name, ctx) => ctx.ui.notify(`timers ${name}: ${running.size}`) });
}

function count(): Set<number> {
  const running = new Set<number>();
  createHook({
    init(id, type) {
      if (type === "Timeout" && new Error().stack?.includes(`${PACKAGE}/`)) running.add(id);
    },
    destroy: (id) => running.delete(id),
  }).enable();
  Reflect.set(globalThis, "packageTimers", running);
  return running;
}
