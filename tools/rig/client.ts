// One bare connection to a daemon. Unlike the extension's, it never reconnects or retries by itself.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { BUILT } from "../../extension/client/binary.js";
import { Inbox } from "../../extension/client/inbox.ts";
import type { ChildReport, Host, Ledger, Message, Reply, Request, Startup } from "../../extension/wire.ts";
import { PROTOCOL } from "../../extension/wire.ts";
import { fakeHost } from "./fake/host.ts";
import type { Sandbox } from "./sandbox.ts";

export const DAEMON = join(BUILT, "pi-subd");

export interface ClientOptions {
  /** The journal's directory. */
  journal: string;
  agentDir?: string;
  id?: string;
  /** What its session file shows, if it has one. */
  ledger?: Ledger;
  /** Supplies the environment of launches that were queued when the last daemon died. */
  host?: Host;
  handleFloor?: number;
  /** The parent's. */
  sessionFile?: string;
  /** A command to start the daemon through. */
  wrapper?: string[];
}

export interface CallOptions {
  id?: string;
  host?: Partial<Host>;
  env?: Record<string, string>;
}

export type Result = Extract<Reply, { type: "result" }> & { children: ChildReport[]; child: ChildReport };

export class TestClient {
  readonly id: string;
  readonly closed: Promise<unknown>;
  daemonPid = 0;
  readonly inbox = new Inbox();
  /** The daemon's last words. */
  fatal: string | undefined;
  readonly socket: Socket;
  readonly #box: Sandbox;
  readonly #pending = new Map<string, (reply: Reply) => void>();

  static async connect(box: Sandbox, options: ClientOptions): Promise<TestClient> {
    const { journal, agentDir = box.agentDir, wrapper = [], handleFloor = 0 } = options;
    const [program = DAEMON, ...args] = [...wrapper, DAEMON, "serve", agentDir, journal];
    const daemon = spawn(program, args, { env: { TMPDIR: box.env.TMPDIR }, stdio: ["pipe", "pipe", "ignore"] });
    try {
      const startup: Startup = JSON.parse(await firstLine(daemon.stdout));
      if ("error" in startup) throw new Error(startup.error);
      const client = new TestClient(box, createConnection(startup.socket), options.id);
      const session = { id: "session", cwd: box.cwd, file: options.sessionFile ?? null };
      const reply = await client.send({
        type: "hello",
        protocol: PROTOCOL,
        client: client.id,
        session,
        handleFloor,
        host: options.host,
      });
      assert.equal(reply.type, "welcome");
      client.daemonPid = reply.pid;
      if (options.ledger) await client.send({ type: "reconcile", ledger: options.ledger });
      return client;
    } finally {
      daemon.stdin.destroy();
    }
  }

  private constructor(box: Sandbox, socket: Socket, id: string = randomUUID()) {
    this.#box = box;
    this.socket = socket;
    this.id = id;
    this.closed = once(socket, "close").catch(() => {});
    let partial = "";
    socket.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(JSON.parse(line));
    });
    socket.on("error", () => {});
  }

  send(request: Request, id: string = randomUUID()): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#pending.set(id, resolve);
      this.socket.write(`${JSON.stringify({ id, request })}\n`);
      void this.closed.then(() => reject(new Error(`the connection closed: ${this.fatal ?? "without a word"}`)));
    });
  }

  /** A call of the tool, however it is answered. */
  attempt(args: object, { id, host, env }: CallOptions = {}): Promise<Reply> {
    const usual = fakeHost(this.#box);
    return this.send({ type: "call", args, host: { ...usual, env: { ...usual.env, ...env }, ...host } }, id);
  }

  async call(args: object, options?: CallOptions): Promise<Result> {
    const reply = await this.attempt(args, options);
    assert.equal(reply.type, "result", JSON.stringify(reply));
    const children = reply.details.results;
    const first = () => children[0] ?? assert.fail(`the result holds no child: ${reply.text}`);
    return Object.defineProperty({ ...reply, children }, "child", { get: first }) as Result;
  }

  /** The message with which a call is refused. It always says what to do. */
  async refusal(args: object, options?: CallOptions): Promise<string> {
    const reply = await this.attempt(args, options);
    assert.equal(reply.type, "refused", `${JSON.stringify(args).slice(0, 200)} was not refused`);
    assert.match(reply.message, /\nhint: \S/);
    return reply.message;
  }

  async status(id: string): Promise<ChildReport> {
    return (await this.call({ command: "status", id })).child;
  }

  async snapshot() {
    const reply = await this.send({ type: "snapshot" });
    assert.equal(reply.type, "snapshot");
    return reply.snapshot;
  }

  async close(): Promise<void> {
    this.socket.destroy();
    await this.closed;
  }

  #receive(message: Message): void {
    if (message.type === "reply") this.#pending.get(message.id)?.(message.reply);
    else if (message.type === "inbox") this.inbox.apply(message.changes);
    else this.fatal = message.message;
  }
}

async function firstLine(input: NodeJS.ReadableStream): Promise<string> {
  for await (const line of createInterface(input)) return line;
  return "";
}
