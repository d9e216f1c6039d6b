// A package that was installed from git or a checkout has no programs yet, so its first use offers to build them.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { findBinary, hasSources, PROGRAMS } from "../client/binary.js";

export function registerFirstBuild(pi: ExtensionAPI, ownTools: () => string[]): void {
  let wasDeclined = false;
  // Pi runs these hooks one call at a time, so a turn with several calls builds once.
  pi.on("tool_call", async ({ toolName }, ctx) => {
    if (wasDeclined || !ctx.hasUI || !ownTools().includes(toolName)) return undefined;
    if (!hasSources() || PROGRAMS.every(findBinary)) return undefined;
    const question = "Subagents need native programs, which cargo builds once. That takes a few minutes.";
    // Without a build, the call itself fails and says how to build by hand.
    wasDeclined = !(await ctx.ui.confirm("Build pi-subagents-journal now?", question, { signal: ctx.signal }));
    const failure = wasDeclined ? undefined : await (await import("../client/build.ts")).build(ctx);
    return failure ? { block: true, reason: failure } : undefined;
  });
}
