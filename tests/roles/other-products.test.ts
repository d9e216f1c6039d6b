// Agent files written for other products, each where its product keeps it, taking effect in a real child.

import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { Parent } from "../../tools/rig/parent.ts";
import { INSPECT, PI, type Sandbox } from "../../tools/rig/sandbox.ts";
import { inSandbox, sharingParent } from "../support/scenario.ts";
import { collect, refusal, run, spawn, standing, useTool } from "../support/steps.ts";

const role = (keys: string, body = "Count lanterns.") => `---\ndescription: Counts\n${keys}\n---\n${body}`;
const inProject = (box: Sandbox, path: string) => join(box.cwd, path);

const files = {
  "agent/AGENTS.md": "The user's rules.",
  "project/AGENTS.md": "The project's rules.",
  "agent/subagents.json": { maxDepth: 2, modelAliases: { "@small": ["gone/model", "thinker:low"] } },
  "agent/extensions/models.js": `export default (pi) => {
    const { baseUrl } = JSON.parse(require("node:fs").readFileSync(process.env.PI_CODING_AGENT_DIR + "/models.json")).providers.scripted;
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const model = (id) => ({ id, name: id, input: ["text"], cost, contextWindow: 100000, maxTokens: 1000 });
    const provider = (...ids) => ({ baseUrl, api: "openai-completions", apiKey: "none", models: ids.map(model) });
    pi.registerProvider("near", provider("main", "claude-haiku-4-5", "claude-haiku-5"));
    pi.registerProvider("far", provider("claude-opus-9"));
  }`,
  "home/.claude/agents/team/cheap.md": role("model: haiku\ntools: Read"),
  "home/.claude/agents/dear.md": role("model: opus\ntools: Read\ntemperature: 0.1"),
  "home/.claude/agents/committer.md": role("tools: Bash(echo:*), Agent(general)"),
  "home/.codex/agents/writer.toml":
    "name = 'writer'\nsandbox_mode = 'workspace-write'\ndeveloper_instructions = 'Write.'",
  "project/.opencode/agent/careful.md": role('permission:\n  bash:\n    "*": ask\n    "ls *": allow'),
  "agent/agents/sturdy.md": role("model: other\nfallbackModels: gone/model, haiku, @small"),
  "agent/agents/own-prompt.md": role("systemPromptMode: replace\ninheritGlobalContext: false"),
  "agent/agents/twin.md": role("inherit_context: true\nprompt_mode: replace"),
  "agent/agents/planner.md": role("tools: read, write\ndefaultReads: a.md, b.md\noutput: plan.md\nmemory: project"),
  "agent/agents/reader.md": role("tools: read\noutput: context.md\nmemory: {scope: project, path: planner}"),
  "agent/agents/stranded.md": role("model: gone/model"),
  "agent/agents/isolated.md": role("isolation: worktree"),
};

sharingParent("another product's agent file", { files, args: ["--model", "near/main"] }, (it) => {
  it("gets the newest model of its family from the parent's provider, or else the parent's", async (parent, box) => {
    assert.equal((await run(parent, box, "cheap", { agent: "cheap" })).request.body.model, "claude-haiku-5");
    const first = await run(parent, box, "dear", { agent: "dear" });
    assert.equal(first.request.body.model, "main");
    assert.match(first.text, /"opus" is not available, so the parent's is used/);
    assert.match(first.text, /does not run quite as written: temperature/);
    assert.doesNotMatch((await run(parent, box, "again", { agent: "dear" })).text, /temperature/);
  });

  it("and a call resolve aliases alike, but a call is refused with choices that work", async (parent, box) => {
    const { body } = (await run(parent, box, "small", { model: "@small" })).request;
    assert.deepEqual([body.model, body.reasoning_effort], ["thinker", "low"]);
    const [, choice] = /available: ([^,]+)/.exec(await refusal(parent, { model: "opus" })) ?? [];
    assert.equal((await run(parent, box, "choice", { model: choice })).child.model, "far/claude-opus-9");
  });

  it("tries its fallback models in order, each once", async (parent, box) => {
    const { handle, request: first } = await spawn(parent, box, "sturdy", { agent: "sturdy" });
    first.fail(401, "no key");
    (await box.model.next("sturdy")).fail(401, "no key");
    (await box.model.next("sturdy")).fail(401, "no key");
    const { child, text } = await collect(parent, handle);
    assert.deepEqual(
      box.model.of("sturdy").map(({ body }) => body.model),
      ["other", "claude-haiku-5", "thinker"],
    );
    assert.equal(standing(child), "failed");
    assert.match(text, /"gone\/model" is not available.*to near\/claude-haiku-5 .*to scripted\/thinker /s);
  });

  it("runs only the commands of its patterns, and so do its subagents", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "lead", { agent: "committer" });
    assert.match(request.systemText, /allowed: `echo \*`; no other command/);
    const hostile = ["echo a; touch x", "echo $(touch x)", "echo a > x", "touch x"];
    request.callAll([...hostile, "echo 'a; b' && echo c"].map((command) => ["bash", { command }]));
    const next = await box.model.next("lead");
    assert.deepEqual(
      next.news.map((text) => text.startsWith("Nothing was run") || text.trim()),
      [true, true, true, true, "a; b\nc"],
    );
    next.call("subagent", { command: "run", agent: "general", prompt: "[[below]] Work." });
    const below = await box.model.next("below");
    assert.deepEqual(below.toolNames, ["bash"]);
    const refused = await useTool(box, below, "bash", { command: "touch x" });
    assert.match(refused.news.join(), /"touch x" is not allowed/);
    refused.say("Done.");
    (await box.model.next("lead")).say("Done.");
    assert.deepEqual(
      [standing((await collect(parent, handle)).child), existsSync(inProject(box, "x"))],
      ["completed", false],
    );
  });

  it("does not run a command that needs approval when nobody can give it", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "careful", { agent: "careful" });
    const next = await useTool(box, request, "bash", { command: "ls && touch x" });
    assert.match(next.news.join(), /"touch x" was not approved/);
    next.say("Done.");
    assert.match((await collect(parent, handle)).text, /Run this command/);
    assert.ok(!existsSync(inProject(box, "x")));
  });

  it("with Codex's workspace-write changes only files of its folder", async (parent, box) => {
    symlinkSync(join(box.root, "outside"), inProject(box, "link"));
    const { handle, request } = await spawn(parent, box, "writer", { agent: "writer" });
    assert.ok(!request.toolNames.includes("bash"));
    const paths = ["../outside", "link", ".pi/extensions/a.ts", "inside"];
    request.callAll(paths.map((path) => ["write", { path, content: "" }]));
    (await box.model.next("writer")).say("Done.");
    assert.match((await collect(parent, handle)).text, /Pi has no sandbox, so the role has no bash/);
    assert.deepEqual(
      paths.map((path) => existsSync(inProject(box, path))),
      [false, false, false, true],
    );
  });

  it("replaces Pi's prompt, and chooses its AGENTS.md files", async (parent, box) => {
    const { systemText } = (await run(parent, box, "own", { agent: "own-prompt" })).request;
    assert.match(systemText, /^Count lanterns\..*The project's rules/s);
    assert.doesNotMatch(systemText, /coding assistant|The user's rules/);
  });

  it("starts from the parent's conversation, unless the call says otherwise", async (parent, box) => {
    box.model.script = (request) => request.systemText.startsWith("Count") && request.say("Done.");
    const launched = async (fields: object) => {
      const { text } = await parent.subagent({ command: "run", agent: "twin", prompt: "Work.", ...fields });
      const request = box.model.requests.findLast(({ systemText }) => systemText.startsWith("Count"));
      assert.doesNotMatch(request?.systemText ?? "", /'s rules/);
      return [request?.raw.includes("Go on."), text.includes("without this conversation")];
    };
    assert.deepEqual(await launched({}), [true, false]);
    assert.deepEqual(await launched({ context: "fresh" }), [false, false]);
    assert.deepEqual(await launched({ persist: false }), [false, true]);
    box.model.script = () => {};
  });

  it("is told what to read and write, and remembers it in the next run", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "planner", { agent: "planner" });
    assert.match(
      request.systemText,
      /read those of these files .*: a\.md, b\.md\..*Write your full result to plan\.md/s,
    );
    const [, path] = /keeps notes between runs in (\S+)\. Add/.exec(request.systemText) ?? [];
    assert.equal(path, inProject(box, ".pi/agent-memory/planner/MEMORY.md"));
    (await useTool(box, request, "write", { path, content: "There are nine." })).say("Done.");
    await collect(parent, handle);

    const reader = await run(parent, box, "reader", { agent: "reader" });
    assert.match(reader.request.systemText, /cannot write context\.md.*not change it.*There are nine/s);
    const [, saved = ""] = /^Saved in: (.*)/m.exec(reader.text) ?? [];
    assert.equal(readFileSync(saved, "utf8"), "reader is done");
  });

  it("that cannot launch is not advertised, and gets one verdict everywhere", async (parent, box) => {
    const tools = JSON.stringify((await parent.turn()).body.tools);
    assert.deepEqual(
      ["sturdy", "stranded", "isolated:"].map((name) => tools.includes(name)),
      [true, false, false],
    );
    const listed = await box.exec(INSPECT, ["roles", "--project", "."], { PATH: `${box.env.PATH}:${dirname(PI)}` });
    const doctor = await parent.command("/subagents doctor");
    for (const text of [await refusal(parent, { agent: "stranded" }), doctor, listed.stdout]) {
      assert.match(text, /stranded\.md, line 3: the model "gone\/model" is not available/);
    }
    for (const text of [await refusal(parent, { agent: "isolated" }), doctor, listed.stdout]) {
      assert.match(text, /not in a Git repository/);
    }
    assert.equal(listed.stdout.match(/^problem: /gm)?.length, 2);
    assert.match((await box.exec(INSPECT, ["roles"], { PATH: box.root })).stdout, /models were not checked/);
  });
});

inSandbox("a role's memory stays in the checkout when it works in a worktree", async (box) => {
  box.write("project/.pi/agents/keeper.md", role("tools: write\nmemory: local\nisolation: worktree"));
  await box.exec("sh", ["-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"]);
  const parent = await Parent.start(box);
  const path = inProject(box, ".pi/agent-memory-local/keeper/MEMORY.md");
  const { request } = await spawn(parent, box, "keeper", { agent: "keeper" });
  assert.ok(request.systemText.includes(path));
  await useTool(box, request, "write", { path, content: "Kept." });
  assert.equal(readFileSync(path, "utf8"), "Kept.");
});
