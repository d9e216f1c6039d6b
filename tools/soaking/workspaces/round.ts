// One repository's life: children change it, a kill is aimed at some step of that, and the files are checked.

import { appendFileSync, existsSync, readFileSync, rmSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ChildReport, Disposal, Snapshot } from "../../../extension/wire.ts";
import { TestClient } from "../../rig/client.ts";
import { fakeLog, readLines } from "../../rig/fake/host.ts";
import { type Deed, type Step, script } from "../../rig/fake/script.ts";
import { isAlive, kill } from "../../rig/processes.ts";
import { Repository } from "../../rig/repository.ts";
import type { Sandbox } from "../../rig/sandbox.ts";
import { until } from "../../rig/wait.ts";
import type { Random } from "../random.ts";
import { FIRST_VERSION, Lane } from "./lane.ts";

export const FIGURES = {
  halfApplied: "half-applied checkouts after recovery",
  lost: "changes lost",
  misreported: "reports that disagree with the files",
  gitChanged: "changes to index, HEAD, branches or stash",
  leftBehind: "worktrees or findings left at the end",
};

export interface Outcome {
  /** For each kill: its target, the steps it cut short, and what came of them. */
  seen: Record<"killed" | "during" | "recovered" | "outcomes", string[]>;
  /** Kills that left the files half changed until recovery. */
  torn: number;
  faults: Record<keyof typeof FIGURES, string[]>;
}

/** `renames`, `commit` and `finish` strike at the first change to a file, or a little after it. */
const AIMS = [
  "snapshot",
  "check",
  "merge",
  "renames",
  "commit",
  "commit",
  "finish",
  "resolve",
  "resolve",
  "undo",
  "undo",
] as const;
const STEPS = ["prepare_worktree", "check", "refresh_worktree", "integrate", "commit", "undo", "remove_worktree"];
const DONE = { say: "done" };
/** Keeps both sides of a conflict, and rewrites the file in place as Pi's tools do. */
const RESOLVE = { shell: "kept=$(grep -v '^[<=>]' disputed); echo \"$kept\" > disputed; echo" };

interface Task {
  lane: Lane;
  from: string;
  to: string;
  child: ChildReport;
}

function firstChange(dir: string): { seen: Promise<unknown>; stop(): void } {
  const watcher = watch(dir);
  return { seen: new Promise((resolve) => watcher.once("change", resolve)), stop: () => watcher.close() };
}

export class Round {
  readonly outcome: Outcome = {
    seen: { killed: [], during: [], recovered: [], outcomes: [] },
    torn: 0,
    faults: { halfApplied: [], lost: [], misreported: [], gitChanged: [], leftBehind: [] },
  };
  readonly #box: Sandbox;
  readonly #random: Random;
  readonly #journal: string;
  readonly #repository: Repository;
  readonly #lanes: [Lane, Lane, gated: Lane];
  readonly #gitState: string;
  #client!: TestClient;
  #strikes = 0;

  constructor(box: Sandbox, random: Random) {
    this.#box = box;
    this.#random = random;
    this.#journal = join(box.agentDir, "subagents/journals/soak");
    this.#lanes = [new Lane(box, "left"), new Lane(box, "right"), new Lane(box, "gated")];
    box.write("project/common", this.#lanes.map(({ name }) => `${name} ${FIRST_VERSION};\n1\n2\n3\n4\n`).join(""));
    box.write("agent/subagents.json", {
      roles: { careful: { description: "Gated", tools: ["read"], gated: true } },
      trustedCommands: { slow: ["sh", "-c", `touch ${this.#checking}; sleep 0.3`] },
    });
    box.write("project/disputed", "first\n");
    this.#repository = new Repository(box);
    this.#repository.sh("echo stashed > lines; git stash -q; echo staged > lines; git add lines");
    this.#gitState = this.#repository.state();
  }

  async play(kills: number): Promise<Outcome> {
    await this.#connect();
    try {
      while (this.#strikes < kills) await this.#strike(`v${++this.#strikes}`);
    } catch (cause) {
      const log = readFileSync(join(this.#journal, "daemon.log"), "utf8");
      throw new Error(
        `kill ${this.#strikes} could not be played, after ${this.outcome.seen.recovered.at(-1)}\n${log}`,
        { cause },
      );
    }
    await this.#client.close();
    await until("every process to end", () => this.#box.processes().length === 0);
    const { findings } = JSON.parse((await this.#box.inspect("audit", "--json")).stdout);
    this.outcome.faults.leftBehind.push(...this.#repository.traces(), ...findings.map(JSON.stringify));
    return this.outcome;
  }

  get #checking(): string {
    return join(this.#box.root, "checking");
  }

  async #connect(): Promise<void> {
    this.#client = await TestClient.connect(this.#box, { journal: this.#journal });
  }

  async #strike(to: string): Promise<void> {
    const { seen, faults } = this.outcome;
    const aim = this.#random.pick(AIMS) ?? "snapshot";
    // The user works on, in the file that every child also changes.
    appendFileSync(join(this.#box.cwd, "common"), `user ${to}\n`);
    const tasks = await (aim === "undo"
      ? this.#beginUndo(to)
      : aim === "resolve"
        ? this.#beginResolving(to)
        : this.#beginWork(aim, to));
    await this.#kill();

    if (this.#lanes.some((lane) => lane.versions().length > 1)) this.outcome.torn++;
    const { intents }: Snapshot = JSON.parse((await this.#box.inspect("replay", this.#journal, "--json")).stdout);
    seen.during.push(...STEPS.filter((step) => intents.some(({ kind }) => kind === step)));
    await this.#recover();
    for (const task of tasks) await this.#judge(task);
    const lines = Array.from({ length: this.#strikes }, (_, index) => `user v${index + 1}\n`).join("");
    if (!this.#repository.read("common")?.endsWith(lines)) faults.lost.push(`the user's line in ${to}`);
    const disputed = this.#repository.read("disputed") ?? "";
    if (/^[<=>]/m.test(disputed)) faults.halfApplied.push(`conflict markers in ${to}`);
    if (aim === "resolve" && !disputed.endsWith(`user ${to}\nchild ${to}\n`))
      faults.lost.push(`a side of the conflict in ${to}`);
    if (this.#repository.state() !== this.#gitState) faults.gitChanged.push(to);
  }

  /** Like the next two, this resolves at the moment to kill. */
  async #beginWork(aim: (typeof AIMS)[number], to: string): Promise<Task[]> {
    const [random, [left, right, gated]] = [this.#random, this.#lanes];
    const lanes = aim === "commit" ? [gated, left] : random.oneIn(2) ? [left, right] : [left, gated];
    rmSync(this.#checking, { force: true });
    const change = firstChange((lanes[0] ?? left).dir);
    const tasks = await this.#launch(
      lanes,
      to,
      aim === "check" ? [{ ask: { type: "check" } }] : [],
      aim === "check" ? "slow" : undefined,
    );
    if (aim === "snapshot") await sleep(random.below(60));
    else if (aim === "check")
      await until("a check", () => existsSync(this.#checking)).then(() => sleep(random.below(300)));
    else if (aim === "merge")
      await until("a child to write", () => left.wasWritten(to)).then(() => sleep(random.below(150)));
    else await Promise.race([change.seen, this.#waitForAll()]);
    change.stop();
    if (aim === "finish" || (aim === "commit" && random.oneIn(3))) await sleep(random.below(120));
    return tasks;
  }

  async #beginUndo(to: string): Promise<Task[]> {
    const [[left], random] = [this.#lanes, this.#random];
    const tasks = await this.#launch([left], to);
    await this.#waitForAll();
    const change = firstChange(left.dir);
    const undone = Promise.all(tasks.map(({ child }) => this.#dispose(child.handle, "undo"))).catch(() => {});
    await Promise.race([change.seen, undone, ...(random.oneIn(3) ? [sleep(random.below(200))] : [])]);
    change.stop();
    if (random.oneIn(3)) await sleep(random.below(80));
    return tasks;
  }

  async #beginResolving(to: string): Promise<Task[]> {
    const [[left], random, disputed] = [this.#lanes, this.#random, join(this.#box.cwd, "disputed")];
    // The child's shell also plays the user, who changes the same line meanwhile.
    const collide = { shell: `echo child ${to} >> disputed; echo user ${to} >> ${disputed}; echo` };
    const [task] = await this.#launch([left], to, [collide]);
    await this.#waitForAll();
    const { status, path } = (task && (await this.#client.status(task.child.handle)).workspace) ?? {};
    if (!task || status !== "conflict" || !path) throw new Error(`the work is ${status}, and not in conflict`);
    // This is either the refresh of the worktree or the integration of the resolution.
    const change = firstChange(random.oneIn(2) ? path : left.dir);
    const { child } = await this.#client.call({
      command: "spawn",
      resume: task.child.handle,
      prompt: script([RESOLVE, DONE]),
    });
    await Promise.race([change.seen, this.#waitForAll()]);
    change.stop();
    return [{ ...task, child }];
  }

  #waitForAll(): Promise<unknown> {
    return this.#client.call({ command: "wait", all: true }).catch(() => {});
  }

  #dispose(name: string, how: Disposal): Promise<unknown> {
    return this.#client.send({ type: "dispose", name, how, env: this.#box.env });
  }

  /** A child in a worktree takes `steps` after it has rewritten its lane. */
  async #launch(lanes: Lane[], to: string, steps: Step[] = [], check?: string): Promise<Task[]> {
    const plans = lanes.map((lane) => ({ lane, from: lane.versions()[0] ?? "", to }));
    const tasks = plans.map(({ lane, from }) =>
      lane === this.#lanes[2]
        ? { prompt: script([lane.throughGate(from, to), DONE]), agent: "careful" }
        : {
            prompt: script([lane.inWorktree(from, to), ...steps, DONE]),
            isolation: "worktree",
            tools: ["bash"],
            check,
          },
    );
    const { children } = await this.#client.call({ command: "spawn", tasks });
    return plans.flatMap((plan, index) => children.slice(index, index + 1).map((child) => ({ ...plan, child })));
  }

  /** The daemon goes first and at once: the renames of one change take only milliseconds. */
  async #kill(): Promise<void> {
    const pids = [this.#client.daemonPid];
    kill(this.#client.daemonPid);
    const target = this.#random.pick(["daemon", "daemon and git", "daemon, git and supervisors"]) ?? "daemon";
    const all = this.#box.processes();
    if (target.includes("git"))
      pids.push(...all.filter(({ args, run }) => !run && /(^|\/)git$/.test(args[0] ?? "")).map(({ pid }) => pid));
    if (target.includes("supervisors")) pids.push(...this.#box.supervisors().map(({ pid }) => pid));
    for (const pid of pids) kill(pid);
    await until("killed processes to go", () => !pids.some(isAlive));
    this.outcome.seen.killed.push(target.replace(",", " and"));
  }

  async #recover(): Promise<void> {
    const how = this.#random.pick(["by a daemon", "by a repair", "by a daemon that was killed too"]) ?? "";
    if (how === "by a repair") {
      await until("the supervisors to finish", () => this.#box.supervisors().length === 0);
      await this.#box.inspect("audit", "--repair");
      this.#checkWhole();
    } else if (how.includes("killed")) {
      const connecting = this.#connect().catch(() => {});
      const [daemon] = await until("a daemon", () => this.#box.daemons().length > 0 && this.#box.daemons());
      await sleep(this.#random.below(200));
      if (daemon) kill(daemon.pid);
      await connecting;
      await until("it to go", () => !daemon || !isAlive(daemon.pid));
    }
    // A killed daemon's socket can outlast its main thread by a moment.
    await this.#connect().catch(() => sleep(500).then(() => this.#connect()));
    this.#checkWhole();
    this.outcome.seen.recovered.push(how);
    await until("every cleanup to be confirmed", async () => {
      const { intents } = await this.#client.snapshot();
      if (intents.some(({ kind }) => kind === "await_proof")) await this.#box.inspect("audit", "--repair");
      return intents.length === 0;
    });
  }

  #checkWhole(): void {
    const mixed = this.#lanes.filter((lane) => lane.versions().length > 1);
    this.outcome.faults.halfApplied.push(...mixed.map((lane) => `${lane.name} is at ${lane.versions()}`));
  }

  async #judge({ lane, from, to, child: { handle, id } }: Task): Promise<void> {
    const { seen, faults } = this.outcome;
    const { workspace, notes = [] } = await this.#client.status(handle);
    const hasCommitted = notes.some((note) => note.startsWith("its gated commits changed"));
    const status = workspace?.status ?? (hasCommitted ? "committed" : notes.length > 0 ? "rolled back" : "no commit");
    const [now, name] = [lane.versions().join(), `${lane.name} ${to} of ${handle} (${status})`];
    seen.outcomes.push(status);
    if (now !== (status === "integrated" || hasCommitted ? to : from)) faults.misreported.push(`${name} is at ${now}`);
    const wasPromised = readLines<Deed>(fakeLog(this.#box)).some((deed) => deed.run === id && deed.did === "committed");
    const isOwed = wasPromised || lane.wasWritten(to);
    if (status === "retained" || status === "conflict" || status === "review") {
      // A child that was cut off half way through its own writing has nothing worth applying.
      await this.#dispose(handle, isOwed ? "apply" : "discard");
      if ((await this.#client.status(handle)).workspace?.status === "conflict") {
        await this.#client.call({
          command: "run",
          resume: handle,
          context: "summary",
          prompt: script([RESOLVE, DONE]),
        });
      }
    }
    if (isOwed && lane.versions().join() !== to) faults.lost.push(name);
    await this.#client.send({ type: "record", seen: { collected: [id], charged: [id] } });
  }
}
