// What is done to one contender in one fresh sandbox. The pauses are part of the workload: people and models are slow.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelRequest, ToolCall } from "../rig/model.ts";
import { Parent } from "../rig/parent.ts";
import { Pi } from "../rig/pi.ts";
import { Repository } from "../rig/repository.ts";
import type { Sandbox } from "../rig/sandbox.ts";
import type { Product } from "./contenders.ts";

export type Measure =
  | "first"
  | "later"
  | "cold"
  | "eight"
  | "step"
  | "worktree"
  | "beyondWorktree"
  | "memory"
  | "return"
  | "startup"
  | "resident"
  | "request";
export type Samples = Partial<Record<Measure, number[]>>;
/** Without a product it plays bare Pi. */
type Play = (box: Sandbox, product?: Product) => Promise<Samples>;

/** How long a model takes to write a brief of 100 tokens. */
const BRIEF_MS = 1500;
const PIECES = 20;
const IDLE_MS = 1000;
const CHILDREN_IN_TURN = 3;
const CHILDREN_AT_ONCE = 8;

const task = (name: string) => `[[${name}]] Do the task and report.`;
const children = (count: number) => Array.from({ length: count }, (_, index) => `child-${index}`);
/** Varied, so that a product which polls is met at every phase. */
const think = () => sleep(300 + Math.random() * 300);

/** Returns the moment at which the last call was complete. */
async function write(request: ModelRequest, calls: ToolCall[]): Promise<number> {
  for (const [index, [name, args]] of calls.entries()) {
    const json = JSON.stringify(args);
    const size = Math.ceil(json.length / PIECES);
    request.streamCall(index, "", name);
    for (let piece = 0; piece < PIECES; piece++) {
      await sleep(BRIEF_MS / PIECES);
      request.streamCall(index, json.slice(piece * size, (piece + 1) * size));
    }
  }
  const at = performance.now();
  request.finish("tool_calls");
  return at;
}

/** When Pi next writes such a record. The rig's own waits poll, which is too coarse for a clock. */
function momentOf(pi: Pi, type: string): Promise<number> {
  const from = pi.records.length;
  return new Promise((resolve, reject) => {
    pi.process.stdout.on("data", () => {
      const now = performance.now();
      if (pi.records.slice(from).some((record) => record.type === type)) resolve(now);
    });
    void pi.exited.then(() => reject(new Error(`Pi exited before its ${type}: ${pi.stderr}`)));
  });
}

function mebibytes(pid: number | undefined, field: "Rss" | "Pss"): number {
  const rollup = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8");
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(rollup)?.[1]) / 1024;
}

async function startByHand(box: Sandbox, name: string): Promise<Pi> {
  const pi = new Pi(box);
  await pi.send("prompt", { message: task(name) });
  return pi;
}

interface Trip {
  startMs: number;
  returnMs: number;
}

async function bareTrip(box: Sandbox, name: string): Promise<Trip> {
  const began = performance.now();
  const pi = await startByHand(box, name);
  const request = await box.model.next(name);
  await think();
  const [settled, answered] = [momentOf(pi, "agent_settled"), performance.now()];
  request.say(`Report of ${name}.`);
  const returnMs = (await settled) - answered;
  await pi.quit();
  return { startMs: request.at - began, returnMs };
}

async function trip(box: Sandbox, parent: Parent, product: Product, name: string): Promise<Trip> {
  const called = await write(await parent.turn(), [product.foreground(task(name))]);
  const request = await box.model.next(name);
  await think();
  const answered = performance.now();
  request.say(`Report of ${name}.`);
  const next = await parent.nextRequest();
  if (!next.raw.includes(`Report of ${name}.`)) throw new Error(`the report did not come back: ${next.news}`);
  return { startMs: request.at - called, returnMs: next.at - answered };
}

const startup: Play = async (box) => {
  const began = performance.now();
  const pi = new Pi(box);
  const [answered] = await Promise.all([momentOf(pi, "response"), pi.send("get_state")]);
  await pi.quit();
  return { startup: [answered - began] };
};

const inTurn: Play = async (box, product) => {
  const parent = await Parent.start(box);
  await sleep(IDLE_MS);
  const resident = mebibytes(parent.process.pid, "Rss");
  const request = Buffer.byteLength((await parent.turn()).raw);
  const trips: Trip[] = [];
  for (const name of children(CHILDREN_IN_TURN)) {
    trips.push(await (product ? trip(box, parent, product, name) : bareTrip(box, name)));
  }
  const starts = trips.map(({ startMs }) => startMs);
  const returns = trips.map(({ returnMs }) => returnMs);
  await parent.finish();
  await parent.quit();
  return {
    first: starts.slice(0, 1),
    later: starts.slice(1),
    return: returns,
    resident: [resident],
    request: [request],
  };
};

/** A first child and a later one. Neither is answered, so no ending competes with a start. */
const cold: Play = async (box, product) => {
  const starts: number[] = [];
  if (!product) {
    for (const name of children(2)) starts.push((await bareTrip(box, name)).startMs);
  } else if (product.cold) {
    for (const [path, content] of Object.entries(product.cold.files)) box.write(path, content);
    const parent = await Parent.start(box);
    for (const name of children(2)) {
      const called = await write(await parent.turn(), [product.cold.call(task(name))]);
      starts.push((await box.model.next(name)).at - called);
      await parent.nextRequest();
    }
  }
  return { cold: starts };
};

/** Each step takes long enough for the next one's spare to start. */
const steps: Play = async (box, product) => {
  if (!product) return { step: [(await bareTrip(box, "child")).startMs] };
  if (!product.workflow) return {};
  const [names, parent] = [children(CHILDREN_IN_TURN + 1), await Parent.start(box)];
  await parent.callAll([product.workflow(names.map(task))]);
  const gaps: number[] = [];
  let answered: number | undefined;
  for (const name of names) {
    const request = await box.model.next(name);
    if (answered) gaps.push(request.at - answered);
    await sleep(BRIEF_MS);
    answered = performance.now();
    request.say(`Report of ${name}.`);
  }
  return { step: gaps };
};

/** How long the sandbox's one worktree took to make, by the journal's clock. */
async function worktreeMakingMs(box: Sandbox): Promise<number> {
  const log = await box.inspect("log", "--json", "--kind", "worktree_assigned,worktree_prepared");
  const lines = log.stdout.split("\n").filter(Boolean);
  const [assigned, prepared] = lines.map((line): { at: number } => JSON.parse(line));
  if (!assigned || !prepared) throw new Error(`the journal shows no worktree: ${log.stderr}`);
  return prepared.at - assigned.at;
}

/** The repository has one file, so making the worktree costs as little as it can. */
const inWorktree: Play = async (box, product) => {
  if (!product) {
    const { startMs } = await bareTrip(box, "child");
    return { worktree: [startMs], beyondWorktree: [startMs] };
  }
  if (!product.isolated) return {};
  new Repository(box);
  const called = await write(await (await Parent.start(box)).turn(), [product.isolated(task("child"))]);
  const startMs = (await box.model.next("child")).at - called;
  return { worktree: [startMs], beyondWorktree: [startMs - (await worktreeMakingMs(box))] };
};

/** Every child is held in its first request. */
const atOnce: Play = async (box, product) => {
  const [names, parent] = [children(CHILDREN_AT_ONCE), await Parent.start(box)];
  const [turn, began] = [await parent.turn(), performance.now()];
  const calls = names.flatMap((name) => (product ? [product.background(task(name))] : []));
  const called = product ? await write(turn, calls) : began;
  if (!product) await Promise.all(names.map((name) => startByHand(box, name)));
  const requests = await Promise.all(names.map((name) => box.model.next(name)));
  await sleep(IDLE_MS);
  const memory = box.processes().reduce((sum, { pid }) => sum + mebibytes(pid, "Pss"), 0);
  return { eight: [Math.max(...requests.map(({ at }) => at)) - called], memory: [memory] };
};

/** Takes a child down each path and exits in order, which is when Node writes its compile cache. */
export const fillCaches: Play = async (box, product) => {
  if (!product) return bareTrip(box, "child").then(() => ({}));
  box.model.script = (request) => void (request.conversation.startsWith("child") && request.say("Done."));
  const parent = await Parent.start(box);
  await parent.callAll([product.foreground(task("child-0"))]);
  await parent.callAll([product.background(task("child-1"))]);
  await parent.until("the second child", () => box.model.of("child-1").length > 0);
  await sleep(IDLE_MS);
  await parent.finish();
  await parent.quit();
  return {};
};

export interface Scenario {
  name: string;
  play: Play;
  measures: Measure[];
  /** How often it is played in one round. */
  repeats: number;
}

export const SCENARIOS: Scenario[] = [
  { name: "start-up", play: startup, measures: ["startup"], repeats: 15 },
  { name: "children in turn", play: inTurn, measures: ["first", "later", "return", "resident", "request"], repeats: 2 },
  // One start varies by about as much as we add to it, so a few samples would decide the verdict by chance.
  { name: "cold children", play: cold, measures: ["cold"], repeats: 5 },
  { name: "workflow steps", play: steps, measures: ["step"], repeats: 1 },
  { name: "a child in a worktree", play: inWorktree, measures: ["worktree", "beyondWorktree"], repeats: 3 },
  { name: "children at once", play: atOnce, measures: ["eight", "memory"], repeats: 1 },
];
