// tools/bench-workflow [STEPS]: what a workflow costs beside the same fake children in batches.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TestClient } from "../rig/client.ts";
import { fakeHost } from "../rig/fake/host.ts";
import { script } from "../rig/fake/script.ts";
import { isAlive, kill } from "../rig/processes.ts";
import { Sandbox } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";

const STEPS = Number(process.argv[2] ?? 1000);
const BATCH = 16;
const PATIENCE_MS = 3_600_000;
/** The last step hangs, so that there is a run to recover. */
const SCRIPT = `
await parallel(Array.from({ length: args }, (_, n) => () => agent(JSON.stringify([{ say: "step " + n }]))))
await agent('[{ "gate": "never" }]', { phase: "last" })`;

interface Figures {
  seconds: number;
  daemonCpuSeconds: number;
  daemonPeakMib: number;
  recoverySeconds?: number;
}

function figures(pid: number, since: number): Figures {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  const seconds = Math.round(performance.now() - since) / 1000;
  return {
    seconds,
    daemonCpuSeconds: (Number(stat[11]) + Number(stat[12])) / 100,
    daemonPeakMib: Math.round(Number(peak) / 1024),
  };
}

async function measure(work: (client: TestClient, reconnect: () => Promise<TestClient>) => Promise<Figures>) {
  const box = await Sandbox.create();
  box.write("agent/subagents.json", { maxWorkflowAgents: STEPS + 1 });
  const connect = () =>
    TestClient.connect(box, { journal: join(box.agentDir, "subagents/journals/main"), host: fakeHost(box) });
  return work(await connect(), connect).finally(() => box.close());
}

/** Two batches are in flight, so that no slot stands empty. */
async function inBatches(client: TestClient): Promise<Figures> {
  const since = performance.now();
  const tasks = Array.from({ length: STEPS }, (_, n) => ({ prompt: script([{ say: `step ${n}` }]) }));
  const lane = async () => {
    while (tasks.length > 0) {
      const args = { command: "run", agent: "general", tasks: tasks.splice(0, BATCH), joinTimeoutMs: 600_000 };
      const { children, isError } = await client.call(args);
      assert.equal(isError, false);
      await client.send({ type: "record", seen: { collected: children.map(({ id }) => id), charged: [] } });
    }
  };
  await Promise.all([lane(), lane()]);
  return figures(client.daemonPid, since);
}

function asWorkflow(steps: number) {
  return async (client: TestClient, reconnect: () => Promise<TestClient>): Promise<Figures> => {
    const since = performance.now();
    await client.call({ command: "workflow", script: SCRIPT, args: steps });
    // Reading the inbox sorts it, which would take processor time from the children if it were done all the time.
    await until("every step to end", () => sleep(100).then(() => client.inbox.charges.length === steps), PATIENCE_MS);
    const run = figures(client.daemonPid, since);
    const isAtLastStep = async (asker: TestClient) => {
      const [report] = (await asker.call({ command: "status", id: "wf-1" })).details.workflows ?? [];
      return report?.steps.completed === steps && report.steps.running === 1;
    };
    await until("the last step", () => isAtLastStep(client));
    kill(client.daemonPid);
    await until("the daemon to die", () => !isAlive(client.daemonPid));
    const killedAt = performance.now();
    const next = await reconnect();
    await until("the last step to be continued", () => isAtLastStep(next));
    return { ...run, recoverySeconds: Math.round(performance.now() - killedAt) / 1000 };
  };
}

const [small, large, batches] = [
  await measure(asWorkflow(STEPS / 10)),
  await measure(asWorkflow(STEPS)),
  await measure(inBatches),
];
console.table({
  [`workflow of ${STEPS / 10}`]: small,
  [`workflow of ${STEPS}`]: large,
  [`${STEPS} in batches`]: batches,
});
const ratios = (a: Figures, b: Figures) =>
  `${(a.seconds / b.seconds).toFixed(2)} times the time, ${(a.daemonCpuSeconds / b.daemonCpuSeconds).toFixed(2)} times the daemon's processor time`;
console.log(`Beside batches: ${ratios(large, batches)}\nTen times the steps: ${ratios(large, small)}`);
