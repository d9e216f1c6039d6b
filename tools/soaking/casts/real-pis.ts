// Real Pi as parent and children, on the scripted model.

import type { ChildProcess } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Details } from "../../../extension/wire.ts";
import { CHILD_TOKENS, type ModelRequest, PARENT, type ToolCall, textOf } from "../../rig/model.ts";
import { Pi } from "../../rig/pi.ts";
import type { Sandbox } from "../../rig/sandbox.ts";
import {
  answerTo,
  isTask,
  noteFrom,
  noWork,
  sessionFile,
  spend,
  tagIn,
  tagsIn,
  type Work,
  witness,
} from "../evidence.ts";
import { Random } from "../random.ts";
import { note, throughShell } from "../reach.ts";
import { type Call, COLLECT, isLaunch, RELOAD, SHELL, Workload } from "../workload.ts";
import type { Cast } from "./cast.ts";

const STRAY = `setsid sh -c "trap '' TERM; exec sleep 600" >/dev/null 2>&1 & sleep 0.3`;

const CONTROLS = join(import.meta.dirname, "../../../tests/support/extensions/controls.ts");

export class RealPis implements Cast {
  readonly paceMs = 3000;
  readonly milestones = ["a completed child"] as const;
  readonly #box: Sandbox;
  readonly #seed: string;
  readonly #random: Random;
  readonly #work = noWork();
  /** The role of each task that has one, by tag. */
  readonly #roles = new Map<string, string | undefined>();
  readonly #begun = new Set<string>();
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
    this.#workload = new Workload(random, life, 800, (tag) =>
      this.#task(tag, random.pick([undefined, "peer", "lead"])),
    );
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

  lastWords(): string {
    const records = this.#pi?.records.slice(-8).map((record) => JSON.stringify(record).slice(0, 600)) ?? [];
    return [...records, `exit code: ${this.#pi?.process.exitCode}`, this.#pi?.stderr].join("\n");
  }

  #task(tag: string, agent: string | undefined): object {
    this.#roles.set(tag, agent);
    return { agent, prompt: `[[${tag}]] Do the task.` };
  }

  #launch(): Pi {
    this.#readResults();
    this.#recordsRead = 0;
    this.#removeSettingsLock();
    this.#pi = new Pi(this.#box, ["--session", sessionFile(this.#box.root), "-e", CONTROLS]);
    this.#pi.process.stdout.on("data", () => this.#readResults());
    // It may be killed before it answers.
    this.#pi.send("prompt", { message: `[[${PARENT}]] Go on.` }).catch(() => {});
    return this.#pi;
  }

  /** A killed Pi can leave this lock, and for ten seconds the next would then start without its packages. */
  #removeSettingsLock(): void {
    rmSync(join(this.#box.agentDir, "settings.json.lock"), { recursive: true, force: true });
  }

  #readResults(): void {
    for (const { type, result } of this.#pi?.records.slice(this.#recordsRead) ?? []) {
      const reports = type === "tool_execution_end" && (result as { details?: Partial<Details> }).details?.results;
      this.#recordsRead++;
      if (!reports) continue;
      witness(this.#box.root, reports);
      for (const { handle } of this.#workload?.learn(reports) ?? []) note(this.#box.root, { did: "lost", handle });
      if (!this.#workload) this.#isAllCollected = reports.length === 0;
    }
  }

  #playParent(request: ModelRequest): void {
    if (this.#isAllCollected) return void request.say("Done.");
    // A parent that met the settings lock has no packages, and reloads as its user would.
    const hasTool = request.toolNames.includes("subagent");
    const call: Call = hasTool ? (this.#workload?.next() ?? COLLECT) : { command: RELOAD };
    // It may be killed meanwhile.
    if (call.command === RELOAD) return void this.#reload(request).catch(() => {});
    if (call.command === SHELL) {
      const ran = throughShell(this.#box.root, this.#box.env, call.words as string[]);
      return void ran.then(() => request.isOpen && this.#playParent(request));
    }
    // A launch takes a while to write, and a spare starts meanwhile.
    request.streamCall(0, JSON.stringify(call), "subagent");
    setTimeout(() => request.isOpen && request.finish("tool_calls"), isLaunch(call) ? this.#random.below(400) : 0);
  }

  /** Pi reloads only when it is idle, and refuses if a child's end has woken it first. */
  async #reload(request: ModelRequest): Promise<void> {
    const pi = this.#pi;
    if (!pi) return;
    const from = pi.records.length;
    request.say("Done.");
    await pi.record("the parent to settle", ({ type }) => type === "agent_settled", from);
    this.#removeSettingsLock();
    await pi.command("/do-reload");
    if (!pi.records.slice(from).some(({ type }) => type === "extension_error")) note(this.#box.root, { did: "reload" });
    await pi.send("prompt", { message: `[[${PARENT}]] Go on.`, streamingBehavior: "followUp" });
  }

  /** A resumed conversation holds earlier tasks too, so only what is new in a request has just arrived. */
  #noteArrival(request: ModelRequest): void {
    const { messages } = request.body;
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const tags = news.flatMap((message) => (message.role === "user" && tagIn(textOf(message))) || []);
    // What a child left unanswered comes again ahead of the task that resumes it.
    const latest = tags.findLast(isTask);
    const arrived = tags.slice(latest ? tags.indexOf(latest) : 0);
    this.#work.received.push(...arrived);
    this.#work.heard.push(...arrived.filter((tag) => !isTask(tag)));
    const isSent = !latest && request.news.some((text) => text.startsWith("Queued for"));
    if (isSent) this.#work.sent.push(...tagsIn(noteFrom(taskOf(request), 1)));
  }

  #playChild(request: ModelRequest): void {
    const tag = taskOf(request);
    spend(this.#work, tag, CHILD_TOKENS);
    if (this.#begun.has(tag)) request.say(answerTo(tag));
    else request.callAll(this.#begin(tag));
  }

  #begin(tag: string): ToolCall[] {
    this.#begun.add(tag);
    const [role, calls]: [string | undefined, ToolCall[]] = [this.#roles.get(tag), [["bash", { command: STRAY }]]];
    if (role) calls.unshift(["message", { text: noteFrom(tag, 1) }]);
    if (role === "lead") calls.unshift(["subagent", { command: "spawn", ...this.#task(`${tag}-1`, "peer") }]);
    return calls;
  }
}

function taskOf(request: ModelRequest): string {
  return request.userTexts.flatMap((text) => tagIn(text) ?? []).findLast(isTask) ?? "untagged";
}
