// `tools/bench-queue [FINISHED]`: the daemon's footprint, with fake children. Each part has a daemon of its own.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TestClient } from "../rig/client.ts";
import { fakeLog, readLines } from "../rig/fake/host.ts";
import { type Deed, HANG, type Step, script } from "../rig/fake/script.ts";
import { Sandbox } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";

const [SLOTS, QUEUED, BATCH, WARM_UP, IDLE_MS] = [16, 256, 16, 96, 5000];
const FINISHED = Number(process.argv[2] ?? 1000);
/** About the size of a desktop's. The daemon holds one for each queued task. */
const ENVIRONMENT = { PADDING: "x".repeat(4000) };

class Stand {
  readonly box: Sandbox;
  readonly client: TestClient;
  #launched = 0;

  constructor(box: Sandbox, client: TestClient) {
    this.box = box;
    this.client = client;
  }

  /** Each task is 2 KB long, and answered in 2 KB that begin with its handle's number. */
  async spawn(count: number, first: Step[] = []): Promise<void> {
    for (let left = count; left > 0; left -= BATCH) {
      const tasks = Array.from({ length: Math.min(BATCH, left) }, () => {
        const answer = { say: `${++this.#launched} `.padEnd(2000, ".") };
        return { prompt: script([...first, { say: "Reading.", stop: "toolUse" }, answer]) };
      });
      await this.client.call({ command: "spawn", tasks }, { env: ENVIRONMENT });
    }
  }

  /** Reads every report as a parent would. Returns the handles of those that are whole. */
  async collect(): Promise<string[]> {
    const handles: string[] = [];
    for (;;) {
      const { children } = await this.client.call({ command: "wait" });
      if (children.length === 0) return handles;
      const ended = children.filter(({ state }) => state.status === "terminal");
      const whole = ended.filter(
        (it) => it.state.outcome === "completed" && it.output.startsWith(`${it.handle.slice(3)} `),
      );
      handles.push(...whole.map(({ handle }) => handle));
      const ids = ended.map(({ id }) => id);
      await this.client.send({ type: "record", seen: { collected: ids, charged: ids } });
    }
  }

  deeds(did: Deed["did"]): Deed[] {
    return readLines<Deed>(fakeLog(this.box)).filter((deed) => deed.did === did);
  }

  /** Resident now, at its peak, or without the program's own file. */
  mebibytes(field: "VmRSS" | "VmHWM" | "RssAnon"): number {
    const status = readFileSync(`/proc/${this.client.daemonPid}/status`, "utf8");
    return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) / 1024;
  }

  /** The milliseconds that each thread has run. */
  threads(): Map<string, number> {
    const dir = `/proc/${this.client.daemonPid}/task`;
    const ran = (thread: string) => Number.parseInt(readFileSync(`${dir}/${thread}/schedstat`, "utf8"), 10) / 1e6;
    return new Map(readdirSync(dir).map((thread) => [thread, ran(thread)]));
  }

  cpuSince(before: Map<string, number>): number {
    return [...this.threads()].reduce((sum, [thread, ran]) => sum + ran - (before.get(thread) ?? 0), 0);
  }
}

async function onStand(settings: object, measure: (stand: Stand) => Promise<void>): Promise<void> {
  const box = await Sandbox.create();
  try {
    box.write("agent/subagents.json", settings);
    const client = await TestClient.connect(box, { journal: join(box.agentDir, "subagents/journals/bench") });
    await measure(new Stand(box, client));
  } finally {
    await box.close();
  }
}

function show(what: string, figure: string, goal = "", isMet = true): void {
  console.log(`${what.padEnd(50)} ${figure.padStart(12)}  ${goal && `${isMet ? "met" : "MISSED"}: ${goal}`}`.trimEnd());
  if (!isMet) process.exitCode = 1;
}

function showMemory(what: string, mebibytes: number, most: number): void {
  show(what, `${mebibytes.toFixed(1)} MiB`, `under ${most} MiB`, mebibytes < most);
}

async function eightChildren(stand: Stand): Promise<void> {
  await stand.spawn(8, [{ say: "Starting.", stop: "toolUse" }, { startTool: "bash" }, HANG]);
  await until("eight children at work", () => stand.deeds("gate").length === 8);
  await sleep(1000);
  const before = stand.threads();
  await sleep(IDLE_MS);
  const ms = stand.cpuSince(before);
  showMemory("eight children: peak memory", stand.mebibytes("VmHWM"), 20);
  show(`eight quiet children: CPU in ${IDLE_MS / 1000} s`, `${ms.toFixed(1)} ms`, "under 0.1%", ms < IDLE_MS / 1000);
}

async function fullQueue(stand: Stand): Promise<void> {
  const total = SLOTS + QUEUED;
  await stand.spawn(total, [{ gate: "go" }]);
  await until("the slots to fill", () => stand.deeds("gate").length >= SLOTS);
  const started = stand.deeds("start").length;
  show(`${total} tasks: started before any ended`, String(started), String(SLOTS), started === SLOTS);
  const began = performance.now();
  writeFileSync(`${fakeLog(stand.box)}.go`, "");
  const reported = Map.groupBy(await stand.collect(), String);
  const once = [...reported.values()].filter(({ length }) => length === 1).length;
  show(`${total} tasks: drained in`, `${((performance.now() - began) / 1000).toFixed(1)} s`);
  show(`${total} tasks: run`, String(stand.deeds("task").length), String(total), stand.deeds("task").length === total);
  show(`${total} tasks: reported whole, and once`, String(once), String(total), once === total);
  showMemory(`${total} tasks: peak memory`, stand.mebibytes("VmHWM"), 40);
}

async function manyFinished(stand: Stand): Promise<void> {
  const finish = async (count: number) => {
    for (let left = count; left > 0; left -= BATCH) {
      const size = Math.min(BATCH, left);
      await stand.spawn(size);
      if ((await stand.collect()).length !== size) throw new Error("a child did not complete");
    }
    return stand.mebibytes("VmRSS");
  };
  const [before, after] = [await finish(WARM_UP), await finish(FINISHED)];
  show(`${WARM_UP} finished children: memory`, `${before.toFixed(1)} MiB`);
  show(`${FINISHED} more: memory`, `${after.toFixed(1)} MiB`);
  show(`${FINISHED} more: growth for each`, `${(((after - before) * 1024) / FINISHED).toFixed(1)} KiB`);
}

/** The daemon's processor time for a request, and its time and the bytes that it sends for a child's whole life. */
async function costs(stand: Stand) {
  const { client } = stand;
  const each = async (times: number, act: () => Promise<unknown>) => {
    const [threads, bytes] = [stand.threads(), client.socket.bytesRead];
    for (let done = 0; done < times; done++) await act();
    return { ms: stand.cpuSince(threads) / times, bytes: (client.socket.bytesRead - bytes) / times };
  };
  const request = await each(2000, () => client.status("sa-1"));
  const life = await each(48, () => client.call({ command: "run", prompt: script([{ say: "Done." }]) }));
  return { "a request, CPU ms": request.ms, "a child, CPU ms": life.ms, "a child, bytes sent": life.bytes };
}

async function manyUnread(stand: Stand): Promise<void> {
  const costsWith = async (unread: number) => {
    const tasks = Array.from({ length: BATCH }, () => ({ prompt: script([{ say: "Done." }]) }));
    while (stand.client.inbox.unread.length < unread) await stand.client.call({ command: "run", tasks });
    return Object.entries(await costs(stand));
  };
  const [few, many] = [new Map(await costsWith(200)), await costsWith(2000)];
  for (const [what, cost] of many) {
    const before = few.get(what) ?? 0;
    const figure = `${before.toPrecision(4)}, ${cost.toPrecision(4)}`;
    show(`200 and 2,000 unread: ${what}`, figure, "under 1.5 times", cost < 1.5 * before);
  }
}

if (process.platform !== "linux" || !Number.isInteger(FINISHED) || FINISHED < 1) {
  console.error("usage: tools/bench-queue [FINISHED], on Linux. FINISHED is a number of children (default 1000)");
  process.exit(2);
}
await onStand({}, eightChildren);
await onStand({ maxRunning: SLOTS, maxQueued: QUEUED }, fullQueue);
await onStand({}, manyFinished);
await onStand({}, manyUnread);
