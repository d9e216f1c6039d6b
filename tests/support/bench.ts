// One test of the real daemon and supervisor, with fake children.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { ChildReport, Snapshot } from "../../extension/wire.ts";
import { type CallOptions, type ClientOptions, type Result, TestClient } from "../../tools/rig/client.ts";
import { fakeLog, readLines } from "../../tools/rig/fake/host.ts";
import { type Deed, HANG, type Step, script } from "../../tools/rig/fake/script.ts";
import { isAlive, kill } from "../../tools/rig/processes.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { inSandbox } from "./scenario.ts";

export class Bench {
  readonly box: Sandbox;
  /** The connection that the shorthands use. */
  client!: TestClient;
  readonly #opened: { client: TestClient; options: ClientOptions }[] = [];

  constructor(box: Sandbox) {
    this.box = box;
  }

  journal(name = "main"): string {
    return join(this.box.agentDir, "subagents/journals", name);
  }

  async connect(chosen: Partial<ClientOptions> = {}): Promise<TestClient> {
    const options = { journal: this.journal(), ...chosen };
    const client = await TestClient.connect(this.box, options);
    this.#opened.push({ client, options });
    return client;
  }

  /** Kills the daemon, and comes back as the same client. */
  async crashDaemon(): Promise<void> {
    await this.end(this.client.daemonPid);
    this.client = await this.connect({ id: this.client.id });
  }

  async end(...pids: number[]): Promise<void> {
    for (const pid of pids) kill(pid);
    await until("killed processes to go", () => !pids.some(isAlive));
  }

  run(steps: Step[], fields: object = {}, options?: CallOptions): Promise<Result> {
    return this.client.call({ command: "run", prompt: script(steps), ...fields }, options);
  }

  async spawn(steps: Step[], fields: object = {}, options?: CallOptions): Promise<ChildReport> {
    return (await this.client.call({ command: "spawn", prompt: script(steps), ...fields }, options)).child;
  }

  /** A child that has taken `steps`, and will do no more. */
  async hung(steps: Step[] = [], fields: object = {}): Promise<ChildReport> {
    const child = await this.spawn([...steps, HANG], fields);
    await this.reached(child, "never");
    return child;
  }

  wait({ handle }: ChildReport): Promise<Result> {
    return this.client.call({ command: "wait", ids: [handle] });
  }

  stop({ handle }: ChildReport): Promise<Result> {
    return this.client.call({ command: "stop", id: handle });
  }

  /** The child's status, once it passes `test`. */
  once({ handle }: ChildReport, test: (child: ChildReport) => unknown): Promise<ChildReport> {
    return until(`${handle} to pass ${test}`, async () => [await this.client.status(handle)].find(test));
  }

  /** Tells the daemon that the session file shows these reports and their usage. */
  async record(...children: ChildReport[]): Promise<void> {
    const ids = children.map(({ id }) => id);
    await this.client.send({ type: "record", seen: { collected: ids, charged: ids } });
  }

  settings(settings: object): void {
    this.box.write("agent/subagents.json", settings);
  }

  /** What the children say they did. */
  deeds(did: Deed["did"], child?: ChildReport): Deed[] {
    return readLines<Deed>(fakeLog(this.box)).filter((deed) => deed.did === did && (!child || deed.run === child.id));
  }

  reached(child: ChildReport, gate: string): Promise<Deed> {
    return until(`${child.handle} to reach ${gate}`, () => this.deeds("gate", child).find(({ text }) => text === gate));
  }

  open(gate: string): void {
    writeFileSync(`${fakeLog(this.box)}.${gate}`, "");
  }

  /** The pids of the child and of all it started. */
  tree({ id }: ChildReport): number[] {
    return this.box.processes().flatMap(({ pid, run }) => (run === id ? [pid] : []));
  }

  supervisor({ id }: ChildReport): number {
    return this.box.supervisors().find(({ args }) => args.includes(id))?.pid ?? assert.fail("it has no supervisor");
  }

  /** Every journal replays to its live view, and every process then ends by itself. */
  async conclude(): Promise<void> {
    const journals = new Map(this.#opened.map((opened) => [opened.options.journal, opened]));
    for (const [journal, { client, options }] of journals) {
      const { agentDir } = options;
      const live = await (client.socket.destroyed ? await this.connect({ journal, agentDir }) : client).snapshot();
      const { code, stdout, stderr } = await this.box.inspect("replay", journal, "--json", "--at", String(live.seq));
      assert.equal(code, 0, stderr);
      assert.deepEqual(onDisk(JSON.parse(stdout)), onDisk(live));
    }
    for (const { client } of this.#opened) await client.close();
    await until("every process to end by itself", () => this.box.processes().length === 0);
    assert.deepEqual(this.box.locks(), []);
  }
}

/** The words of a child with `persist: false` are only in the daemon's memory. */
function onDisk(snapshot: Snapshot): object {
  const facts = ({ id, state, usage, cleanup, unread }: ChildReport) => ({ id, state, usage, cleanup, unread });
  const isSaved = (child: ChildReport) => child.sessionFile !== undefined;
  return { ...snapshot, children: snapshot.children.map((child) => (isSaved(child) ? child : facts(child))) };
}

/** `skip` says why this machine cannot run it. */
export function onBench(name: string, body: (bench: Bench) => Promise<void>, skip: string | false = false): void {
  if (skip) return void test(name, { skip });
  inSandbox(name, async (box) => {
    const bench = new Bench(box);
    bench.client = await bench.connect();
    await body(bench);
    await bench.conclude();
  });
}

/** How a child ended, in one comparable line. */
export function verdict({ state, errorKind }: ChildReport): string {
  return [state.outcome ?? state.status, errorKind, state.cause].filter(Boolean).join(" ");
}
