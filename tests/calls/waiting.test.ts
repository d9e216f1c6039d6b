import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Result } from "../../tools/rig/client.ts";
import { FAKE_TOKENS, HANG } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";

const verdicts = ({ children }: Result) => children.map((child) => `${child.handle} ${verdict(child)}`);

onBench("wait returns on the first end, or with all on the last", async (bench) => {
  for (const gate of ["one", "two"]) await bench.spawn([{ gate }, { say: gate }]);
  const all = bench.client.call({ command: "wait", ids: ["sa-1", "sa-2"], all: true });
  const any = bench.client.call({ command: "wait", ids: ["sa-1", "sa-2", "sa-1"] });
  bench.open("two");
  assert.deepEqual(verdicts(await any), ["sa-1 running", "sa-2 completed"]);
  bench.open("one");
  assert.deepEqual(verdicts(await all), ["sa-1 completed", "sa-2 completed"]);
  assert.deepEqual([(await all).isError, (await all).details.waitExpired], [false, undefined]);
});

onBench("without ids, wait takes the running and the unread", async (bench) => {
  const { client } = bench;
  assert.deepEqual(verdicts(await client.call({ command: "wait" })), []);
  await bench.record((await bench.run([{ say: "read" }])).child);
  await bench.once(await bench.spawn([{ exit: 3 }]), (child) => child.unread);
  await bench.hung();
  const result = await client.call({ command: "wait" });
  assert.deepEqual([verdicts(result), result.isError], [["sa-2 failed protocol", "sa-3 running"], true]);
});

onBench("an expired wait or join leaves the child running, and says what it is in", async (bench) => {
  const joined = await bench.run([{ startTool: "read" }, { gate: "go" }, { say: "late" }], { joinTimeoutMs: 1 });
  assert.deepEqual([verdict(joined.child), joined.details.waitExpired, joined.isError], ["running", true, false]);
  const working = await bench.once(joined.child, (child) => child.currentTool);
  assert.deepEqual([working.activity, working.deadline, typeof working.lastActivityAt], ["tool", undefined, "number"]);
  const waited = await bench.client.call({ command: "wait", timeoutMs: 20 });
  assert.deepEqual([waited.details.waitExpired, waited.isError], [true, false]);
  assert.match(waited.text, /in tool read, quiet for \d/);
  bench.open("go");
  const { child } = await bench.wait(joined.child);
  assert.deepEqual([child.output, child.activity, child.lastActivityAt], ["late", undefined, undefined]);
});

onBench("cancelling a wait spares the child, and cancelling a run ends it", async (bench) => {
  const { client } = bench;
  const [spared, call] = [await bench.hung(), randomUUID()];
  const waiting = client.call({ command: "wait" }, { id: call });
  await client.send({ type: "cancel", call });
  assert.deepEqual(verdicts(await waiting), ["sa-1 running"]);

  const id = randomUUID();
  const running = bench.run([{ stream: "so far" }, HANG], {}, { id });
  await until("the second child to hang", () => bench.deeds("gate").length === 2);
  await client.send({ type: "cancel", call: id });
  const { child, isError } = await running;
  assert.deepEqual([verdict(child), isError, child.output], ["cancelled cancelled abort", true, "so far"]);
  assert.deepEqual([bench.tree(child).length, bench.tree(spared).length], [0, 1]);
});

onBench("a cancelled run joins a cleanup that outlasts its join budget", async (bench) => {
  // Ending this child takes two seconds. On a busy machine the join can expire before there is anything to cancel.
  const { child } = await until("a cancel that comes in time", async () => {
    const [id, gates] = [randomUUID(), bench.deeds("gate").length];
    let hasExpired = false;
    const running = bench.run([{ ignore: ["term", "eof"] }, HANG], { joinTimeoutMs: 1900 }, { id }).finally(() => {
      hasExpired = true;
    });
    await until("the child to hang", () => bench.deeds("gate").length > gates);
    await bench.client.send({ type: "cancel", call: id });
    return !hasExpired && running;
  });
  assert.deepEqual([verdict(child), bench.tree(child)], ["cancelled cancelled abort", []]);
});

onBench("stop joins the cleanup, is no error, and changes nothing the second time", async (bench) => {
  const child = await bench.hung([{ startTool: "bash" }, { startTool: "edit" }]);
  await bench.once(child, (it) => it.currentTool === "edit");
  const stopped = await bench.stop(child);
  assert.deepEqual([verdict(stopped.child), stopped.isError], ["cancelled cancelled stop", false]);
  assert.deepEqual(stopped.child.interruption, { activity: "tool", activeToolCount: 2, currentTool: "edit" });
  assert.match(stopped.text, /reconcile/);
  assert.deepEqual([stopped.child.cleanup?.status, bench.tree(child), bench.box.locks()], ["confirmed", [], []]);
  assert.deepEqual((await bench.stop(child)).child, stopped.child);
});

onBench("a report is unread and uncharged exactly while the session file lacks it", async (bench) => {
  const offered = ({ inbox } = bench.client) => [inbox.unread.length, inbox.charges.map(({ usage }) => usage.input)];
  const child = await bench.spawn([{ say: "a", stop: "toolUse" }, { say: "b" }]);
  await bench.wait(child);
  assert.deepEqual(offered(), [1, [2 * FAKE_TOKENS]]);
  assert.equal((await bench.client.status(child.handle)).unread, true);
  await bench.record(child);
  assert.deepEqual(offered(), [0, []]);
  assert.equal((await bench.client.status(child.handle)).unread, false);

  await bench.end(bench.client.daemonPid);
  bench.client = await bench.connect({ id: bench.client.id, ledger: { collected: [child.id], charged: [] } });
  assert.deepEqual(offered(), [0, [2 * FAKE_TOKENS]]);
  await bench.end(bench.client.daemonPid);
  bench.client = await bench.connect({ id: bench.client.id, ledger: { collected: [], charged: [child.id] } });
  assert.deepEqual(offered(), [1, []]);
});

onBench("with two Pis, notices go to the launcher until it is gone", async (bench) => {
  const other = await bench.connect();
  await bench.run([{ say: "mine" }]);
  assert.deepEqual(verdicts(await other.call({ command: "wait" })), []);
  assert.deepEqual([other.inbox.unread, other.inbox.charges], [[], []]);
  await bench.client.close();
  await until("the notice to pass on", () => other.inbox.unread.length === 1 && other.inbox.charges.length === 1);
});
