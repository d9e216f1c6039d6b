import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { ChildReport } from "../../extension/wire.ts";
import { HANG } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench } from "../support/bench.ts";

const receipts = ({ steering }: ChildReport) => steering.map(({ status }) => status);

function steer({ client }: Bench, { handle }: ChildReport, message: string, id?: string) {
  return client.call({ command: "steer", id: handle, message }, { id });
}

onBench("a steer is delivered only if it enters the conversation", async (bench) => {
  const child = await bench.spawn([{ gate: "tool" }, "deliver", { say: "done" }, { gate: "last" }]);
  const early = await steer(bench, child, "/sent during startup");
  assert.deepEqual([receipts(early.child), early.isError], [["queued"], false]);
  bench.open("tool");
  await bench.reached(child, "last");
  await steer(bench, child, "too late");
  bench.open("last");
  assert.deepEqual(receipts((await bench.wait(child)).child), ["delivered", "undelivered"]);
  assert.equal(bench.deeds("steer")[0]?.text, "Steering instruction:\n/sent during startup");
  assert.match(
    await bench.client.refusal({ command: "steer", id: child.handle, message: "hi" }),
    /finished.*\n.*resume/,
  );
});

onBench("a handled steer and a refused one say so", async (bench) => {
  const handled = await steer(bench, await bench.hung([{ steers: "handle" }]), "hi");
  assert.deepEqual([receipts(handled.child), handled.isError], [["handled"], false]);
  const refused = await steer(bench, await bench.hung([{ steers: "refuse" }]), "hi");
  assert.deepEqual([receipts(refused.child), refused.isError], [["undelivered"], true]);
});

onBench("an unacknowledged steer is unknown, and one behind it is never sent", async (bench) => {
  const [child, call] = [await bench.hung([{ steers: "ignore" }]), randomUUID()];
  const [first, second] = [steer(bench, child, "one", call), steer(bench, child, "two")];
  await until("the steer to arrive", () => bench.deeds("steer").length > 0);
  await bench.client.send({ type: "cancel", call });
  assert.match((await first).text, /unknown.*Do not resend/);
  assert.deepEqual(receipts((await bench.stop(child)).child), ["unknown", "undelivered"]);
  assert.deepEqual([(await second).isError, bench.deeds("steer").length], [true, 1]);
});

onBench("steers for a queued child wait for its task, in order", async (bench) => {
  bench.settings({ maxRunning: 1 });
  const [blocker, child] = [await bench.hung(), await bench.spawn([HANG])];
  for (const message of ["one", "two", "three"]) assert.equal((await steer(bench, child, message)).isError, false);
  await bench.stop(blocker);
  await until("the steers to arrive", () => bench.deeds("steer").length === 3);
  assert.deepEqual(
    bench.deeds("steer").map(({ text }) => text.split("\n")[1]),
    ["one", "two", "three"],
  );
  assert.ok(!receipts((await bench.stop(child)).child).some((status) => status === "delivered" || status === "queued"));
});

onBench("a steer that is retried, even after a crash, is sent once", async (bench) => {
  const [child, id] = [await bench.hung(), randomUUID()];
  await steer(bench, child, "once", id);
  assert.deepEqual(receipts((await steer(bench, child, "once", id)).child), ["queued"]);
  await bench.crashDaemon();
  assert.deepEqual(receipts((await steer(bench, child, "once", id)).child), ["unknown"]);
  assert.equal(bench.deeds("steer").length, 1);
});
