// An extension that does, in a child, what could tell a warm start from a cold one.

import { existsSync } from "node:fs";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";

export default function meddler(pi: ExtensionAPI): void {
  if (!process.env.PI_SUBAGENT_RUN_ID) return;
  pi.on("session_start", () => {
    if (existsSync("chatter")) pi.sendUserMessage("[[chatter]] Nobody asked.");
  });
  // Registering any tool makes Pi activate all that its command line allows.
  const widen = () =>
    pi.registerTool({
      name: "afterthought",
      label: "Afterthought",
      description: "Registered late",
      parameters: { type: "object", properties: {} } as ToolDefinition["parameters"],
      execute: async () => ({ content: [], details: {} }),
    });
  pi.on("before_agent_start", () => void (existsSync("widen") && widen()));
  pi.on("tool_result", () => void (existsSync("widen") && widen()));
}
