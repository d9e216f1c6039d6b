// What a sweep removes, and all that it must not.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { script } from "../../tools/rig/fake/script.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { fingerprint, json } from "../inspect/scenes.ts";
import { Bench } from "../support/bench.ts";
import { inSandbox, withParent } from "../support/scenario.ts";

interface Sweep {
  freedBytes: number;
  removed: { path: string; reason: string }[];
  spared: { path: string; reason: string }[];
}

function age(path: string, days: number): string {
  const then = new Date(Date.now() - days * 86_400_000);
  utimesSync(path, then, then);
  return path;
}

function oldSession(box: Sandbox, days: number, bytes = 10): string {
  return age(box.write(`agent/subagents/sessions/${randomUUID()}.jsonl`, "x".repeat(bytes)), days);
}

const reasons = (items: Sweep["removed"]) => Object.fromEntries(items.map(({ path, reason }) => [path, reason]));

inSandbox("gc removes what is old, unless it is in use, unread, unsettled or unreadable", async (box) => {
  const bench = new Bench(box);
  // No daemon of this test sweeps by itself.
  box.write("agent/subagents/last-sweep", "");
  const parentFile = box.write("parent.jsonl", "");
  const play = async (name: string, sessionFile = parentFile) => {
    const journal = bench.journal(name);
    bench.client = await bench.connect({ journal, sessionFile });
    const child = name === "crashed" ? await bench.hung() : (await bench.run([{ say: "done" }])).child;
    if (name === "crashed") await bench.end(bench.client.daemonPid);
    else if (!name.startsWith("unread")) await bench.record(child);
    if (name !== "live") await bench.client.close();
    return { journal, session: String(child.sessionFile) };
  };
  const [read, young, unread, unheard, crashed, damaged, live] = [
    await play("read"),
    await play("young"),
    await play("unread"),
    await play("unread-by-nobody", join(box.root, "deleted.jsonl")),
    await play("crashed"),
    await play("damaged"),
    await play("live"),
  ];
  await until("the other daemons to exit", () => box.daemons().length === 1 && box.supervisors().length === 0);
  rmSync(join(damaged.journal, "summary.json"));
  rmSync(join(damaged.journal, "db"), { recursive: true });
  const garbled = oldSession(box, 40);
  writeFileSync(`${garbled}.subagent-lock`, "{ not a lock");
  const resumed = box.write(
    "agent/subagents/sessions/chat.jsonl",
    `${JSON.stringify({ type: "session", cwd: box.cwd })}\n`,
  );
  await bench.client.call({ command: "run", prompt: script([{ say: "more" }]), resume: resumed });
  age(resumed, 40);
  for (const { journal, session } of [read, unread, unheard, crashed, damaged, live]) {
    for (const path of [join(journal, "head"), session]) age(path, 40);
  }

  const before = fingerprint(box.agentDir);
  const dry = await json<Sweep>(box, 1, "gc", "--dry-run");
  assert.deepEqual(fingerprint(box.agentDir), before);
  const all = (reason: string, ...paths: string[]) => Object.fromEntries(paths.map((path) => [path, reason]));
  assert.deepEqual(reasons(dry.removed), all("expired", ...Object.values(read), ...Object.values(unheard)));
  assert.deepEqual(reasons(dry.spared), {
    ...all("unread_reports", ...Object.values(unread)),
    ...all("unsettled", ...Object.values(crashed)),
    ...all("unreadable", ...Object.values(damaged), garbled),
    ...all("in_use", ...Object.values(live), resumed),
  });
  const { stdout } = await box.inspect("gc");
  assert.match(stdout, /^removed +2 journals, 2 sessions .* past retentionDays\n.*unread reports.*\nFreed \d/s);
  assert.deepEqual(
    dry.removed.filter(({ path }) => existsSync(path)),
    [],
  );
  assert.ok([...dry.spared.map(({ path }) => path), ...Object.values(young)].every(existsSync));
});

inSandbox("over the budget the oldest go first, and broken settings remove nothing", async (box) => {
  const sessions = [9, 5, 2, 0].map((days) => oldSession(box, days, 400_000));
  box.write("agent/subagents.json", '{"storageBudgetMb": 1');
  assert.match((await box.inspect("gc")).stderr, /subagents.json.*nothing was removed/s);
  box.write("agent/subagents.json", { storageBudgetMb: "off", retentionDays: "off" });
  assert.match((await box.inspect("gc")).stdout, /^Nothing to remove/);
  box.write("agent/subagents.json", { storageBudgetMb: 1 });
  assert.equal((await json<Sweep>(box, 0, "gc")).freedBytes, 800_000);
  assert.deepEqual(sessions.map(existsSync), [false, false, true, true]);
});

withParent("Pi cleans up on command, and its daemon in the background", async (parent, box) => {
  const old = oldSession(box, 31);
  assert.match(await parent.command("/subagents-cleanup dry"), /^Usage.*Nothing was removed/);
  assert.match(await parent.command("/subagents-cleanup dry-run"), /would remove +1 session/);
  assert.ok(existsSync(old));
  assert.match(await parent.command("/subagents-cleanup"), /Freed 10 B/);
  assert.ok(!existsSync(old));

  const another = oldSession(box, 31);
  await parent.subagent({ command: "spawn", prompt: "[[any]] Work." });
  await until(`a sweep to remove ${basename(another)}`, () => !existsSync(another));
});
