// OpenAI's chat completions. Thinking is signed as a gateway in front of Claude signs it.

import { BAD_SIGNATURE, type ChatBody, type ChatMessage, type Exchange, newId, signature, textOf } from "./format.ts";

interface Request extends ChatBody {
  messages: (ChatMessage & { reasoning_details?: { signature?: string }[] })[];
}

export function chat(raw: string): Exchange {
  const body: Request = JSON.parse(raw);
  const own = () => signature(textOf(body.messages[0] ?? { content: "" }), body.tools ?? []);
  const returned = body.messages.flatMap((message) => message.reasoning_details ?? []);
  return {
    body,
    objection: returned.some((detail) => detail.signature !== own()) ? BAD_SIGNATURE : undefined,
    events({ text, calls, thinks, inputTokens }) {
      const toolCalls = calls.map(([name, args], index) => {
        return { index, id: newId("call"), type: "function", function: { name, arguments: JSON.stringify(args) } };
      });
      const thought = () => ({ reasoning_details: [{ type: "reasoning.text", text: "Hm.", signature: own() }] });
      return [
        ...(thinks ? [deltaChunk(body, thought())] : []),
        deltaChunk(body, calls.length > 0 ? { tool_calls: toolCalls } : { content: text }),
        lastChunk(body, calls.length > 0 ? "tool_calls" : "stop", inputTokens, 0),
      ];
    },
  };
}

export function deltaChunk(body: ChatBody, delta: object): object {
  return chunk(body, { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] });
}

export function lastChunk(body: ChatBody, reason: string, input: number, output: number): object {
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  return chunk(body, { choices: [{ index: 0, delta: {}, finish_reason: reason }], usage });
}

function chunk({ model }: ChatBody, fields: object): object {
  return { id: "scripted", object: "chat.completion.chunk", model, ...fields };
}
