// A follow-up changes what its target's name means, which a retry of it must not notice.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { onBench } from "../support/bench.ts";

onBench("a follow-up that is sent again, to the same daemon or the next, does nothing twice", async (bench) => {
  const followUp = async (id: string, resume: string) => {
    const args = { command: "spawn", resume, prompt: script([HANG]), context: "summary" };
    const reply = await bench.client.send(
      { type: "call", args, host: fakeHost(bench.box), toolset: { toolset: "delegate", orSteer: true } },
      id,
    );
    if (reply.type !== "result") assert.fail(JSON.stringify(reply));
    const { command, results } = reply.details;
    return `${command} ${results[0]?.handle}, ${results[0]?.steering.length} steered`;
  };
  await bench.stop(await bench.hung());
  const [launch, steer] = [randomUUID(), randomUUID()];
  for (const _ of [1, 2]) assert.equal(await followUp(launch, "sa-1@1"), "spawn sa-2, 0 steered");
  await bench.reached(await bench.client.status("sa-2"), "never");
  for (const _ of [1, 2]) assert.equal(await followUp(steer, "sa-1@2"), "steer sa-2, 1 steered");

  await bench.crashDaemon();
  assert.equal(await followUp(launch, "sa-1@1"), "spawn sa-2, 1 steered");
  assert.equal(await followUp(steer, "sa-1@2"), "steer sa-2, 1 steered");
  assert.equal((await bench.client.snapshot()).children.length, 2);
});
