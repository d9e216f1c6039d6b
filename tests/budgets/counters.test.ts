import assert from "node:assert/strict";
import { FAKE_TOKENS, HANG, type Step, script } from "../../tools/rig/fake/script.ts";
import { onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";

const another = { command: "spawn", prompt: script([HANG]) };
/** One request, which costs $0.25, and the question whether there may be another. */
const TURN: Step[] = [{ say: "working", stop: "toolUse" }, { checkpoint: "afterTools" }];
const turns = (count: number) => Array.from({ length: count }, () => TURN).flat();

for (const [setting, cap] of [
  ["budgetLimit", 4 * FAKE_TOKENS],
  ["maxCostUsd", 1],
] as const) {
  onBench(`${setting} adds up across crashes, and once reached stays so until it is changed`, async (bench) => {
    bench.settings({ [setting]: cap, maxRunning: 1 });
    await bench.hung(turns(2));
    await bench.crashDaemon();
    const tasks = [{ prompt: script([{ gate: "go" }, ...turns(9)]) }, { prompt: script([{ say: "never" }]) }];
    const { children } = await bench.client.call({ command: "spawn", tasks });
    bench.open("go");
    const ended = await bench.client.call({ command: "wait", all: true, ids: children.map(({ handle }) => handle) });
    assert.deepEqual(
      ended.children.map(({ state, usage, output }) => [state.cause, usage.turns, output]),
      [
        ["budget", 2, "working\n\nworking"],
        ["budget", 0, ""],
      ],
    );
    const refusal = await bench.client.refusal(another);
    assert.match(refusal, new RegExp(`budget is used up.*${setting}`));
    await bench.crashDaemon();
    assert.equal(await bench.client.refusal(another), refusal);

    bench.settings({ [setting]: cap * 0.75 });
    assert.equal((await bench.run(turns(9))).child.usage.turns, 3);
  });
}

onBench("a limit counts along resumes, across a crash", async (bench) => {
  const first = await bench.hung(turns(2), { limits: { requests: 3 } });
  await bench.crashDaemon();
  const { child } = await bench.run(turns(9), { resume: first.handle });
  assert.deepEqual([child.state.cause, child.usage.turns], ["limit", 1]);
  const again = { ...another, resume: child.handle, limits: { requests: 3 } };
  assert.match(await bench.client.refusal(again), /made 3 requests/);
});

onBench("delegating is no way around a cost limit, and the session is charged for each child once", async (bench) => {
  bench.settings({ maxDepth: 2 });
  const lead = await Puppet.spawn(bench, { agent: "general", limits: { costUsd: 0.75 } });
  await lead.take({ say: "delegating", stop: "toolUse" });
  const { details } = await lead.call({ command: "run", agent: "scout", prompt: script(turns(9)) });
  assert.deepEqual(
    details.results.map(({ state, usage }) => [state.cause, usage.turns]),
    [["limit", 2]],
  );
  lead.begin({ checkpoint: "afterTools" });
  const { child } = await bench.wait(lead.child);
  assert.equal(child.state.cause, "limit");

  await bench.crashDaemon();
  assert.deepEqual(
    bench.client.inbox.charges.map(({ handle, usage }) => [handle, usage.cost.total]),
    [
      ["sa-1", 0.25],
      ["sa-2", 0.5],
    ],
  );
  await bench.record(child, ...details.results);
  assert.deepEqual((await bench.client.snapshot()).uncharged, []);
});
