// The life of spares, with the real daemon and supervisor and fake children.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { isAlive, kill } from "../../tools/rig/processes.ts";
import { oneReady, pidsOf, reaches, ready, spares, wasWarm } from "../../tools/rig/spares.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";

const DONE = [{ say: "done" }];

function warmly(name: string, body: (bench: Bench) => Promise<void>): void {
  onBench(name, (bench) => {
    delete bench.box.env.PI_SUBAGENT_WARM_START;
    return body(bench);
  });
}

function expect({ client, box }: Bench, count: number, env: Record<string, string> = {}) {
  const host = fakeHost(box);
  return client.send({ type: "expectLaunches", count, host: { ...host, env: { ...host.env, ...env } } });
}

warmly("launches adopt the oldest spares, and one is kept for the next", async (bench) => {
  const { box, client } = bench;
  await expect(bench, 3);
  const three = await ready(box, 3);
  assert.deepEqual([box.locks(), bench.deeds("task")], [[], []]);
  const { children } = await client.call({ command: "run", tasks: [1, 2].map(() => ({ prompt: script(DONE) })) });
  assert.deepEqual(children.map(verdict), ["completed", "completed"]);
  const names = children.map(({ id }) => id.slice(0, 8));
  assert.deepEqual(names, [three[0]?.id, three[1]?.id]);
  assert.equal(bench.deeds("start").length, 3, "each child ran in its spare's process");

  await client.send({ type: "expectNone" });
  assert.deepEqual(await oneReady(box), three[2]);
  assert.ok(await wasWarm(box, (await bench.run(DONE)).child));
  const kept = await oneReady(box);
  assert.ok(await wasWarm(box, await bench.hung()));
  assert.equal((await reaches(box, kept, "adopted")).reason, undefined);
  assert.equal(box.locks().length, 1);
  assert.match((await box.inspect("show", "sa-4")).stdout, /starts warm/);
});

warmly("launches that never come leave no spare, process or session file", async (bench) => {
  await expect(bench, 2);
  await ready(bench.box, 2);
  await bench.client.send({ type: "expectNone" });
  await ready(bench.box, 0);
  await until("the supervisors to exit", () => bench.box.supervisors().length === 0);
  assert.deepEqual(readdirSync(join(bench.box.agentDir, "subagents")).includes("sessions"), false);
});

warmly("a task that needs anything fixed at launch starts cold, and only the kept spare stays", async (bench) => {
  const { box } = bench;
  box.write("project/below/file", "");
  const earlier = (await bench.run(DONE)).child;
  const kept = await oneReady(box);
  const mcp = { host: { activeTools: ["read", "bash", "edit", "subagent", "mcp__s__a"] } };
  for (const [fields, options] of [
    [{ cwd: "below" }],
    [{ persist: false }],
    [{ resume: earlier.handle }],
    [{ tools: ["mcp__s__a"] }, mcp],
  ] as const) {
    await expect(bench, 2);
    const { child } = await bench.run(DONE, fields, options);
    assert.deepEqual([verdict(child), await wasWarm(box, child)], ["completed", false], JSON.stringify(fields));
    await bench.client.send({ type: "expectNone" });
    assert.deepEqual(await oneReady(box), kept);
  }
});

warmly("a spare that died or went stale is never given a task", async (bench) => {
  const { box } = bench;
  await expect(bench, 1);
  const mishaps: [RegExp, (pids: { pi: number }) => object | undefined][] = [
    [/died/, ({ pi }) => void kill(pi)],
    [/changed/, () => void box.write("project/AGENTS.md", "New rules.")],
    [/changed/, () => void box.write("agent/skills/new/SKILL.md", "A skill.")],
    [/changed/, () => ({ env: { NEW: "1" } })],
  ];
  for (const [reason, befall] of mishaps) {
    const spare = await oneReady(box);
    const pids = pidsOf(box, spare);
    const options = befall(pids);
    if (reason.test("died")) await until("it to die", () => !isAlive(pids.pi));
    const { child } = await bench.run(DONE, {}, options);
    assert.deepEqual([verdict(child), await wasWarm(box, child)], ["completed", false]);
    assert.match((await reaches(box, spare, "cleanup_confirmed")).reason ?? "", reason);
    assert.ok(bench.deeds("task").every(({ pid }) => pid !== pids.pi));
  }
});

warmly("spares hold no slot, and there are no more than could run", async (bench) => {
  const { box, client } = bench;
  bench.settings({ maxRunning: 2 });
  await expect(bench, 1_000_000);
  await ready(box, 2);
  const { children } = await client.call({
    command: "spawn",
    tasks: [1, 2, 3].map(() => ({ prompt: script([HANG]) })),
  });
  assert.deepEqual(children.map(verdict), ["running", "running", "queued"]);
  assert.deepEqual(await Promise.all(children.map((child) => wasWarm(box, child))), [true, true, false]);
  for (const child of children.slice(0, 2)) await bench.reached(child, "never");
  await expect(bench, 1);
  assert.equal((await spares(box)).length, 2);
  for (const child of children) await bench.stop(child);
  await oneReady(box);
});

warmly("a spare that cannot start is not tried again, and the launch says why", async (bench) => {
  const env = { FAKE_START: "exit" };
  await expect(bench, 1, env);
  await until("it to be gone", async () => (await spares(bench.box))[0]?.state === "cleanup_confirmed");
  const { child } = await bench.run(DONE, {}, { env });
  assert.match(child.errorMessage ?? "", /exited with code/);
  await until("the kept one too", async () => (await spares(bench.box))[1]?.state === "cleanup_confirmed");
  await bench.run(DONE, {}, { env: { PI_SUBAGENT_WARM_START: "0" } });
  assert.equal((await spares(bench.box)).length, 2);
});

warmly("warmStart: false ends the spares and starts no more", async (bench) => {
  await expect(bench, 1);
  await oneReady(bench.box);
  bench.settings({ warmStart: false });
  await expect(bench, 2);
  assert.equal(await wasWarm(bench.box, (await bench.run(DONE)).child), false);
  await ready(bench.box, 0);
  assert.equal((await spares(bench.box)).length, 1);
});

warmly("a spare ends with its owner and with its daemon, and serves no other Pi", async (bench) => {
  const { box } = bench;
  await expect(bench, 1);
  const [first, owner] = [await oneReady(box), bench.client];
  bench.client = await bench.connect();
  assert.equal(await wasWarm(box, (await bench.run(DONE)).child), false);
  await owner.close();
  assert.match((await reaches(box, first, "cleanup_confirmed")).reason ?? "", /parent is gone/);

  const second = await oneReady(box);
  const { pi } = pidsOf(box, second);
  await bench.crashDaemon();
  assert.match((await reaches(box, second, "cleanup_confirmed")).reason ?? "", /daemon died/);
  assert.equal(isAlive(pi), false);
});

warmly("a spare that a crash left running is found by the audit, and ended by a repair", async (bench) => {
  const { box } = bench;
  const audit = async () => JSON.parse((await box.inspect("audit", "--json")).stdout).findings;
  await expect(bench, 1);
  const spare = await oneReady(box);
  assert.deepEqual(await audit(), []);
  const { pi, supervisor } = pidsOf(box, spare);
  // Frozen first, so that none of them notices the others die.
  for (const pid of [pi, supervisor, bench.client.daemonPid]) kill(pid, "SIGSTOP");
  await bench.end(bench.client.daemonPid, supervisor);

  const findings: { kind: string; runId: string; pid?: number }[] = await audit();
  assert.ok(findings.every(({ runId }) => runId.startsWith(spare.id)));
  assert.ok(findings.some(({ kind }) => kind === "unconfirmed_cleanup"));
  // The kernel hangs up on a stopped group once it is orphaned, which may have ended it already.
  assert.ok(!isAlive(pi) || findings.some(({ kind, pid }) => kind === "surviving_process" && pid === pi));
  assert.equal((await box.inspect("audit", "--repair")).code, 0);
  assert.deepEqual([isAlive(pi), await audit(), (await spares(box))[0]?.state], [false, [], "cleanup_confirmed"]);
});
