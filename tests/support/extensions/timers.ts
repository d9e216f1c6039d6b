// `/timers NAME` says how many timers the package has running.

import { createHook } from "node:async_hooks";
import { resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const PACKAGE = resolve(import.meta.dirname, "../../../extension");

export default function timers(pi: ExtensionAPI): void {
  if (process.env.PI_SUBAGENT_RUN_ID) return;
  const running = new Set<number>();
  createHook({
    init(id, type) {
      if (type === "Timeout" && new Error().stack?.includes(`${PACKAGE}/`)) running.add(id);
    },
    destroy: (id) => running.delete(id),
  }).enable();
  pi.registerCommand("timers", { handler: async (name, ctx) => ctx.ui.notify(`timers ${name}: ${running.size}`) });
}
