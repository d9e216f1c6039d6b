// Anthropic's Messages API.

import { BAD_SIGNATURE, type ChatMessage, type ChatTool, type Exchange, newId, signature, textOf } from "./format.ts";

interface Tool {
  name: string;
  description: string;
  input_schema: Record<string, unknown>;
  strict?: boolean;
  defer_loading?: boolean;
}

type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; signature: string }
  | { type: "tool_use" }
  | { type: "tool_result"; content: ChatMessage["content"] }
  | { type: "tool_addition"; tool: { definition: Tool } }
  | { type: "tool_removal"; tool: { name: string } };

interface Request {
  model: string;
  system?: { text: string }[];
  messages: { role: "system" | "user" | "assistant"; content: string | Block[] }[];
  tools?: Tool[];
  thinking?: { block_binding?: { prefix_mismatch_behavior: string } };
}

export function anthropic(raw: string): Exchange {
  const request: Request = JSON.parse(raw);
  const system = textOf({ content: request.system ?? [] });
  const declared = (request.tools ?? []).filter((tool) => !tool.defer_loading).map(toChatTool);
  const own = signature(system, declared);
  const tools = new Map(declared.map((tool) => [tool.function.name, tool]));
  const messages: ChatMessage[] = [{ role: "system", content: system }];
  let hasBadSignature = false;
  for (const { role, content } of request.messages) {
    if (role === "assistant") messages.push({ role, content: "" });
    for (const block of typeof content === "string" ? [{ type: "text", text: content } as const] : content) {
      if (block.type === "text") messages.push({ role, content: block.text });
      if (block.type === "tool_result") messages.push({ role: "tool", content: block.content });
      if (block.type === "thinking") hasBadSignature ||= block.signature !== own;
      if (block.type === "tool_addition") tools.set(block.tool.definition.name, toChatTool(block.tool.definition));
      if (block.type === "tool_removal") tools.delete(block.tool.name);
    }
  }
  const dropsBadBlocks = request.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
  return {
    body: { model: request.model, messages, tools: [...tools.values()] },
    objection: hasBadSignature && !dropsBadBlocks ? BAD_SIGNATURE : undefined,
    events({ text, calls, thinks, inputTokens }) {
      const blocks: [start: object, ...deltas: object[]][] = [];
      if (thinks) {
        const thought = { type: "thinking_delta", thinking: "Hm." };
        blocks.push([{ type: "thinking", thinking: "" }, thought, { type: "signature_delta", signature: own }]);
      }
      if (text !== undefined)
        blocks.push([
          { type: "text", text: "" },
          { type: "text_delta", text },
        ]);
      for (const [name, args] of calls) {
        const input = { type: "input_json_delta", partial_json: JSON.stringify(args) };
        blocks.push([{ type: "tool_use", id: newId("toolu"), name, input: {} }, input]);
      }
      const usage = { input_tokens: inputTokens, output_tokens: 0 };
      return [
        { type: "message_start", message: { id: newId("msg"), model: request.model, usage } },
        ...blocks.flatMap(([start, ...deltas], index) => [
          { type: "content_block_start", index, content_block: start },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ]),
        { type: "message_delta", delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ];
    },
  };
}

function toChatTool({ name, description, input_schema, strict }: Tool): ChatTool {
  return { function: { name, description, parameters: input_schema, strict } };
}
