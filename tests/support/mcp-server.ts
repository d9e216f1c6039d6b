// A stdio MCP server with two tools. It notes in its first argument, a file, who started it.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

interface Params {
  name?: string;
  protocolVersion?: string;
}

const METHODS: Record<string, (params: Params) => object> = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "pair", version: "1" },
  }),
  "tools/list": () => ({
    tools: ["left", "right"].map((name) => ({ name, description: name, inputSchema: { type: "object" } })),
  }),
  "tools/call": ({ name }) => ({ content: [{ type: "text", text: `${name} answered` }] }),
};

appendFileSync(String(process.argv[2]), `${process.ppid}\n`);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = METHODS[method]?.(params);
  const reply = result ? { result } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
