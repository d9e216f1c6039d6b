// What a child is granted by default, what a resume keeps of it, and what its report says about it.

import assert from "node:assert/strict";
import type { Step } from "../../tools/rig/fake/script.ts";
import { onBench, verdict } from "../support/bench.ts";
import { sharingParent } from "../support/scenario.ts";
import { collect, spawn, standing, useTool } from "../support/steps.ts";

const OK: Step[] = [{ say: "ok" }];
const RESULT: Step[] = [{ ask: { type: "submitResult", value: 7 } }, ...OK];
const role = (keys: string) => `---\ndescription: Counts\n${keys}\n---\nCount.`;

onBench(
  "a resume keeps the role, tools, model, effort, limits and schema, unless the call changes them",
  async (bench) => {
    const grant = { agent: "general", tools: ["read", "edit"], model: "fake/thinker", thinking: "low" };
    const limits = { limits: { requests: 3 }, executionTimeoutMs: 90_000, resultSchema: { type: "integer" } };
    const { handle } = (await bench.run(RESULT, { ...grant, ...limits })).child;
    const { child } = await bench.run(RESULT, { resume: handle });
    const { agent, tools, model, thinking, deadline } = child;
    assert.deepEqual([{ agent, tools, model, thinking }, child.result], [grant, 7]);
    assert.equal(deadline && deadline.expiresAt - deadline.startedAt, 90_000);

    const changed = await bench.run(OK, { resume: child.handle, agent: "scout", resultSchema: "none" });
    assert.deepEqual([verdict(changed.child), changed.child.model], ["completed", "fake/plain"]);
    assert.deepEqual(changed.child.tools, ["read", "grep", "find", "ls"]);
    const again = { command: "run", prompt: "More.", resume: changed.child.handle };
    assert.match(await bench.client.refusal(again), /it has made 3 requests/);
  },
);

onBench("a resume never has more than the parent has now, and says what it lost", async (bench) => {
  const { handle } = (await bench.run(OK, { tools: ["read", "edit"], model: "fake/thinker" })).child;
  const host = { activeTools: ["read"], models: [{ id: "fake/plain", efforts: ["off"] }] };
  const { child, text } = await bench.run(OK, { resume: handle }, { host });
  assert.deepEqual([child.tools, child.model], [["read"], "fake/plain"]);
  assert.match(text, /no tool that could change files.*no longer has edit.*fake\/thinker is not available/s);
});

onBench("a role that loses tools says so at launch", async (bench) => {
  bench.box.write("agent/agents/counter.md", role("tools: read, write, abacus"));
  assert.match(
    (await bench.run(OK, { agent: "counter" })).text,
    /Note: its role lists write, abacus, which .* grant$/m,
  );
  const bare = { host: { activeTools: [], callableTools: [] } };
  assert.match((await bench.run(OK, { agent: "counter" }, bare)).text, /so it has no tools/);
  assert.match((await bench.run(OK, {}, bare)).text, /it has no tools/);
  assert.doesNotMatch((await bench.run(OK, { agent: "scout" })).text, /Note/);
  assert.doesNotMatch((await bench.run(OK, { tools: ["edit"] })).text, /no tool that could/);
});

onBench(
  "a report keeps findings beside a tool call when only a sign-off follows, and no other narration",
  async (bench) => {
    const beside = (say: string): Step => ({ say, stop: "toolUse" });
    const [findings, brief, long] = [
      "The wick is never trimmed. ".repeat(10),
      "The wick in lamp.c:12 is never trimmed at all.",
      "It is so. ".repeat(50),
    ];
    const cases: [Step[], string[]][] = [
      [
        [beside("Let me look."), beside(findings), beside("Tidying."), { say: "See above." }],
        [findings, "See above."],
      ],
      [
        [beside(brief), { say: "Done." }],
        [brief, "Done."],
      ],
      [[beside("Let me look."), { say: "In lamp.c." }], ["In lamp.c."]],
      [[beside(findings), { say: long }], [long]],
      [[{ say: findings, stop: "error" }, { say: "Done." }], ["Done."]],
    ];
    for (const [steps, parts] of cases) assert.equal((await bench.run(steps)).child.output, parts.join("\n\n"));
  },
);

sharingParent("a child near a limit", { files: { "project/a.txt": "x" } }, (it) => {
  for (const limits of [{ requests: 4 }, { toolCalls: 5 }, { costUsd: 0.005 }]) {
    it(`of ${Object.keys(limits)} is told in time to report`, async (parent, box) => {
      let { handle, request } = await spawn(parent, box, "limited", { limits });
      do request = await useTool(box, request, "read", { path: "a.txt" });
      while (request.news.length === 1);
      assert.match(String(request.news[1]), /report what you have/);
      request.say("What I have.");
      assert.equal(standing((await collect(parent, handle)).child), "completed");
      assert.ok(box.model.requests.length > 2);
    });
  }
});
