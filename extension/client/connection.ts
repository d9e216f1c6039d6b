// One connection to one daemon, which is started if need be.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import type { Readable } from "node:stream";
import type { Envelope, Message, Reply, Request, Startup } from "../wire.ts";
import { binaryPath, startFailure } from "./binary.js";
import { Inbox } from "./inbox.ts";
import { unresponsive, Watchdog } from "./watchdog.ts";

/** Besides the first, what git needs to list a child's work after a crash, when the launch's environment is gone. */
const DAEMON_VARIABLES = ["TMPDIR", "PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_EXEC_PATH"];
/** Longer than a starting daemon waits for another process to let go of the journal. */
const STARTUP_LIMIT_MS = 60_000;

export interface Address {
  agentDir: string;
  journalDir: string;
}

/** The daemon went away without a word. The request may be repeated under the same id. */
export class Disconnected extends Error {}

export class Connection {
  /** Resolves with the reason, once the connection has ended. */
  readonly closed: Promise<Error>;
  readonly #socket: Socket;
  readonly #pending = new Map<string, (reply: Reply | Error) => void>();
  /** The pending requests that somebody is waiting for. A view's request stays open for as long as nothing changes. */
  readonly #awaited = new Set<string>();
  readonly #watchdog: Watchdog;
  #failure: Error | undefined;

  static async open(address: Address, onInbox: (inbox: Inbox) => void): Promise<Connection> {
    // Its own session, and no credentials or streams of ours: it may well outlive this Pi.
    const daemon = spawn(binaryPath("pi-subd"), ["serve", address.agentDir, address.journalDir], {
      cwd: "/",
      env: Object.fromEntries(DAEMON_VARIABLES.map((name) => [name, process.env[name]])),
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
    });
    daemon.unref();
    let limit: NodeJS.Timeout | undefined;
    try {
      const startup = await new Promise<Startup>((resolve, reject) => {
        daemon.on("error", (error) => reject(new Error(`cannot start the subagent daemon: ${error.message}`)));
        daemon.stdout.on("close", () => reject(new Disconnected("the subagent daemon died while starting")));
        limit = setTimeout(() => reject(unresponsive(address.journalDir)), STARTUP_LIMIT_MS);
        onJsonLines(daemon.stdout, resolve);
      });
      if ("error" in startup) throw new Error(startup.error);
      const socket = createConnection(startup.socket);
      await once(socket, "connect").catch((error: Error) => {
        throw new Disconnected(`cannot reach the subagent daemon: ${error.message}`);
      });
      return new Connection(socket, address, onInbox);
    } catch (error) {
      throw startFailure("pi-subd") ?? error;
    } finally {
      clearTimeout(limit);
      // Until its stdin closes, the daemon stays for us.
      daemon.stdin?.destroy();
      daemon.stdout?.destroy();
    }
  }

  private constructor(socket: Socket, { journalDir }: Address, onInbox: (inbox: Inbox) => void) {
    this.#socket = socket;
    // The connection stays open, since closing it would stop this client's children once the daemon recovers.
    this.#watchdog = new Watchdog(
      () => this.#write(randomUUID(), { type: "ping" }),
      () => {
        for (const id of this.#awaited) this.#pending.get(id)?.(unresponsive(journalDir));
      },
    );
    socket.on("data", () => this.#watchdog.heard());
    // Every error is followed by a close.
    socket.on("error", () => {});
    this.closed = new Promise((resolve) => {
      socket.on("close", () => {
        this.#failure ??= new Disconnected("the subagent daemon went away");
        for (const settle of this.#pending.values()) settle(this.#failure);
        resolve(this.#failure);
      });
    });
    const inbox = new Inbox();
    onJsonLines(socket, (message: Message) => {
      if (message.type === "reply") this.#pending.get(message.id)?.(message.reply);
      else if (message.type === "fatal") this.close(new Error(message.message));
      else {
        inbox.apply(message.changes);
        onInbox(inbox);
      }
    });
  }

  send(id: string, request: Request): Promise<Reply> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => {
      this.#pending.set(id, (reply) => {
        this.#pending.delete(id);
        this.#awaited.delete(id);
        this.#watchdog.setWaiting(this.#awaited.size > 0);
        if (reply instanceof Error) reject(reply);
        else resolve(reply);
      });
      if (request.type !== "look") this.#awaited.add(id);
      this.#watchdog.setWaiting(this.#awaited.size > 0);
      this.#write(id, request);
    });
  }

  /** The connection no longer keeps Pi from exiting. */
  unref(): void {
    this.#socket.unref();
  }

  #write(id: string, request: Request): void {
    this.#socket.write(`${JSON.stringify({ id, request } satisfies Envelope<Request>)}\n`);
  }

  close(reason: Error): void {
    this.#failure ??= reason;
    this.#socket.destroy();
  }
}

/** Not `readline`, which also splits at U+2028. */
function onJsonLines<T>(stream: Readable, receive: (value: T) => void): void {
  let partial = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const [first = "", ...rest] = chunk.split("\n");
    const lines = [partial + first, ...rest];
    partial = lines.pop() ?? "";
    for (const line of lines) receive(JSON.parse(line));
  });
}
