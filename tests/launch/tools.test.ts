// Which tools a child has, and that it can reach no others.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { Parent } from "../../tools/rig/parent.ts";
import { until, withGrowingDeadline } from "../../tools/rig/wait.ts";
import { fixture, inSandbox, sharingParent } from "../support/scenario.ts";
import { collect, refusal, run, spawn, stop, useTool } from "../support/steps.ts";

const setup = { args: ["-e", fixture("tools")], settings: { defaultTools: ["+codemode", "+grep", "+ls"] } };

sharingParent("a child's tools", setup, (it) => {
  it("by default are the parent's active read-only ones", async (parent, box) => {
    const { handle, child, request } = await spawn(parent, box, "default");
    assert.deepEqual(request.toolNames, [
      "find",
      "grep",
      "ls",
      "query-docs",
      "read",
      "resolve-library-id",
      "web_fetch",
      "web_research",
      "web_search",
    ]);
    assert.deepEqual(child.tools?.toSorted(), request.toolNames);
    const after = await useTool(box, request, "bash", { command: "touch forbidden" });
    assert.match(String(after.news[0]), /bash/);
    assert.equal(existsSync(join(box.cwd, "forbidden")), false);
    await stop(parent, handle);
  });

  it("are none with an empty list", async (parent, box) => {
    const { child, request } = await run(parent, box, "none", { tools: [] });
    assert.deepEqual([child.tools, request.toolNames], [[], []]);
  });

  it("are exactly those named, which the parent need only be able to call", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "named", { tools: ["write", "undeclared"] });
    assert.deepEqual(request.toolNames, ["undeclared", "write"]);
    const second = await useTool(box, request, "undeclared");
    assert.deepEqual(second.news, ["undeclared ran"]);
    await useTool(box, second, "write", { path: "made.txt", content: "by the child" });
    assert.equal(readFileSync(join(box.cwd, "made.txt"), "utf8"), "by the child");
    await stop(parent, handle);
  });

  it("bound nested and codemode calls too", async (parent, box) => {
    box.write("project/open.txt", "readable");
    const started = await spawn(parent, box, "nested", { tools: ["nest", "codemode", "read"] });
    let request = await useTool(box, started.request, "nest", { name: "read", args: { path: "open.txt" } });
    assert.match(String(request.news[0]), /^ran: .*readable/);
    for (const name of ["bash", "undeclared", "child_only", "subagent"]) {
      request = await useTool(box, request, "nest", { name, args: { command: "touch forbidden" } });
      assert.match(String(request.news[0]), /^refused: /, name);
    }
    const code = `text(await tools.read({ path: "open.txt" })); await tools.bash({ command: "touch forbidden" });`;
    request = await useTool(box, request, "codemode", { code });
    assert.match(String(request.news[0]), /^Script failed.*readable/s);
    assert.equal(existsSync(join(box.cwd, "forbidden")), false);
    await stop(parent, started.handle);
  });

  it("never include subagent, or one that the parent lacks", async (parent, box) => {
    assert.match(await refusal(parent, { tools: ["read", "subagent"] }), /subagents are leaves/);
    assert.match(await refusal(parent, { tools: ["reed"] }), /"reed" is not available.*\nhint: choose from read/);
    assert.match(await refusal(parent, { tools: ["child_only"] }), /"child_only" is not available/);
    assert.deepEqual(box.model.of("refused"), []);
  });

  it("may register late", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "late", { tools: ["late"] });
    assert.deepEqual((await useTool(box, request, "late")).news, ["late ran"]);
    await stop(parent, handle);
  });

  it("exhaust startup, with no task sent, if one never registers", async (parent, box) => {
    const launch = { command: "run", prompt: "[[lacking]] Work.", tools: ["parent_only"] };
    // The tool can be named only if Pi got as far as the probe, which a busy machine needs longer for.
    const { child, isError } = await withGrowingDeadline("the probe", 2000, async (startupTimeoutMs) => {
      const result = await parent.subagent({ ...launch, startupTimeoutMs });
      return result.text.includes("never registered in it: parent_only") && result;
    });
    assert.deepEqual([isError, child.state.outcome, child.timeoutPhase], [true, "timed_out", "startup"]);
    assert.equal(child.deadline?.phase, "startup");
    assert.deepEqual([box.model.of("lacking"), box.locks()], [[], []]);
  });

  it("cannot get a dialog approved: it is cancelled, and the report says so", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "asker", { tools: ["ask"] });
    const after = await useTool(box, request, "ask");
    assert.deepEqual(after.news, ["approved: false"]);
    after.say("I was not allowed.");
    assert.match((await collect(parent, handle)).text, /Note: its dialog "Delete everything\?" was cancelled/);
  });

  it("and only the parent's model, not its other tools, can call subagent", async (parent) => {
    const nested = await parent.call("nest", { name: "subagent", args: { command: "status" } });
    assert.match(nested.text, /^refused: /);
  });
});

inSandbox("a child gets only the MCP tools it names, and starts no server without one", async (box) => {
  const starts = join(box.root, "starts");
  const server = { command: process.execPath, args: [join(import.meta.dirname, "../support/mcp-server.ts"), starts] };
  box.write("agent/mcp.json", { mcpServers: { shown: { ...server, exposure: "direct" }, quiet: server } });
  const startCount = () => readFileSync(starts, "utf8").split("\n").length;
  const parent = await Parent.start(box, ["-e", relative(box.cwd, fixture("tools"))]);
  await until("the parent's servers", async () => {
    return (await parent.call("nest", { name: "mcp__quiet__left" })).text.startsWith("ran");
  });

  const before = startCount();
  const plain = await spawn(parent, box, "plain", { tools: ["nest"], cwd: box.root });
  assert.deepEqual(plain.request.toolNames, ["nest"]);
  assert.match(String((await useTool(box, plain.request, "nest", { name: "mcp__quiet__left" })).news), /^refused/);
  assert.equal(startCount(), before);

  const tools = ["mcp__quiet__left", "mcp__shown__left", "nest"];
  let { request, handle } = await spawn(parent, box, "mcp", { tools });
  for (const name of ["mcp__quiet__left", "mcp__shown__left"]) {
    assert.deepEqual(request.toolNames, tools);
    request = await useTool(box, request, name);
    assert.deepEqual(request.news, ["left answered"]);
    request = await useTool(box, request, "nest", { name: name.replace("left", "right") });
    assert.match(String(request.news), /^refused/);
  }
  request.say("done");
  const { child } = await collect(parent, handle);
  assert.deepEqual([child.state.outcome, child.cleanup?.leftovers], ["completed", undefined]);
});
