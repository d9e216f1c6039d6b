// OpenAI's Responses API, which Codex speaks too.

import { type ChatMessage, type ChatTool, type Exchange, newId, textOf } from "./format.ts";

type Tool = ChatTool["function"];

interface Item extends Partial<ChatMessage> {
  type?: string;
  id?: string;
  output?: ChatMessage["content"];
  tools?: Tool[];
}

interface Request {
  model: string;
  instructions?: string;
  input: Item[];
  tools?: Tool[];
}

/** Pi withdraws a tool in words, since the API has no other way. */
const WITHDRAWAL = "The following tools are no longer available";

export function responses(raw: string): Exchange {
  const request: Request = JSON.parse(raw);
  const tools = new Map((request.tools ?? []).map((tool) => [tool.name, tool]));
  const messages: ChatMessage[] = [{ role: "system", content: request.instructions ?? "" }];
  for (const { type, role, content = null, output = null, tools: added } of request.input) {
    for (const tool of added ?? []) tools.set(tool.name, tool);
    if (role && content) messages.push({ role, content });
    if (type === "function_call") messages.push({ role: "assistant", content: "" });
    if (type === "function_call_output") messages.push({ role: "tool", content: output });
    const withdrawn = role === "user" ? undefined : textOf({ content }).split(WITHDRAWAL)[1];
    for (const [, name = ""] of withdrawn?.matchAll(/^- (\S+)$/gm) ?? []) tools.delete(name);
  }
  // The id of a call that followed reasoning ends with that reasoning's id.
  const ids = request.input.map(({ id }) => id ?? "");
  const orphan = ids.find((id) => /^fc_.*rs_/.test(id) && !ids.includes(id.slice(id.indexOf("rs_"))));
  return {
    body: { model: request.model, messages, tools: [...tools.values()].map((tool) => ({ function: tool })) },
    objection: orphan && `Item '${orphan}' of type 'function_call' was provided without its required 'reasoning' item`,
    events({ text, calls, thinks, inputTokens }) {
      const reasoning = thinks ? newId("rs") : "";
      const items: object[] = [];
      if (thinks) items.push({ type: "reasoning", id: reasoning, summary: [], encrypted_content: "sealed" });
      if (text !== undefined) {
        items.push({ type: "message", id: newId("msg"), role: "assistant", content: [{ type: "output_text", text }] });
      }
      for (const [name, args] of calls) {
        const ids = { id: newId("fc") + reasoning, call_id: newId("call") };
        items.push({ type: "function_call", ...ids, name, arguments: JSON.stringify(args) });
      }
      const [id, usage] = [newId("resp"), { input_tokens: inputTokens, output_tokens: 0, total_tokens: inputTokens }];
      return [
        { type: "response.created", response: { id } },
        ...items.flatMap((item, output_index) => [
          { type: "response.output_item.added", output_index, item },
          { type: "response.output_item.done", output_index, item },
        ]),
        { type: "response.completed", response: { id, status: "completed", output: items, usage } },
      ];
    },
  };
}
