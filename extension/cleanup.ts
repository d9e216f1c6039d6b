// `/subagents-cleanup`: retention now, as `pi-sub-inspect gc` does it.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { inPiTerms, runInspect } from "./audit.ts";
import { plain } from "./ui/text.ts";

const DRY_RUN = "dry-run";

export function registerCleanup(pi: ExtensionAPI): void {
  pi.registerCommand("subagents-cleanup", {
    description: "Remove old subagent journals and sessions",
    getArgumentCompletions: (prefix) =>
      DRY_RUN.startsWith(prefix) ? [{ value: DRY_RUN, label: DRY_RUN, description: "Only show what would go" }] : [],
    async handler(args, ctx) {
      const show = (text: string, level: "info" | "error") =>
        ctx.hasUI ? ctx.ui.notify(plain(text), level) : console.log(plain(text));
      const word = args
        .trim()
        .toLowerCase()
        .replace(/^--(?=.)/, "");
      if (word && word !== DRY_RUN)
        return show(`Usage: /subagents-cleanup [${DRY_RUN}]. Nothing was removed.`, "error");
      await runInspect(word ? ["gc", "--dry-run"] : ["gc"]).then(
        (report) => show(inPiTerms(report), "info"),
        (error: Error) => show(error.message, "error"),
      );
    },
  });
}
