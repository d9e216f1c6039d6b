// One real `pi --mode rpc` process.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Sandbox } from "./sandbox.ts";
import { until } from "./wait.ts";

export interface RpcRecord {
  type: string;
  [field: string]: unknown;
}

export class Pi {
  readonly process: ChildProcessWithoutNullStreams;
  /** Everything it has written to stdout. */
  readonly records: RpcRecord[] = [];
  readonly exited: Promise<unknown>;
  stderr = "";
  isBusy = false;
  hasExited = false;
  #commandCount = 0;

  constructor({ pi, cwd, env }: Sandbox, args: string[] = []) {
    this.process = spawn(pi, ["--mode", "rpc", ...args], { cwd, env });
    this.exited = once(this.process, "close").then(() => {
      this.hasExited = true;
    });
    // `send` reports the exit instead.
    this.process.stdin.on("error", () => {});
    this.process.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    let partial = "";
    this.process.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(JSON.parse(line));
    });
  }

  /** What extensions have shown the user. */
  get notifications(): string[] {
    return this.records.filter(({ method }) => method === "notify").map(({ message }) => String(message));
  }

  /** Sends a command, and returns its response's data. */
  async send<Data = unknown>(type: string, fields: object = {}): Promise<Data> {
    const [id, from] = [String(++this.#commandCount), this.records.length];
    this.process.stdin.write(`${JSON.stringify({ id, type, ...fields })}\n`);
    const response = await this.record(`the response to ${type}`, (it) => it.type === "response" && it.id === id, from);
    if (!response.success) throw new Error(`${type}: ${response.error}`);
    return response.data as Data;
  }

  /** The first matching record at or after position `from`, now or to come. */
  record(what: string, matches: (record: RpcRecord) => boolean, from = 0): Promise<RpcRecord> {
    return this.until(what, () => this.records.slice(from).find(matches));
  }

  /** Like `until`, but gives up at once if Pi has exited. */
  until<T>(what: string, look: () => T | undefined | false): Promise<T> {
    return until(what, () => {
      const found = look();
      if (!found && this.hasExited) throw new Error(`Pi exited while we waited for ${what}: ${this.stderr}`);
      return found;
    });
  }

  /** Runs a slash command, and returns what it showed. */
  async command(line: string): Promise<string> {
    const shown = this.notifications.length;
    await this.send("prompt", { message: line });
    return this.notifications.slice(shown).join("\n");
  }

  /** Answers an extension's dialog, such as with `{ confirmed: true }`. */
  answer({ id }: RpcRecord, fields: object): void {
    this.process.stdin.write(`${JSON.stringify({ type: "extension_ui_response", id, ...fields })}\n`);
  }

  async crash(): Promise<void> {
    this.process.kill("SIGKILL");
    await this.exited;
  }

  async quit(): Promise<void> {
    this.process.stdin.end();
    await until("Pi to quit", () => this.hasExited);
  }

  #receive(record: RpcRecord): void {
    this.records.push(record);
    if (record.type === "agent_start") this.isBusy = true;
    if (record.type === "agent_settled") this.isBusy = false;
  }
}
