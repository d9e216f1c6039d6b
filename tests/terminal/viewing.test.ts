import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Subject } from "../../extension/wire.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench } from "../support/bench.ts";

onBench("a viewer that stops reading holds up no child, and then catches up in one step", async (bench) => {
  const child = await bench.spawn([
    { say: "x", times: 40_000 },
    { gate: "flood" },
    ...Array.from({ length: 100 }, () => ({ say: "y", times: 40_000 })),
    { stream: "z", times: 20_000 },
    { say: "the end" },
  ]);
  await bench.reached(child, "flood");
  const viewer = await bench.connect();
  const subject: Subject = { type: "thread", handle: child.handle };
  const subscription = randomUUID();
  const look = async () => {
    const reply = await viewer.send({ type: "look", subscription, subject });
    return reply.type === "update" && reply.update.type === "thread" ? reply.update.items : assert.fail(reply.type);
  };
  await look();
  viewer.socket.pause();
  const stalled = look();
  bench.open("flood");
  assert.equal((await bench.wait(child)).child.state.outcome, "completed");

  viewer.socket.resume();
  const hasEnd = (items: Awaited<typeof stalled>) => JSON.stringify(items.at(-1)).includes("the end");
  assert.ok(hasEnd(await stalled) || hasEnd(await look()));
  await viewer.close();
});

onBench("a row says why its child waits to retry", async (bench) => {
  const child = await bench.hung([
    { say: "", stop: "error", error: "503: overloaded" },
    { emit: { type: "auto_retry_start" } },
  ]);
  await until("the reason", async () => {
    const reply = await bench.client.send({ type: "look", subscription: randomUUID(), subject: { type: "roster" } });
    const rows = reply.type === "update" && reply.update.type === "roster" ? reply.update.rows : [];
    return rows[0]?.doing === "waiting to retry after 503: overloaded";
  });
  await bench.stop(child);
});
