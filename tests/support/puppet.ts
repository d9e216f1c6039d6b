// A fake child that the test steps by hand, to play one member of a team.

import assert from "node:assert/strict";
import { renameSync, writeFileSync } from "node:fs";
import type { ChildReport, Reply } from "../../extension/wire.ts";
import { fakeLog } from "../../tools/rig/fake/host.ts";
import { type Step, script } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import type { Bench } from "./bench.ts";

type Message = Extract<Step, { message: object }>["message"];

export const OBEY = script(["obey"]);

export class Puppet {
  readonly child: ChildReport;
  readonly handle: string;
  readonly #bench: Bench;
  #steps = 0;

  /** One of the session's own. */
  static async spawn(bench: Bench, fields: object): Promise<Puppet> {
    return Puppet.of(bench, await bench.spawn(["obey"], fields));
  }

  /** Returns once the child has its task. */
  static async of(bench: Bench, child: ChildReport): Promise<Puppet> {
    await bench.reached(child, "obey");
    return new Puppet(bench, child);
  }

  private constructor(bench: Bench, child: ChildReport) {
    this.#bench = bench;
    this.child = child;
    this.handle = child.handle;
  }

  /** Does not wait for the step to be taken. */
  begin(step: Step): number {
    const file = `${fakeLog(this.#bench.box)}.${this.child.id}.${this.#steps}`;
    writeFileSync(`${file}.new`, JSON.stringify(step));
    renameSync(`${file}.new`, file);
    return this.#steps++;
  }

  /** Returns the daemon's reply, if the step asks for one. */
  async take(step: Step): Promise<Reply> {
    const number = this.begin(step);
    const done = () => this.#bench.deeds("obeyed", this.child).map(({ text }) => JSON.parse(text));
    return (await until(`step ${number} of ${this.handle}`, () => done().find((it) => it.number === number))).reply;
  }

  async call(args: object): Promise<Extract<Reply, { type: "result" }>> {
    const reply = await this.take({ call: args });
    assert.equal(reply.type, "result", JSON.stringify(reply));
    return reply;
  }

  /** One of its own. */
  async spawn(fields: object): Promise<Puppet> {
    const { details } = await this.call({ command: "spawn", prompt: OBEY, ...fields });
    return Puppet.of(this.#bench, details.results[0] ?? assert.fail("nothing was launched"));
  }

  async message(message: Message): Promise<string> {
    const reply = await this.take({ message });
    assert.equal(reply.type, "text", JSON.stringify(reply));
    return reply.text;
  }

  async refusal(step: Step): Promise<string> {
    const reply = await this.take(step);
    assert.equal(reply.type, "refused", `${JSON.stringify(step).slice(0, 200)} was not refused`);
    assert.match(reply.message, /\nhint: \S/);
    return reply.message;
  }

  /** Lets in the messages that were sent to it, once there are that many, and returns them. */
  async hear(count: number): Promise<string[]> {
    await until(`${count} messages for ${this.handle}`, () => this.#bench.deeds("steer", this.child).length >= count);
    await this.take("deliver");
    return this.#bench.deeds("heard", this.child).map(({ text }) => text);
  }

  async finish(report = "Done."): Promise<void> {
    await this.take({ say: report });
    this.begin("settle");
    await this.#bench.once(this.child, ({ state }) => state.status === "terminal");
  }
}
