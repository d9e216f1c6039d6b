import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { FAKE_TOKENS, HANG, type Step, script } from "../../tools/rig/fake/script.ts";
import { isAlive, kill } from "../../tools/rig/processes.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";

const STRAY: Step = { shell: "echo ready; exec sleep 600", setsid: true };
const launch = (fields: object = {}) => ({ command: "spawn", prompt: script([HANG]), ...fields });

onBench("a lost client takes its children with it, except the detached", async (bench) => {
  bench.settings({ maxRunning: 2 });
  const attached = await bench.hung([STRAY, { say: "so far", stop: "toolUse" }]);
  const detached = await bench.spawn([{ gate: "go" }, "deliver", { say: "done" }], { detach: true });
  const queued = await bench.spawn([HANG]);
  await bench.client.close();
  await until("the attached child to end", () => bench.tree(attached).length === 0);

  bench.client = await bench.connect();
  const { children } = await bench.client.snapshot();
  const lost = "cancelled cancelled parent_lost";
  assert.deepEqual(children.map(verdict), [lost, "running", lost]);
  assert.deepEqual([children[0]?.output, bench.deeds("start", queued)], ["so far", []]);
  await bench.client.call({ command: "steer", id: detached.handle, message: "still there?" });
  bench.open("go");
  const { child } = await bench.wait(detached);
  assert.deepEqual([verdict(child), child.steering[0]?.status], ["completed", "delivered"]);
});

onBench("a daemon stays for a detached child, and leaves when that has ended", async (bench) => {
  const child = await bench.spawn([{ gate: "go" }, { say: "done" }], { detach: true });
  await bench.client.close();
  bench.open("go");
  await until("the daemon to exit", () => bench.box.processes().length === 0);
  bench.client = await bench.connect();
  const report = await bench.client.status(child.handle);
  assert.deepEqual([verdict(report), report.output, report.unread], ["completed", "done", true]);
});

onBench("a killed daemon loses nothing it recorded, and restarts nothing", async (bench) => {
  bench.settings({ maxRunning: 2 });
  const finished = (await bench.run([{ say: "kept" }])).child;
  const working = await bench.hung([STRAY, { say: "so far", stop: "toolUse" }, { startTool: "bash" }]);
  await bench.once(working, (child) => child.currentTool);
  await bench.hung([], { detach: true });
  await bench.spawn([HANG]);
  await bench.end(bench.client.daemonPid);
  const killedBy = Date.now();
  await until("the supervisors to clean up unaided", () => bench.box.processes().length === 0);

  bench.client = await bench.connect({ id: bench.client.id });
  const { children, locks, inbox } = await bench.client.snapshot();
  assert.deepEqual(children.map(verdict), ["completed", ...Array(3).fill("failed protocol daemon_lost")]);
  assert.deepEqual(children[0], { ...finished, unread: true });
  for (const { startedAt, state, cleanupMs } of children.slice(1)) {
    assert.ok(startedAt <= Number(state.finishedAt) && Number(state.finishedAt) <= killedBy, "downtime is not runtime");
    assert.equal(cleanupMs, undefined);
  }
  const { output, usage, interruption, cleanup } = await bench.client.status(working.handle);
  assert.deepEqual([output, usage.input, interruption?.currentTool], ["so far", FAKE_TOKENS, "bash"]);
  assert.match(String(cleanup?.leftovers), /^(sleep|sh) /);
  assert.deepEqual([locks, bench.box.locks(), inbox.length, bench.deeds("start").length], [[], [], 4, 3]);
  assert.equal(verdict((await bench.run([{ say: "on" }], { resume: working.handle })).child), "completed");
});

onBench("a launch that is retried, even after a crash, runs once", async (bench) => {
  const id = randomUUID();
  const child = await bench.spawn([HANG], {}, { id });
  await bench.reached(child, "never");
  assert.equal((await bench.spawn([HANG], {}, { id })).id, child.id);
  await bench.crashDaemon();
  const again = await bench.spawn([HANG], {}, { id });
  assert.deepEqual(
    [again.id, verdict(again), bench.deeds("task").length],
    [child.id, "failed protocol daemon_lost", 1],
  );
});

onBench("a retry that overtakes its original changes nothing about the launch", async (bench) => {
  bench.settings({ maxRunning: 1 });
  const blocker = await bench.hung();
  const twins = [bench.client, await bench.connect({ id: bench.client.id })];
  const args = { command: "spawn", prompt: script([{ say: "ok" }]) };
  for (const id of Array.from({ length: 5 }, () => randomUUID())) {
    const [one, other] = await Promise.all(twins.map((client) => client.call(args, { id })));
    assert.equal(one?.child.id, other?.child.id);
  }
  await bench.stop(blocker);
  const { children } = await bench.client.call({ command: "wait", all: true });
  assert.equal(children.length, 6);
  for (const child of children) {
    assert.ok(JSON.parse(bench.deeds("start", child)[0]?.text ?? "").args.includes(child.sessionFile));
  }
});

onBench("without its supervisor a child keeps its slot and lock, until a repair", async (bench) => {
  bench.settings({ maxRunning: 1 });
  const child = await bench.hung([STRAY]);
  await bench.end(bench.supervisor(child));
  const { child: report, text } = await bench.wait(child);
  assert.deepEqual([verdict(report), report.cleanup?.status], ["failed protocol", "unconfirmed"]);
  assert.match(text, /supervisor died.*audit --repair/s);
  await until("Pi to end, though not what it started", () => bench.tree(child).length === 1);

  await bench.record(child);
  assert.deepEqual(await bench.client.send({ type: "clear" }), { type: "cleared", count: 0 });
  await bench.crashDaemon();
  assert.match(await bench.client.refusal(launch()), /held by unconfirmed cleanups\n.*audit --repair/);
  assert.match(await bench.client.refusal(launch({ resume: child.handle })), /unconfirmed.*\n.*audit --repair/);
  const other = await bench.connect({ journal: bench.journal("other") });
  assert.match(await other.refusal(launch({ resume: child.sessionFile })), /unconfirmed.*\n.*audit --repair/);

  await bench.box.inspect("audit", "--repair");
  assert.deepEqual(bench.tree(child), []);
  await bench.once(child, ({ cleanup }) => cleanup?.proof === "repair");
  assert.equal(verdict((await bench.run([{ say: "on" }], { resume: child.handle })).child), "completed");
});

onBench("a parent that is about to exit waits for its children, but not for a repair", async (bench) => {
  bench.settings({ maxRunning: 1 });
  const [first, second] = [await bench.spawn([{ gate: "go" }]), await bench.spawn([HANG])];
  await bench.spawn([HANG]);
  const drained = bench.client.send({ type: "drain" }).then(() => bench.client.snapshot());
  bench.open("go");
  await bench.wait(first);
  await bench.reached(second, "never");
  await bench.end(bench.supervisor(second));
  assert.deepEqual((await drained).children.map(verdict), ["incomplete", "failed protocol", "queued"]);
  await bench.client.send({ type: "stopOwned" });
  await bench.box.inspect("audit", "--repair");
  await until("the lock to go", () => bench.box.locks().length === 0);
});

onBench("a frozen supervisor fails a finished child, and its late receipt frees the slot", async (bench) => {
  bench.settings({ maxRunning: 1 });
  const child = await bench.spawn([{ gate: "go" }, { say: "done" }]);
  const next = await bench.spawn([{ say: "next" }]);
  await bench.reached(child, "go");
  const supervisor = bench.supervisor(child);
  kill(supervisor, "SIGSTOP");
  bench.open("go");
  const { child: report } = await bench.wait(child);
  assert.deepEqual([verdict(report), report.output], ["failed cleanup", "done"]);
  assert.deepEqual(report.cleanup, { status: "unconfirmed", taskOutcome: "completed" });
  assert.deepEqual([verdict(await bench.client.status(next.id)), bench.box.locks().length], ["queued", 1]);

  kill(supervisor, "SIGCONT");
  assert.equal(verdict((await bench.wait(next)).child), "completed");
  const late = await bench.client.status(child.id);
  assert.deepEqual([verdict(late), late.cleanup?.proof], ["failed cleanup", "receipt"]);
});

onBench("a supervisor that is asked to end cleans up first", async (bench) => {
  const child = await bench.hung([STRAY]);
  kill(bench.supervisor(child), "SIGTERM");
  const { child: report } = await bench.wait(child);
  assert.deepEqual([verdict(report), report.cleanup?.proof, bench.tree(child)], ["failed protocol", "receipt", []]);
});

onBench("a daemon killed during a cleanup leaves the lock until the tree is gone", async (bench) => {
  const child = await bench.hung([{ ignore: ["term", "eof"] }]);
  const [pi = 0] = bench.tree(child);
  const stopping = assert.rejects(bench.stop(child), /closed/);
  await until("the stop to be on record", async () => (await bench.client.snapshot()).intents[0]?.kind === "terminate");
  await bench.end(bench.client.daemonPid);
  await stopping;
  const returning = bench.connect();
  await until("the lock to go", () => bench.box.locks().length === 0);
  assert.equal(isAlive(pi), false);
  assert.equal(verdict(await (await returning).status(child.handle)), "cancelled cancelled stop");
});
