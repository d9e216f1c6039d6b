// A provider's usage limit holds its children, who then go on in their own conversations.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fromHeaders, fromWords } from "../../extension/child/usage-limit.ts";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { script } from "../../tools/rig/fake/script.ts";
import type { ModelRequest } from "../../tools/rig/model.ts";
import type { ProviderName } from "../../tools/rig/providers.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";
import { withParent } from "../support/scenario.ts";
import { collect, processesOf, spawn, status, useTool } from "../support/steps.ts";
import { talker, team } from "../teams/cast.ts";
import { run, said, wait } from "./support.ts";

const HOUR_MS = 3_600_000;

function lift(bench: Bench) {
  return bench.client.send({ type: "workflow", control: { action: "continue", ids: [], host: fakeHost(bench.box) } });
}

onBench(
  "a limited child waits without a process, holds its provider's queue and outlasts the daemon",
  async (bench) => {
    bench.settings({ maxRunning: 1 });
    const host = {
      ...fakeHost(bench.box),
      models: [...fakeHost(bench.box).models, { id: "other/plain", efforts: ["off"] }],
    };
    const tasks = [
      { prompt: script([{ usageLimitMs: HOUR_MS }, { say: "first" }]) },
      { prompt: script([{ say: "second" }]) },
      { prompt: script([{ say: "elsewhere" }]), model: "other/plain" },
      { prompt: script([{ say: "never" }]) },
    ];
    const [first, second, elsewhere, last] = (await bench.client.call({ command: "spawn", tasks }, { host })).children;
    assert.ok(first && second && elsewhere && last);
    assert.equal(verdict((await bench.wait(elsewhere)).child), "completed");
    assert.deepEqual([bench.tree(first), bench.deeds("start", second)], [[], []]);

    await bench.end(bench.client.daemonPid);
    bench.client = await bench.connect({ id: bench.client.id, host });
    const { child, text } = await bench.client.call({ command: "status", id: first.handle });
    assert.match(text, /^sa-1 is waiting for a usage limit to reset at .* UTC, in (59 min|1 h)/);
    assert.deepEqual([child.state.status, child.deadline], ["queued", undefined]);
    assert.equal(verdict((await bench.stop(last)).child), "cancelled cancelled stop");

    await lift(bench);
    const { children } = await bench.client.call({ command: "wait", ids: [first.handle, second.handle], all: true });
    assert.deepEqual(
      children.map(({ output }) => output),
      ["first", "second"],
    );
    assert.deepEqual(said(bench), ["", "elsewhere", "first", "second"]);
  },
);

onBench("a child goes on by itself when the limit resets, and its deadline has not run", async (bench) => {
  const { child } = await bench.run([{ usageLimitMs: 4000 }, { say: "done" }], { executionTimeoutMs: 3500 });
  assert.deepEqual([child.handle, verdict(child), child.output, child.usage.turns], ["sa-1", "completed", "done", 2]);
});

onBench("a limit that lasts too long ends its children and pauses their workflow, until continue", async (bench) => {
  const limited = `return agent(task({ usageLimitMs: ${13 * HOUR_MS} }, { say: "step" }))`;
  assert.match((await run(bench, limited)).text, /paused.*past usageLimitWaitHours/s);
  const { child } = await bench.run([{ usageLimitMs: 13 * HOUR_MS }, { say: "child" }]);
  assert.match(
    `${verdict(child)}: ${child.errorMessage}`,
    /^failed provider: the usage limit of fake lasts until .*"continue"/,
  );
  const going = await bench.client.call({ command: "continue" });
  assert.deepEqual(
    [(await bench.wait(going.child)).child.output, (await wait(bench, "wf-1")).result],
    ["child", "step"],
  );

  bench.settings({ usageLimitWaitHours: 0 });
  assert.equal((await bench.run([{ usageLimitMs: 1000 }])).child.errorMessage, "429 usage limit");
});

onBench("a limited writer lets go of the lease, and waits for it again", async (bench) => {
  bench.settings({ writerLease: true });
  const writer = { tools: ["edit"] };
  const limited = await bench.spawn([{ usageLimitMs: HOUR_MS }, { say: "first" }], writer);
  await bench.once(limited, ({ waitingUntil, state }) => waitingUntil && state.status === "queued");
  const rival = await bench.connect({ journal: bench.journal("rival") });
  const { child } = await rival.call({
    command: "spawn",
    prompt: script([{ gate: "write" }, { say: "rival" }]),
    ...writer,
  });
  await bench.reached(child, "write");
  await lift(bench);
  await bench.once(limited, ({ waitingUntil }) => !waitingUntil);
  bench.open("write");
  assert.equal((await bench.wait(limited)).child.output, "first");
  assert.deepEqual(said(bench), ["", "rival", "first"]);
});

withParent(
  "a lead and its child both wait for the reset, and the lead then gets the child's report",
  async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "lead", { agent: "lead" });
    const launched = await useTool(box, request, "subagent", { command: "spawn", ...talker("scout") });
    const refuse = (it: ModelRequest) => it.fail(429, "Rate limit reached. Please try again in 59m58.5s.");
    const open = [launched, await box.model.next("scout")];
    box.model.script = (it) => it.conversation !== "parent" && refuse(it);
    open.forEach(refuse);
    for (const name of [handle, "sa-2"]) await status(parent, name, ({ state }) => state.status === "queued");

    box.model.script = () => {};
    await parent.command("/subagents continue");
    (await box.model.next("scout")).say("The scout's finding.");
    const told = await useTool(box, await box.model.next("lead"), "subagent", { command: "wait" });
    assert.match(told.raw, /The scout's finding/);
    told.say("All done.");
    assert.equal((await collect(parent, handle)).child.output, "All done.");
  },
  { files: team() },
);

onBench("a fallback model comes before a wait", async (bench) => {
  bench.settings({ fallbackModels: ["fake/thinker"] });
  const child = await bench.hung([{ ask: { type: "usageLimit", resetsAt: Date.now() + HOUR_MS } }]);
  const { model, waitingUntil } = await bench.client.status(child.handle);
  assert.deepEqual([model, waitingUntil], ["fake/thinker", undefined]);
});

const inAnHour = () => String(Math.round((Date.now() + HOUR_MS) / 1000));
const refusals: [ProviderName, (request: ModelRequest) => void][] = [
  [
    "anthropic",
    (request) => {
      const headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": inAnHour(),
      };
      request.fail(429, "Slow down.", headers, { type: "rate_limit_error" });
    },
  ],
  [
    "codex",
    (request) => request.fail(429, "No more.", {}, { type: "usage_limit_reached", resets_at: Number(inAnHour()) }),
  ],
  ["chatGateway", (request) => request.fail(429, "Rate limit reached. Please try again in 59m58.5s.")],
];

for (const [provider, refuse] of refusals) {
  withParent(
    `a real Pi on ${provider} waits for the reset, and goes on in its conversation`,
    async (parent, box) => {
      box.write("project/notes.txt", "forty-two");
      const { handle, child, request } = await spawn(parent, box, "worker");
      const second = await useTool(box, request, "read", { path: "notes.txt" });
      box.model.script = (it) => it.conversation === "worker" && refuse(it);
      refuse(second);
      await until("its Pi to end", () => processesOf(box, child).length === 0);
      const waiting = (await status(parent, handle, ({ state }) => state.status !== "running")).child;
      assert.ok(Math.abs((waiting.waitingUntil ?? 0) - Date.now() - HOUR_MS) < 120_000, JSON.stringify(waiting));

      box.model.script = () => {};
      assert.match(await parent.command("/subagents continue"), /Trying .* again/);
      const resumed = await box.model.next("worker");
      assert.match(resumed.raw, /forty-two.*usage limit has now reset/s);
      resumed.say("It is forty-two.");
      assert.equal((await collect(parent, handle)).child.output, "It is forty-two.");
    },
    { provider },
  );
}

test("a reset time is read in each form that providers give it", () => {
  assert.equal(fromHeaders({ "Retry-After": "30" }, 1000), 31_000);
  assert.equal(fromHeaders({ "retry-after": "Thu, 01 Jan 1970 00:01:00 GMT" }, 0), 60_000);
  const weekly = {
    "x-codex-primary-reset-at": "5",
    "x-codex-secondary-reset-at": "9",
    "x-codex-secondary-used-percent": "100",
  };
  assert.equal(fromHeaders(weekly, 0), 9000);
  assert.equal(fromHeaders({}, 0), undefined);
  assert.equal(fromWords("You have hit your ChatGPT usage limit (plus plan). Try again in ~120 min.", 0), 2 * HOUR_MS);
  assert.equal(fromWords("Please retry in 1h 2m 3.5s", 0), HOUR_MS + 123_500);
  assert.equal(fromWords("try again in a moment", 0), undefined);
});
