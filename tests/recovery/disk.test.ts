import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport } from "../../extension/wire.ts";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { INSPECT } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";
import { cannotMount, smallDisk } from "../support/disk.ts";

onBench(
  "a full disk is named, ends every child, and costs nothing that was acknowledged",
  async (bench) => {
    const { box } = bench;
    const agentDir = join(box.root, "small");
    const disk = await smallDisk(box, agentDir);
    const place = { agentDir, journal: join(agentDir, "subagents/journals/full"), wrapper: disk.enter };
    const inspect = (...args: string[]) => box.exec("env", [...disk.enter, INSPECT, "--agent-dir", agentDir, ...args]);
    writeFileSync(join(disk.path, "subagents.json"), JSON.stringify({ maxRunning: 1, maxQueued: 256 }));
    bench.client = await bench.connect(place);
    const acknowledged = [(await bench.run([{ say: "kept" }])).child];
    const working = await bench.hung([{ shell: "echo; exec sleep 600", setsid: true }]);
    acknowledged.push(working);

    const filler = join(disk.path, "filler");
    assert.throws(() => writeFileSync(filler, Buffer.alloc(4 << 20)), /ENOSPC/);
    assert.match(await bench.client.refusal({ command: "spawn", prompt: "a new text" }), /No space left/);
    await assert.rejects(async () => {
      // These need no file of their own, and use up the room that the store has in hand.
      for (;;) {
        const queued = await bench.spawn([HANG], { persist: false });
        acknowledged.push(queued);
        await bench.stop(queued);
      }
    }, /cannot write to the subagent journal .*No space left/);
    await until("all but the disk's holder to end", () => box.processes().length === 2 && !box.supervisors().length);
    assert.deepEqual(bench.tree(working), []);
    await assert.rejects(bench.connect(place), /cannot open the subagent journal .*No space left/);
    const verified = await inspect("verify", place.journal);
    assert.equal(verified.code, 0, verified.stdout + verified.stderr);

    rmSync(filler);
    // There was no room for a receipt either, and yet the only slot is free again without a repair.
    bench.client = await bench.connect(place);
    assert.equal((await bench.client.status(working.handle)).cleanup?.status, "confirmed");
    await bench.client.close();
    assert.equal((await inspect("audit")).code, 0);
    cpSync(disk.path, agentDir, { recursive: true });
    disk.unmount();
    bench.client = await bench.connect({ ...place, wrapper: [] });
    const { children, locks } = await bench.client.snapshot();
    assert.deepEqual(ids(children), ids(acknowledged));
    assert.deepEqual([children[0]?.output, locks, bench.client.inbox.losses], ["kept", [], []]);
    assert.equal(bench.deeds("start").length, 2);
  },
  cannotMount,
);

function ids(children: ChildReport[]): string[] {
  return children.map(({ id }) => id);
}

onBench("when the store cannot grow, nothing more is acknowledged and every child ends", async (bench) => {
  bench.settings({ maxRunning: 1, maxQueued: 256 });
  const acknowledged: ChildReport[] = [await bench.hung()];
  // The file is longer than what has been written to it.
  const limit = readFileSync(join(bench.journal(), "db/db")).findLastIndex(Boolean) + 6000;
  execFileSync("prlimit", ["--pid", String(bench.client.daemonPid), `--fsize=${limit}`]);
  await assert.rejects(async () => {
    for (;;) acknowledged.push(await bench.spawn([HANG]));
  }, /cannot write to the subagent journal .*File too large/);
  await until("everything to end", () => bench.box.processes().length === 0);

  bench.client = await bench.connect();
  const { children } = await bench.client.snapshot();
  assert.deepEqual(ids(children), ids(acknowledged));
  assert.deepEqual([...new Set(children.map(verdict))], ["failed protocol daemon_lost"]);
  assert.deepEqual([bench.client.inbox.losses, bench.deeds("start").length], [[], 1]);
});

onBench("a prompt that cannot be stored is refused, and an answer that cannot is never reported", async (bench) => {
  const child = await bench.spawn([{ gate: "go" }, { say: "x", times: 5e6 }]);
  await bench.reached(child, "go");
  execFileSync("prlimit", ["--pid", String(bench.client.daemonPid), "--fsize=900000"]);
  const prompt = script([], "x".repeat(1e6));
  assert.match(await bench.client.refusal({ command: "spawn", prompt }), /cannot write to the journal/);
  const waiting = bench.wait(child);
  bench.open("go");
  await assert.rejects(waiting, /cannot write to the subagent journal/);
  bench.client = await bench.connect();
  assert.deepEqual((await bench.client.snapshot()).children.map(verdict), ["failed protocol daemon_lost"]);
});

onBench("a daemon that cannot create its journal says so, and a later one can", async (bench) => {
  const journal = bench.journal("cramped");
  await assert.rejects(
    bench.connect({ journal, wrapper: ["prlimit", "--fsize=10"] }),
    /cannot open the subagent journal/,
  );
  bench.client = await bench.connect({ journal });
  assert.deepEqual([(await bench.run([{ say: "ok" }])).child.output, bench.client.inbox.losses], ["ok", []]);
});

onBench("a session or a receipt that cannot be written fails only that launch", async (bench) => {
  for (const dir of [join(bench.box.agentDir, "subagents/sessions"), join(bench.journal(), "receipts")]) {
    rmSync(dir, { recursive: true, force: true });
    writeFileSync(dir, "");
    const { child } = await bench.run([{ say: "ok" }]);
    assert.deepEqual([verdict(child), child.cleanup?.proof], ["failed startup", "never_started"]);
    rmSync(dir);
    mkdirSync(dir);
  }
  assert.deepEqual(bench.deeds("start"), []);
  assert.equal(verdict((await bench.run([{ say: "ok" }])).child), "completed");
});
