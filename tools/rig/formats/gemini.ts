// Google's generateContent API.

import { type ChatMessage, type Exchange, textOf } from "./format.ts";

interface Part {
  text?: string;
  functionCall?: object;
  functionResponse?: { response: { output?: string; error?: string } };
  thoughtSignature?: string;
}

interface Declaration {
  name: string;
  description: string;
  parametersJsonSchema: Record<string, unknown>;
}

interface Request {
  systemInstruction?: { parts: Part[] };
  contents: { role: "user" | "model"; parts: Part[] }[];
  tools?: { functionDeclarations: Declaration[] }[];
}

const SIGNATURE = Buffer.from("a thought").toString("base64");

export function gemini(raw: string, path: string): Exchange {
  const { systemInstruction, contents, tools = [] }: Request = JSON.parse(raw);
  const messages: ChatMessage[] = [{ role: "system", content: textOf({ content: systemInstruction?.parts ?? [] }) }];
  for (const { role, parts } of contents) {
    for (const { text = "", functionResponse } of parts) {
      const { output, error } = functionResponse?.response ?? {};
      if (functionResponse) messages.push({ role: "tool", content: output ?? error ?? "" });
      else messages.push({ role: role === "model" ? "assistant" : "user", content: text });
    }
  }
  // Gemini checks only the turn that is under way: since the user last wrote, each step's first call must be signed.
  const prompt = contents.findLastIndex(({ role, parts }) => role === "user" && parts.some(({ text }) => text));
  const firstCalls = contents.slice(prompt).flatMap(({ parts }) => parts.find((part) => part.functionCall) ?? []);
  const declared = tools.flatMap((tool) => tool.functionDeclarations);
  return {
    body: {
      model: /models\/([^:]+)/.exec(path)?.[1] ?? "",
      messages,
      tools: declared.map(({ parametersJsonSchema, ...rest }) => ({
        function: { ...rest, parameters: parametersJsonSchema },
      })),
    },
    objection: firstCalls.some((part) => !part.thoughtSignature)
      ? "Function call is missing a thought_signature"
      : undefined,
    // A call comes whole, and is signed whether or not the model shows its thinking.
    events({ text, calls, thinks, inputTokens }) {
      const parts: Part[] = calls.map(([name, args]) => ({ functionCall: { name, args } }));
      if (text !== undefined) parts.push({ text });
      if (parts[0] && (thinks || calls.length > 0)) parts[0].thoughtSignature = SIGNATURE;
      const usageMetadata = { promptTokenCount: inputTokens, candidatesTokenCount: 0, totalTokenCount: inputTokens };
      return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }];
    },
  };
}
