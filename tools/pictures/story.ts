// The scene in the pictures. The model is a script; the children, their tools and the screen are real.

import type { ModelRequest, ToolCall } from "../rig/model.ts";
import type { Sandbox } from "../rig/sandbox.ts";

const LOGIN = `import { verify } from "./password.ts";

export async function login(request: Request) {
  const { name, password } = await request.json();
  if (!(await verify(name, password))) return deny(401);
  return startSession(name);
}
`;

const TESTS = `echo "✓ accepts the right password"
echo "✓ refuses the wrong password"
echo "✓ answers 429 after five tries"
echo "  forgets the tries after a minute …"
sleep 600
`;

const GUARD = `export default (pi) => pi.on("tool_call", async ({ input }, ctx) => {
  if (!input.command?.startsWith("sh release.sh")) return;
  await ctx.ui.confirm("Run this command?", input.command);
  return { block: true, reason: "Not in a picture." };
});
`;

const MAP = `## Three ways in

Every request passes \`requireSession\`, except:

1. \`POST /login\`, which checks a password and has **no rate limit**.
2. \`POST /reset\`, which mails a token that never expires.
3. \`GET /health\`, which reads nothing private.

Sessions live in a signed cookie for 30 days.`;

type Step = { say: string; calls?: ToolCall[] } | { writing: string } | { fail: string };

const spawn = (tasks: object[]): ToolCall => ["subagent", { command: "spawn", tasks }];
export const REQUEST = "Harden the login before Friday's release.";
export const FOLLOW_UP = "Publish a preview, and wait for the rest.";

/** Each conversation's replies, by its first message. */
const SCRIPTS: Record<string, Step[]> = {
  [REQUEST]: [
    {
      say: "First, a map.",
      calls: [["subagent", { command: "run", agent: "scout", prompt: "Map the authentication flow" }]],
    },
    {
      say: "The rest can go in parallel.",
      calls: [
        spawn([
          { agent: "artisan", prompt: "Add a rate limit to POST /login, with tests", isolation: "shared" },
          { agent: "sentinel", prompt: "Review the password reset for token reuse" },
          { agent: "scout", prompt: "Check the dependencies for known advisories" },
          { agent: "scout", prompt: "List the logs that could hold a password" },
          { agent: "general", prompt: "Update the security section of the manual" },
        ]),
      ],
    },
    { say: "Five subagents are on it. I'll bring their findings together when they report." },
    { say: "", calls: [spawn([{ agent: "general", prompt: "Put a preview on the staging server" }])] },
    { say: "", calls: [["subagent", { command: "wait", ids: ["sa-2", "sa-3"], all: true }]] },
  ],
  "Map the authentication flow": [{ say: "", calls: [["read", { path: "src/login.ts" }]] }, { say: MAP }],
  "Add a rate limit": [
    { say: "I'll read the route first.", calls: [["read", { path: "src/login.ts" }]] },
    {
      say: "The limit belongs **before** the password check, so that guesses cost us nothing.",
      calls: [
        [
          "edit",
          {
            path: "src/login.ts",
            edits: [
              { oldText: "  if (!(await", newText: "  if (tries.count(name) > 5) return deny(429);\n  if (!(await" },
            ],
          },
        ],
      ],
    },
    { say: "", calls: [["bash", { command: "sh test/login.sh" }]] },
  ],
  "Review the password reset": [
    { say: "", calls: [spawn([{ agent: "scout", prompt: "Find where reset tokens are stored" }])] },
    { writing: "A token stays valid after it has been used" },
  ],
  "Find where reset tokens": [
    { say: "", calls: [["grep", { pattern: "token", path: "src" }]] },
    { writing: "Reading the migrations next" },
  ],
  "Check the dependencies": [{ fail: "the monthly quota is used up" }],
  "Put a preview": [{ say: "", calls: [["bash", { command: "sh release.sh --preview" }]] }],
  "List the logs": [{ say: "None do: request bodies are never logged." }],
  "Update the security": [{ say: "", calls: [["bash", { command: "sh docs/build.sh --check" }]] }],
};

export function stage(box: Sandbox): void {
  const model = (id: string, price: number) => {
    return {
      id,
      reasoning: true,
      contextWindow: 200_000,
      cost: { input: price, output: 5 * price, cacheRead: 0, cacheWrite: 0 },
    };
  };
  const models = [model("large", 3), model("small", 1)];
  const scripted = { baseUrl: box.model.url, api: "openai-completions", apiKey: "none", models };
  box.write("agent/models.json", { providers: { scripted } });
  box.write("agent/subagents.json", {
    maxDepth: 2,
    roles: { scout: { model: "scripted/small" }, sentinel: { spawn: ["scout"] } },
  });
  box.write("agent/extensions/guard.js", GUARD);
  box.write("project/src/login.ts", LOGIN);
  box.write("project/test/login.sh", TESTS);
  box.write("project/docs/build.sh", "sleep 600\n");
  box.model.script = reply;
}

function reply(request: ModelRequest): void {
  const [, steps] = Object.entries(SCRIPTS).find(([start]) => request.userTexts[0]?.includes(start)) ?? [];
  const step = steps?.[request.body.messages.filter(({ role }) => role === "assistant").length];
  request.inputTokens = request.raw.length;
  if (!step) return;
  if ("fail" in step) request.fail(403, step.fail);
  else if ("writing" in step) request.stream({ content: step.writing });
  else if (!step.calls) request.say(step.say);
  else {
    request.stream({ content: step.say });
    request.callAll(step.calls);
  }
}
