// `/subagents-cleanup`: retention now, as `pi-sub-inspect gc` does it.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { show } from "./commands.ts";
import { inPiTerms, inspect } from "./inspect.ts";

const DRY_RUN = "dry-run";

export function registerCleanup(pi: ExtensionAPI): void {
  pi.registerCommand("subagents-cleanup", {
    description: "Remove old subagent journals and sessions",
    getArgumentCompletions: (prefix) =>
      DRY_RUN.startsWith(prefix) ? [{ value: DRY_RUN, label: DRY_RUN, description: "Only show what would go" }] : [],
    async handler(args, ctx) {
      const word = args
        .trim()
        .toLowerCase()
        .replace(/^--(?=.)/, "");
      if (word && word !== DRY_RUN)
        return show(ctx, `Usage: /subagents-cleanup [${DRY_RUN}]. Nothing was removed.`, "error");
      await inspect(word ? ["gc", "--dry-run"] : ["gc"]).then(
        (report) => show(ctx, inPiTerms(report), "info"),
        (error: Error) => show(ctx, error.message, "error"),
      );
    },
  });
}
