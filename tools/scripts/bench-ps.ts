// `tools/bench-ps`: fails if `pi-sub ps` takes over twice what the quick audit takes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { TestClient } from "../rig/client.ts";
import { HANG, script } from "../rig/fake/script.ts";
import { INSPECT, Sandbox, SHELL } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";

const JOURNALS = 1000;
const RUNS = 21;
const MOST = 2;
const COMMANDS = [
  [INSPECT, "audit", "--quick"],
  [SHELL, "ps"],
  [SHELL, "ps", "--all", "--project", "."],
] as const;

const box = await Sandbox.create();
try {
  const journal = (name: string) => join(box.agentDir, "subagents/journals", name);
  const closed = await TestClient.connect(box, { journal: journal("closed-1") });
  await closed.call({ command: "run", prompt: script([{ say: "Done." }]) });
  await closed.close();
  await until("the daemon to exit", () => box.daemons().length === 0);
  for (let number = 2; number <= JOURNALS; number++)
    cpSync(journal("closed-1"), journal(`closed-${number}`), { recursive: true });
  // A recent sweep keeps the live daemon's retention from running beside the measurement.
  box.write("agent/subagents/last-sweep", "");
  const live = await TestClient.connect(box, { journal: journal("live") });
  await live.call({ command: "spawn", prompt: script([HANG]) });

  const times = COMMANDS.map((): number[] => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [at, [program, ...args]] of COMMANDS.entries()) {
      const began = performance.now();
      const printed = execFileSync(program, args, { cwd: box.cwd, env: box.env, encoding: "utf8" });
      times[at]?.push(performance.now() - began);
      assert.match(printed, program === SHELL ? /live:sa-1/ : new RegExp(`${JOURNALS + 1} journals`));
    }
  }
  const medians = times.map((list) => list.toSorted((a, b) => a - b)[RUNS >> 1] ?? Number.NaN);
  const [audit = Number.NaN] = medians;
  console.log(`${JOURNALS} closed journals and one live, median of ${RUNS} interleaved runs`);
  for (const [at, ms] of medians.entries()) {
    console.log(
      `${COMMANDS[at]?.slice(1).join(" ").padEnd(24)} ${ms.toFixed(1).padStart(7)} ms  ${(ms / audit).toFixed(2)}×`,
    );
  }
  if (!medians.every((ms) => ms <= MOST * audit)) process.exitCode = 1;
} finally {
  await box.close();
}
