// The cleanup that macOS gets, run on Linux: no subreaper, and no run marker to find processes by.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport } from "../../extension/wire.ts";
import { HANG } from "../../tools/rig/fake/script.ts";
import { isAlive, kill } from "../../tools/rig/processes.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";
import { withParent } from "../support/scenario.ts";
import { collect, spawn, useTool } from "../support/steps.ts";

const env = { PI_SUBAGENT_TEST_TRACKER: "1" };

withParent(
  "what a command leaves in the background is ended, and the cleanup is not called confirmed",
  async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "starter", { tools: ["bash"] });
    const command = "sleep 600 >/dev/null 2>&1 & echo $!; set -m; nohup sleep 600 >/dev/null 2>&1 & echo $!";
    const next = await useTool(box, request, "bash", { command });
    const pids = (next.news.join().match(/\d+/g) ?? []).map(Number);
    assert.deepEqual(pids.map(isAlive), [true, true]);
    next.say("Started.");

    const { child } = await collect(parent, handle);
    assert.deepEqual(pids.map(isAlive), [false, false]);
    assert.deepEqual(
      [verdict(child), child.cleanup?.status, child.cleanup?.leftovers?.length],
      ["completed", "tracked", 2],
    );
    assert.deepEqual(box.locks(), []);
    assert.doesNotMatch((await box.inspect("show", handle)).stdout, /confirmed:/);
  },
  { env },
);

/** Starts a child whose descendant has a session of its own and no marker, and is orphaned once it has been seen. */
async function withOrphan(bench: Bench): Promise<{ child: ChildReport; orphan: number }> {
  const shell = "setsid env -i TMPDIR=$TMPDIR sleep 600 & echo $! $$ > pids; echo ready; wait";
  const child = await bench.spawn([{ shell }, HANG], {}, { env });
  await bench.reached(child, "never");
  const [orphan = 0, parent = 0] = readFileSync(join(bench.box.cwd, "pids"), "utf8").split(" ").map(Number);
  const seen = join(bench.journal(), `receipts/${child.id}.seen`);
  await until("the supervisor to see it", () => readFileSync(seen, "utf8").includes(`[${orphan},`));
  await bench.end(parent);
  return { child, orphan };
}

onBench("a descendant that was seen is ended after it is orphaned, even if the daemon dies", async (bench) => {
  const { child, orphan } = await withOrphan(bench);
  await bench.crashDaemon();
  const { cleanup } = (await bench.wait(child)).child;
  assert.deepEqual([isAlive(orphan), cleanup?.status], [false, "tracked"]);
});

onBench("a repair ends what a killed supervisor had seen, and claims no more", async (bench) => {
  const { child, orphan } = await withOrphan(bench);
  kill(bench.supervisor(child));
  assert.deepEqual([(await bench.wait(child)).child.cleanup?.status, isAlive(orphan)], ["unconfirmed", true]);
  await bench.box.inspect("audit", "--repair");
  assert.equal(isAlive(orphan), false);
  await bench.once(child, ({ cleanup }) => cleanup?.status === "tracked");
});
