// Requests that outlast a daemon: if it dies, another is started and each is sent again under its id.

import { randomUUID } from "node:crypto";
import type { Reply, Request } from "../wire.ts";
import { type Address, Connection, Disconnected } from "./connection.ts";
import type { Inbox } from "./inbox.ts";

const MAX_ATTEMPTS = 8;
/** A daemon that lived this long before dying is not part of a crash loop. */
const HEALTHY_MS = 2000;
/** How long an aborted call waits for its answer. A stopped child may need 15 s to save a refreshed login. */
const ABORT_PATIENCE_MS = 20_000;
const OLDER_DAEMON =
  "this session's subagent daemon is from an earlier version\nhint: let its subagents finish, close every Pi on this session, and retry";

export interface Listener {
  /** What is sent first on each connection: `hello`, and whatever must follow it at once. */
  greeting(isReconnecting: boolean): Request[];
  onGreeted?(): void;
  onInbox(inbox: Inbox): void;
  onFailure(error: Error): void;
}

export class Client {
  readonly #address: Address;
  readonly #listener: Listener;
  #connecting: Promise<Connection> | undefined;
  #connection: Connection | undefined;
  #quickDeaths = 0;
  #closedBy: Error | undefined;

  constructor(address: Address, listener: Listener) {
    this.#address = address;
    this.#listener = listener;
  }

  get isConnected(): boolean {
    return this.#connecting !== undefined;
  }

  async request(request: Request, signal?: AbortSignal, id: string = randomUUID()): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      // Before the first attempt nothing has been sent, so an abort need not wait for anything.
      const connection = await abandonable(this.connect(), signal, attempt === 1 ? 0 : ABORT_PATIENCE_MS);
      const cancel = () => void connection.send(randomUUID(), { type: "cancel", call: id }).catch(() => {});
      const reply = connection.send(id, request);
      if (signal?.aborted) cancel();
      else signal?.addEventListener("abort", cancel);
      try {
        return await abandonable(reply, signal, ABORT_PATIENCE_MS);
      } catch (error) {
        if (!(error instanceof Disconnected) || attempt === MAX_ATTEMPTS) throw error;
        await connection.closed;
      } finally {
        signal?.removeEventListener("abort", cancel);
      }
    }
  }

  connect(): Promise<Connection> {
    this.#connecting ??= this.#establish().catch((error: unknown) => {
      this.#connecting = undefined;
      throw error;
    });
    return this.#connecting;
  }

  close(): void {
    this.#closedBy ??= new Error("this session has closed");
    this.#connection?.close(this.#closedBy);
  }

  /** Stops connecting, but leaves the present connection open. Returns what closes it. */
  retire(): () => void {
    this.#closedBy ??= new Error("this session has closed");
    this.#connection?.unref();
    return () => this.close();
  }

  async #establish(): Promise<Connection> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#greet();
      } catch (error) {
        if (!(error instanceof Disconnected) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  async #greet(): Promise<Connection> {
    if (this.#closedBy) throw this.#closedBy;
    const connection = await Connection.open(this.#address, (inbox) => this.#listener.onInbox(inbox));
    const isReconnecting = this.#connection !== undefined;
    this.#connection = connection;
    try {
      if (this.#closedBy) throw this.#closedBy;
      const sent = this.#listener.greeting(isReconnecting).map((request) => connection.send(randomUUID(), request));
      for (const reply of await Promise.all(sent)) if (reply.type === "refused") throw new Error(reply.message);
    } catch (error) {
      connection.close(new Error("the greeting failed"));
      const isUnderstood = !(error instanceof Error && error.message.includes("cannot read a request"));
      throw isUnderstood ? error : new Error(OLDER_DAEMON);
    }
    this.#listener.onGreeted?.();
    const since = performance.now();
    void connection.closed.then((reason) => this.#onClosed(reason, performance.now() - since));
    return connection;
  }

  #onClosed(reason: Error, livedMs: number): void {
    this.#connecting = undefined;
    if (this.#closedBy) return;
    this.#quickDeaths = livedMs < HEALTHY_MS ? this.#quickDeaths + 1 : 0;
    // The next daemon ends this one's children and releases their locks, so it is not put off.
    if (reason instanceof Disconnected && this.#quickDeaths < MAX_ATTEMPTS) {
      this.connect().catch((error: Error) => this.#listener.onFailure(error));
    } else {
      this.#listener.onFailure(reason);
    }
  }
}

/** `work`, unless it is still unfinished `graceMs` after an abort. */
export function abandonable<T>(work: Promise<T>, signal: AbortSignal | undefined, graceMs: number): Promise<T> {
  // No shortcut for a missing signal: that request would overtake those made before it.
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const giveUp = () => {
      const fail = () =>
        reject(new Error("Aborted before the subagent daemon answered. Use status to see what it did."));
      if (graceMs === 0) fail();
      else timer = setTimeout(fail, graceMs);
    };
    if (signal?.aborted) giveUp();
    else signal?.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    });
  });
}
