// One workflow of fake children, whose parent, daemon, script and children are killed at random moments.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { TestClient } from "../../rig/client.ts";
import { fakeHost, fakeLog, readLines } from "../../rig/fake/host.ts";
import type { Deed } from "../../rig/fake/script.ts";
import { isAlive, kill } from "../../rig/processes.ts";
import type { Sandbox } from "../../rig/sandbox.ts";
import { until } from "../../rig/wait.ts";
import type { Random } from "../random.ts";

/** Every fifth item meets a usage limit halfway through its first step. */
const SCRIPT = `
const task = (word, isLimited) => JSON.stringify([
  { once: { say: "half", stop: "toolUse" } },
  ...(isLimited ? [{ usageLimitMs: 300 }] : []),
  { pauseMs: 20 },
  { say: word },
])
const words = await pipeline(Array.from({ length: 10 }, (_, n) => n),
  (n) => agent(task("a" + n, n % 5 === 2)),
  (word) => agent(task("b" + word)))
return agent(task(words.join()))`;
const MAX_DEEDS_BETWEEN_KILLS = 14;
/** A step whose Pi dies three times fails, as it should. */
const MAX_CHILD_KILLS = 2;

export interface Tally {
  kills: number;
  stepsRepeated: number;
  resultsLost: number;
  leftBehind: number;
  usageWaits: number;
  result: unknown;
}

/** Without `random`, nothing is killed. */
export async function round(box: Sandbox, random?: Random): Promise<Tally> {
  box.write("agent/subagents.json", { maxRunning: 3 });
  const [journal, host] = [join(box.agentDir, "subagents/journals/main"), fakeHost(box)];
  let client = await TestClient.connect(box, { journal, host });
  await client.call({ command: "workflow", script: SCRIPT });
  const deeds = () => readLines<Deed>(fakeLog(box));
  const hasEnded = () => client.inbox.unread.length > 0;
  let [kills, childKills] = [0, 0];
  while (random && !hasEnded()) {
    const due = deeds().length + random.below(MAX_DEEDS_BETWEEN_KILLS);
    await until("the next moment to kill", () => deeds().length >= due || hasEnded());
    const victim = (["daemon", "parent", "script", "child"] as const)[
      random.below(childKills < MAX_CHILD_KILLS ? 4 : 3)
    ];
    const isVictim = (args: string[]) => args[1] === (victim === "script" ? "run-script" : host.cli);
    const pid = victim === "daemon" ? client.daemonPid : box.processes().find(({ args }) => isVictim(args))?.pid;
    if (hasEnded() || (victim !== "parent" && !pid)) continue;
    if (victim !== "parent" && pid) {
      kill(pid);
      await until("the victim to die", () => !isAlive(pid));
    }
    if (victim === "parent" || victim === "daemon") {
      await client.close();
      const id = victim === "daemon" ? client.id : undefined;
      // A daemon that is just exiting can take a connection with it.
      client = await until("a daemon", () => TestClient.connect(box, { journal, host, id }).catch(() => undefined));
      // The daemon may hear of the old parent's death only after the new one has come.
      await client.send({ type: "workflow", control: { action: "reopen", host } });
    }
    [kills, childKills] = [kills + 1, childKills + Number(victim === "child")];
  }
  const [report] = (await client.call({ command: "wait", ids: ["wf-1"] })).details.workflows ?? [];
  const events = (await box.inspect("log", journal, "--json", "--kind", "suspended")).stdout;
  await client.close();
  await until("every process to end", () => box.processes().length === 0).catch(() => {});

  // The children's own session files say what was begun, and owe nothing to the journal.
  const sessions = join(box.agentDir, "subagents/sessions");
  const saved = readdirSync(sessions).flatMap((file) => readLines<{ task?: string }>(join(sessions, file)));
  const tasks = saved.flatMap(({ task }) => task ?? []);
  return {
    kills,
    stepsRepeated: tasks.length - new Set(tasks).size,
    resultsLost: 21 - (report?.steps.completed ?? 0),
    leftBehind: box.processes().length + box.locks().length,
    usageWaits: events.match(/"suspended"/g)?.length ?? 0,
    result: report?.result ?? report?.state,
  };
}
