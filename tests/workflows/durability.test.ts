// A workflow through crashes, quits, limits and edits.

import assert from "node:assert/strict";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { script } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";
import { atGate, only, reopen, run, said, start, status, wait } from "./support.ts";

const HALTING = `
const first = await agent(say("first"))
const second = await agent(task({ once: { say: "half", stop: "toolUse" } }, { gate: "go" }, { say: "second" }))
return [first, second, await agent(say("third"))]`;

async function finishes(bench: Bench): Promise<void> {
  bench.open("go");
  const done = await wait(bench, "wf-1");
  assert.deepEqual(done.result, ["first", "second", "third"], done.text);
  assert.deepEqual(said(bench), ["first", "half", "second", "third"]);
  assert.deepEqual([done.steps.failed, done.usage.input], [0, 400]);
}

const crashes: Record<string, (bench: Bench) => Promise<void>> = {
  "its daemon": async (bench) => {
    await bench.end(bench.client.daemonPid);
    await reopen(bench);
  },
  "its parent": async (bench) => {
    await bench.client.close();
    await until("every process to end", () => bench.box.processes().length === 0);
    await reopen(bench);
  },
  "a step's Pi": (bench) => bench.end(bench.deeds("gate")[0]?.pid ?? assert.fail()),
  "its script's process": (bench) =>
    bench.end(...bench.box.processes().flatMap(({ pid, args }) => (args[1] === "run-script" ? [pid] : []))),
};

for (const [victim, crash] of Object.entries(crashes)) {
  onBench(`when ${victim} is killed, a workflow goes on and repeats nothing`, async (bench) => {
    await start(bench, HALTING);
    await atGate(bench, "go");
    await until("the spend to be recorded", async () => (await status(bench, "wf-1")).usage.input === 200);
    await crash(bench);
    await finishes(bench);
  });
}

onBench("after a quit a workflow waits to be continued", async (bench) => {
  await start(bench, HALTING);
  await atGate(bench, "go");
  await bench.client.send({ type: "stopOwned" });
  await bench.client.close();
  await reopen(bench);
  const paused = await wait(bench, "wf-1");
  assert.match(paused.text, /paused.*Pi quit.*"continue" with id "wf-1"/s);
  assert.deepEqual(
    bench.client.inbox.unread.map(({ line, tell }) => `${line} ${tell}`),
    ["wf-1 paused onReturn"],
  );
  await bench.client.call({ command: "continue", id: "wf-1" });
  await finishes(bench);
});

onBench("a detached workflow finishes without its parent", async (bench) => {
  await start(bench, HALTING, { detach: true });
  await atGate(bench, "go");
  await bench.client.send({ type: "stopOwned" });
  await bench.client.close();
  bench.open("go");
  await until("every process to end", () => bench.box.processes().length === 0);
  bench.client = await bench.connect();
  await finishes(bench);
});

onBench("a cap, a token budget or the session's budget pauses a workflow, and loses nothing", async (bench) => {
  bench.settings({ maxWorkflowAgents: 2 });
  const three = 'const all = []; for (const n of "abc") all.push(await agent(say(n))); return all.join("")';
  const goOn = async (id: string) => {
    assert.equal(only(await bench.client.call({ command: "continue" })).handle, id);
    return (await wait(bench, id)).result;
  };
  assert.match((await run(bench, three)).text, /paused.*2 of 3 steps.*maxWorkflowAgents/s);
  assert.deepEqual(await goOn("wf-1"), "abc");

  bench.settings({});
  const message = {
    role: "assistant",
    content: [{ type: "text", text: "ok" }],
    usage: { output: 60 },
    stopReason: "stop",
  };
  const spender = `for (const n of [1, 2, 3]) await agent(task({ emit: ${JSON.stringify({ type: "message_end", message })} }))
    return [budget.total, budget.spent(), budget.remaining()]`;
  assert.match((await run(bench, spender, { budget: 100 })).text, /paused.*2 of 3 steps.*budget of 100/s);
  assert.deepEqual(await goOn("wf-2"), [100, 180, 0]);

  bench.settings({ maxCostUsd: 0.5 });
  assert.match((await run(bench, three)).text, /paused.*2 of 3 steps.*maxCostUsd/s);
  bench.settings({ maxCostUsd: 5 });
  assert.deepEqual(await goOn("wf-3"), "abc");
  assert.equal(said(bench).join(""), "abcabc");
});

onBench("in a terminal only the user can let a workflow pass 25 agents", async (bench) => {
  const host = { ...fakeHost(bench.box), trustedDirs: [] };
  const id = await start(bench, 'await parallel(Array(26).fill(() => agent(task({ gate: "never" }))))', {}, { host });
  const asked = await until("the question", () => bench.client.inbox.approvals[0]);
  assert.match(asked.question, /26 agents/);
  await bench.client.call({ command: "continue", id }, { host });
  assert.deepEqual(
    [(await status(bench, id)).state.status, bench.deeds("start"), bench.client.inbox.unread],
    ["paused", [], []],
  );
  await bench.client.send({ type: "workflow", control: { action: "continue", ids: [id], host } });
  await atGate(bench, "never");
  assert.deepEqual(bench.client.inbox.approvals, []);
});

onBench("a second run of 41 agents starts 3 after one failure, 0 with no change and 1 after an edit", async (bench) => {
  // The summary depends on the order in which the items finished.
  const body = (last: string) => `const order = []
    await pipeline(Array.from({ length: 20 }, (_, n) => n),
      (n) => agent(n === 7 ? task({ gate: "seven" }, { say: "a7" }) : say("a" + n)),
      (a) => agent(say("b" + a)).then((b) => order.push(b)))
    return agent(say("${last} " + order.join()))`;
  const first = await start(bench, body("summary"));
  await atGate(bench, "seven");
  await bench.client.call({ command: "stop", id: bench.deeds("gate")[0]?.run });
  assert.deepEqual((await wait(bench, first)).steps, { total: 41, running: 0, completed: 40, failed: 1, reused: 0 });
  bench.open("seven");
  const agentsStarted = async (fields: object) => {
    const before = bench.deeds("start").length;
    const done = await wait(bench, only(await bench.client.call({ command: "workflow", ...fields })).handle);
    assert.deepEqual([done.steps.completed, done.steps.reused], [41, 41 - (bench.deeds("start").length - before)]);
    return bench.deeds("start").length - before;
  };
  assert.equal(await agentsStarted({ resume: "wf-1" }), 3);
  assert.equal(await agentsStarted({ resume: "wf-2" }), 0);
  assert.equal((await run(bench, body("edited"), { resume: "wf-3" })).steps.reused, 40);
});

onBench("an unchanged step that waited for a changed one runs again", async (bench) => {
  const body = (word: string) => `await agent(say("plan")); await agent(say("${word}")); await agent(say("test"))`;
  await run(bench, body("write"));
  await run(bench, body("rewrite"), { resume: "wf-1" });
  assert.deepEqual(said(bench), ["plan", "write", "test", "rewrite", "test"]);
});

onBench("continue carries on running and queued children, each with its own grant", async (bench) => {
  bench.settings({ maxRunning: 1 });
  const halting = script([{ once: { say: "half", stop: "toolUse" } }, { gate: "go" }, { say: "rest" }]);
  const tasks = [
    { prompt: halting, tools: ["bash"] },
    { prompt: script([{ say: "queued" }]), agent: "scout" },
  ];
  await bench.client.call({ command: "spawn", tasks });
  await atGate(bench, "go");
  await bench.client.send({ type: "stopOwned" });
  await bench.client.close();
  await reopen(bench);
  bench.open("go");
  const going = await bench.client.call({ command: "continue" });
  const { children } = await bench.client.call({
    command: "wait",
    ids: going.children.map(({ handle }) => handle),
    all: true,
  });
  const facts = children.map((child) => [
    child.resumedFrom,
    verdict(child),
    child.agent,
    child.tools?.includes("bash"),
  ]);
  assert.deepEqual(facts, [
    ["sa-1", "completed", undefined, true],
    ["sa-2", "completed", "scout", false],
  ]);
  assert.deepEqual(said(bench), ["half", "rest", "queued"]);
  assert.match((await bench.client.call({ command: "continue" })).text, /^Nothing/);
  assert.match(await bench.client.refusal({ command: "continue", id: "sa-1" }), /sa-3 already did/);
});
