// A tool that opens any dialog.

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";

type Question = { method: "confirm" | "select" | "input" | "editor"; args: unknown[] };

export default function questions(pi: ExtensionAPI): void {
  pi.registerTool({
    name: "question",
    label: "question",
    description: "question",
    parameters: { type: "object", properties: {} } as ToolDefinition["parameters"],
    async execute(_id, params, _signal, _onUpdate, ctx) {
      const { method, args } = params as Question;
      const answer: unknown = await (ctx.ui[method] as (...given: unknown[]) => Promise<unknown>)(...args);
      return { content: [{ type: "text", text: `answer: ${JSON.stringify(answer)}` }], details: {} };
    },
  });
}
