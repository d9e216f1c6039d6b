// A library of roles too large to list in every request.

import assert from "node:assert/strict";
import { test } from "node:test";
import { type DescribedRole, describeRoles } from "../../extension/tools/description.ts";
import { searchRoles } from "../../extension/tools/find-roles.ts";
import { withParent } from "../support/scenario.ts";
import { spawn, useTool } from "../support/steps.ts";

const library = (count: number, group: DescribedRole["group"] = "imported"): DescribedRole[] =>
  Array.from({ length: count }, (_, n) => ({ name: `${n}`.padEnd(64, "x"), description: "审查😀".repeat(60), group }));

test("the description is bounded, and the same for any library that is too large to list", () => {
  const own: DescribedRole[] = [{ name: "ours", description: "Knows this project", group: "project" }];
  const texts = [1, 12, 23, 24, 50, 2000].map((count) => describeRoles([...library(count), ...own]));
  for (const text of texts)
    assert.ok(Buffer.byteLength(text) <= 3000 && text.isWellFormed() && text.includes("ours: K"));
  assert.deepEqual(
    texts.map((text) => text.includes("审查")),
    [true, true, true, false, false, false],
  );
  assert.equal(new Set(texts.slice(3)).size, 1);
});

test("a search puts the best role first, and its pages reach every role", () => {
  const roles = [
    { name: "code-reviewer", description: "Reviews code for good style" },
    { name: "go-expert", description: "Writes Go code" },
    { name: "native", description: "Writes C++ code, 审查代码" },
    { name: "test-writer", description: "Writes tests for code" },
  ];
  const first = (query: string) => searchRoles(roles, query, 1).split(":")[0];
  const queries = ["review my code", "Go", "testing (code)", "c++", "审查", "NATIVE"];
  assert.deepEqual(queries.map(first), ["code-reviewer", "go-expert", "test-writer", "native", "native", "native"]);
  assert.match(searchRoles(roles, "cooking", 1), /an empty query to list all 4/);
  const seen = new Set<string>();
  for (let page = 1; page; ) {
    const text = searchRoles(library(25), "", page);
    for (const name of text.match(/^\d+x+/gm) ?? []) seen.add(name);
    page = Number(/with page (\d+)/.exec(text)?.[1]);
  }
  assert.equal(seen.size, 25);
});

const agent = (description: string, keys = "") => `---\ndescription: ${description}\n${keys}\n---\n${description}.`;
const files = {
  ...Object.fromEntries(library(50).map((_, n) => [`home/.claude/agents/r${n}.md`, agent(`Does job ${n}`)])),
  "home/.claude/agents/zymurgist.md": agent("Knows about brewing"),
  "agent/agents/boss.md": agent("Leads", "spawn: all"),
  "agent/subagents.json": { maxDepth: 2 },
};

withParent(
  "a parent and a lead find a role that their requests do not list, and launch it",
  async (parent, box) => {
    const tools = JSON.stringify((await parent.turn()).body.tools);
    assert.match(tools, /boss: Leads.*find_roles searches them/);
    assert.doesNotMatch(tools, /Does job|brewing/);
    assert.equal((await parent.call("find_roles", { query: "brew beer" })).text, "zymurgist: Knows about brewing");

    const { request } = await spawn(parent, box, "boss", { agent: "boss" });
    assert.doesNotMatch(request.raw, /Does job/);
    const found = await useTool(box, request, "find_roles", { query: "brewing", page: null });
    found.call("subagent", { command: "spawn", agent: found.news[0]?.split(":")[0], prompt: "[[below]] Work." });
    assert.match((await box.model.next("below")).systemText, /Knows about brewing/);
  },
  { files },
);
