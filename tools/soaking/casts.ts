// Who plays parent and children in a round: stand-ins, or real Pi on the scripted model.

import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";
import type { Details } from "../../extension/wire.ts";
import { compileCache, fakeLog, readLines } from "../rig/fake/host.ts";
import { type Deed, FAKE_TOKENS } from "../rig/fake/script.ts";
import { CHILD_TOKENS, type ModelRequest, PARENT } from "../rig/model.ts";
import { Pi } from "../rig/pi.ts";
import type { Sandbox } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";
import { answerTo, sessionFile, tagIn, type Work, witness } from "./evidence.ts";
import { Random } from "./random.ts";
import { COLLECT, Workload } from "./workload.ts";

export interface Cast {
  /** The longest usual gap between two kills: about one child's life. */
  readonly paceMs: number;
  /** Starts a parent on the session, which works until it is killed. */
  start(life: number): ChildProcess;
  /** Runs a parent that collects what is left, and quits. */
  collect(): Promise<void>;
  work(): Work;
}

export class StandIns implements Cast {
  readonly paceMs = 700;
  readonly #box: Sandbox;
  readonly #seed: string;

  constructor(box: Sandbox, seed: string) {
    this.#box = box;
    this.#seed = seed;
  }

  start(life: number, mode = "work"): ChildProcess {
    const { root, cwd, env } = this.#box;
    const args = [join(import.meta.dirname, "stand-in.ts"), root, this.#seed, String(life), mode];
    return spawn(process.execPath, args, {
      cwd,
      env: { ...env, ...compileCache(this.#box) },
      stdio: ["ignore", "ignore", "inherit"],
    });
  }

  async collect(): Promise<void> {
    const parent = this.start(0, "collect");
    await until("the last parent to collect", () => parent.exitCode !== null);
    if (parent.exitCode !== 0) throw new Error("the last parent failed");
  }

  work(): Work {
    const work: Work = { received: [], tokens: new Map() };
    const tasks = new Map<string, string>();
    for (const { run, did, text } of readLines<Deed>(fakeLog(this.#box))) {
      if (did === "task" || did === "steer") work.received.push(tagIn(text) ?? text);
      if (did === "task") tasks.set(run, tagIn(text) ?? text);
      if (did === "say") spend(work, tasks.get(run) ?? run, FAKE_TOKENS);
    }
    return work;
  }
}

export class RealPis implements Cast {
  readonly paceMs = 3000;
  readonly #box: Sandbox;
  readonly #seed: string;
  readonly #random: Random;
  readonly #work: Work = { received: [], tokens: new Map() };
  #pi: Pi | undefined;
  #recordsRead = 0;
  #workload: Workload | undefined;
  #isAllCollected = false;

  constructor(box: Sandbox, seed: string) {
    this.#box = box;
    this.#seed = seed;
    this.#random = new Random(`${seed} model`);
    box.model.script = (request) => {
      const play = () => (request.conversation === PARENT ? this.#playParent(request) : this.#playChild(request));
      if (request.conversation !== PARENT) this.#noteArrival(request);
      setTimeout(() => request.isOpen && play(), 20 + this.#random.below(200));
    };
  }

  start(life: number): ChildProcess {
    const random = new Random(`${this.#seed} life ${life}`);
    const pi = this.#launch();
    this.#workload = new Workload(random, life, 800, (tag) => `[[${tag}]] Do the task.`);
    return pi.process;
  }

  async collect(): Promise<void> {
    const pi = this.#launch();
    this.#workload = undefined;
    await pi.until("the last parent to collect", () => this.#isAllCollected && !pi.isBusy);
    await pi.quit();
  }

  work(): Work {
    return this.#work;
  }

  #launch(): Pi {
    this.#readResults();
    this.#recordsRead = 0;
    this.#pi = new Pi(this.#box, ["--session", sessionFile(this.#box.root)]);
    this.#pi.process.stdout.on("data", () => this.#readResults());
    // It may be killed before it answers.
    this.#pi.send("prompt", { message: `[[${PARENT}]] Go on.` }).catch(() => {});
    return this.#pi;
  }

  #readResults(): void {
    for (const { type, result } of this.#pi?.records.slice(this.#recordsRead) ?? []) {
      const reports = type === "tool_execution_end" && (result as { details?: Partial<Details> }).details?.results;
      this.#recordsRead++;
      if (!reports) continue;
      witness(this.#box.root, reports);
      if (this.#workload) this.#workload.learn(reports);
      else this.#isAllCollected = reports.length === 0;
    }
  }

  #playParent(request: ModelRequest): void {
    if (this.#isAllCollected) request.say("Done.");
    else request.call("subagent", this.#workload?.next() ?? COLLECT);
  }

  /** A resumed conversation holds earlier tasks too, so only what is new in a request has just arrived. */
  #noteArrival(request: ModelRequest): void {
    const tags = request.news.flatMap((text) => tagIn(text) ?? []);
    // What a child left unanswered comes again ahead of the task that resumes it.
    const latest = tags.findLast(isTask);
    this.#work.received.push(...tags.slice(latest ? tags.indexOf(latest) : 0));
  }

  #playChild(request: ModelRequest): void {
    const tag = request.userTexts.flatMap((text) => tagIn(text) ?? []).findLast(isTask) ?? "untagged";
    spend(this.#work, tag, CHILD_TOKENS);
    if (!request.news.some((text) => tagIn(text) === tag)) request.say(answerTo(tag));
    else request.call("bash", { command: `setsid sh -c "trap '' TERM; exec sleep 600" >/dev/null 2>&1 & sleep 0.3` });
  }
}

function isTask(tag: string): boolean {
  return tag.startsWith("task-");
}

function spend({ tokens }: Work, tag: string, amount: number): void {
  tokens.set(tag, (tokens.get(tag) ?? 0) + amount);
}
