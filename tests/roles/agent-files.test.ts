// Agent files as people write them, each taking effect in a real child.

import assert from "node:assert/strict";
import { join } from "node:path";
import { until } from "../../tools/rig/wait.ts";
import { fixture, sharingParent } from "../support/scenario.ts";
import { collect, spawn, standing } from "../support/steps.ts";

const EVERYTHING = ["bash", "edit", "find", "grep", "ls", "read", "write"];

interface Form {
  agent: string;
  path: string;
  /** Its instructions are the last line. */
  text: string;
  model: string;
  effort?: string;
  tools: string[];
  /** It may make one request only. */
  isLimited?: true;
}

const FORMS: Form[] = [
  {
    agent: "saved",
    path: "agent/agents/Windows.md",
    text: "\ufeff\r\n---\r\nName: Saved  \r\nTOOLS:\r\n  - Read  # one\r\n  - grep\r\nmodel: thinker:low\r\n---\r\nBe brief.",
    model: "thinker",
    effort: "low",
    tools: ["grep", "read"],
  },
  { agent: "bare", path: "agent/agents/bare.md", text: "Only a body.", model: "plain", tools: EVERYTHING },
  {
    agent: "mute",
    path: "project/.pi/agents/mute.md",
    text: "---\ndescription: >\n  什么都\n  不做\ntools:\nmodel: inherit\nmax_turns: 1\n---\nOnly think.",
    model: "plain",
    tools: [],
    isLimited: true,
  },
  {
    agent: "careful",
    path: "agent/agents/careful.md",
    text: "---\nreadonly: true\ndisallowed_tools: [ls]\nmodel: scripted/thinker\neffort: minimal\n---\nOnly look.",
    model: "thinker",
    effort: "minimal",
    tools: ["find", "grep", "read"],
  },
  {
    agent: "slashed",
    path: "agent/agents/slashed.md",
    text: "---\ntools: [read, write, ls]\ndisallowedTools: Write\nmodel: extra/lab/model:v1\nthinking: high\nmaxTurns: 1\n---\nUse the lab.",
    model: "lab/model:v1",
    tools: ["ls", "read"],
    isLimited: true,
  },
  {
    agent: "colons",
    path: "agent/agents/colons.md",
    text: "---\ndescription: Use when: asked. Example: now\ntools:\n  - ls\nlimits:\n  requests: 1\nmodel: thinker\nthinking: high # hard\n---\nMind colons.",
    model: "thinker",
    effort: "high",
    tools: ["ls"],
    isLimited: true,
  },
  {
    agent: "claude",
    path: "project/.claude/agents/x.md",
    text: "---\nname: claude\ntools: Read, Glob, Bash(*), mcp__pair__left\nmodel: sonnet\ncolor: red\n---\nAs in Claude.",
    model: "plain",
    tools: ["bash", "find", "mcp__pair__left", "read"],
  },
];

const server = { command: process.execPath, args: [join(import.meta.dirname, "../support/mcp-server.ts"), "starts"] };
const files = {
  ...Object.fromEntries(FORMS.map(({ path, text }) => [path, text])),
  "agent/agents/broken.md": "---\ntools: [read\n---",
  "agent/mcp.json": { mcpServers: { pair: { ...server, exposure: "direct" } } },
};

sharingParent("an agent file", { files, args: ["--approve", "-e", fixture("provider")] }, (it) => {
  it("is described to the parent's model, unless it is broken", async (parent) => {
    await until("the MCP server", async () => !(await parent.call("mcp__pair__left", {})).isError);
    const tools = JSON.stringify((await parent.turn()).body.tools);
    for (const words of ["mute: 什么都 不做", "colons: Use when: asked. Example: now", "bare: Only a body"]) {
      assert.ok(tools.includes(words), words);
    }
    assert.doesNotMatch(tools, /broken/);
  });

  for (const { agent, text, model, effort, tools, isLimited } of FORMS) {
    it(`takes effect: ${agent}`, async (parent, box) => {
      // A call cannot raise a role's limit.
      const { handle, request } = await spawn(parent, box, agent, { agent, limits: { requests: 5 } });
      assert.deepEqual([request.body.model, request.body.reasoning_effort, request.toolNames], [model, effort, tools]);
      assert.ok(request.systemText.includes(String(text.split("\n").at(-1))));
      box.model.script = (next) => next.conversation === agent && next.say("Done.");
      request.call("ls", {});
      const result = await collect(parent, handle);
      assert.equal(standing(result.child), isLimited ? "cancelled limit" : "completed");
      assert.equal(result.text.includes("sonnet"), agent === "claude", result.text);
    });
  }
});
