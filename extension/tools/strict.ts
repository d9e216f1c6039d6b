// OpenAI's Responses API makes every field of a tool required unless the tool says `strict: false`. Pi does not say so
// to Codex or to a provider from `models.json`. Every other wire format is lenient by default, and some reject the field.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

interface WireTool {
  type?: string;
  name?: string;
  strict?: boolean | null;
}

interface Payload {
  tools?: WireTool[];
  /** Newer models are given their tools in items of the conversation. */
  input?: { role?: string; tools?: WireTool[] }[];
}

/** `ownTools` names the tools that we registered. Those of other extensions are left as they are. */
export function disableStrictTools(pi: ExtensionAPI, ownTools: () => string[]): void {
  pi.on("before_provider_request", (event) => {
    const { tools = [], input } = (event.payload ?? {}) as Payload;
    // The payload's shape tells the format, since a virtual model does not say which provider it has chosen.
    if (!Array.isArray(input) || !input.some((item) => item?.role === "user")) return;
    const own = ownTools();
    for (const tool of [tools, ...input.map((item) => item?.tools ?? [])].flat()) {
      if (tool.type === "function" && own.includes(tool.name ?? "")) tool.strict = false;
    }
  });
}
