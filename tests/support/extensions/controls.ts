// What a user does from the terminal UI, as commands that RPC can reach.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function controls(pi: ExtensionAPI): void {
  pi.registerCommand("do-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("do-rewind", {
    async handler(_args, ctx) {
      const first = ctx.sessionManager.getBranch().find((it) => it.type === "message" && it.message.role === "user");
      if (!first) throw new Error("there is no prompt to go back to");
      await ctx.navigateTree(first.id, { summarize: false });
    },
  });
}
