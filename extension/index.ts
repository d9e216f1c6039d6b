// Registers the extension in a parent Pi.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default async function subagents(pi: ExtensionAPI): Promise<void> {
  // Children have a half of their own, but load this package like any other that the user has installed.
  if (!process.env.PI_SUBAGENT_RUN_ID) (await import("./parent.ts")).registerParent(pi);
}
