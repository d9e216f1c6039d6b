// Ties one Pi session to its journal: connects when there is reason to, and keeps the two in step.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { abandonable, Client } from "../client/client.ts";
import type { Address } from "../client/connection.ts";
import { Inbox } from "../client/inbox.ts";
import { plain } from "../ui/text.ts";
import {
  type Approval,
  type Charge,
  type Notice,
  type ParentMessage,
  PROTOCOL,
  type Reply,
  type Request,
  type Toolset,
} from "../wire.ts";
import { describeHost } from "./host.ts";
import { highestHandleMentioned, LEDGER_ENTRY, Ledger } from "./ledger.ts";
import { type Handover, leaveHandover, takeHandover } from "./reload.ts";

/** Longer than a cleanup may take, so only a frozen daemon reaches it. */
const STOP_PATIENCE_MS = 20_000;

export type Departure = Extract<Reply, { type: "departed" }>;

/** This session, or another one that is being visited. */
export type Reachable = Pick<ParentSession, "hasJournal" | "request">;

interface Attached {
  ctx: ExtensionContext;
  address: Address;
  client: Client;
  ledger: Ledger;
}

export class ParentSession {
  readonly #pi: ExtensionAPI;
  readonly #listeners: ((ctx: ExtensionContext) => void)[] = [];
  readonly #connectListeners: (() => void)[] = [];
  /** Put into tool results during this turn, and so not yet in the session file. */
  readonly handedOver = { collected: new Set<string>(), charged: new Set<string>() };
  /** The letters and reports that were put into a notice during this run. */
  readonly inNotices = new Set<string>();
  /** Whether the user has typed something that the model has yet to see. */
  hasInput: () => boolean = () => false;
  /** The toolset that the model has, and the names of its tools. */
  toolset: { name: Toolset; tools: string[] } = { name: "native", tools: [] };
  /** Since when this Pi has had the session open, not counting what it saw before a reload. */
  since = Date.now();
  #clientId: string = randomUUID();
  /** What the extension before a reload left, until this one has connected. */
  #inherited: Handover | undefined;
  #attached: Attached | undefined;
  #inbox = new Inbox();
  #lastWarning = "";

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
  }

  /** Older Pis announce one session twice. */
  start(ctx: ExtensionContext): void {
    if (this.#attached) return;
    const address = addressOf(ctx);
    const ledger = new Ledger(ctx.sessionManager);
    this.#inherited = takeHandover(address.journalDir);
    this.#clientId = this.#inherited?.clientId ?? this.#clientId;
    this.since = this.#inherited?.at ?? this.since;
    const client = new Client(address, {
      onGreeted: () => this.#releaseInherited(),
      greeting: (isReconnecting) => this.#greeting(ctx, ledger, isReconnecting),
      onInbox: (inbox) => this.#guarded(() => this.#receive(inbox)),
      onFailure: (error) => this.#warn(error.message),
    });
    this.#attached = { ctx, address, client, ledger };
    void this.ready();
  }

  /** False for a session that has never delegated, which must not cost a daemon. */
  get hasJournal(): boolean {
    const attached = this.#attached;
    return attached !== undefined && (attached.client.isConnected || existsSync(attached.address.journalDir));
  }

  get journalDir(): string | undefined {
    return this.#attached?.address.journalDir;
  }

  /** Whether the session file shows subagents, even if their journal is gone. */
  get hadChildren(): boolean {
    this.#attached?.ledger.refresh();
    return (this.#attached?.ledger.collected.size ?? 0) + (this.#attached?.ledger.charged.size ?? 0) > 0;
  }

  /** Resolves once the inbox is current, or cannot be had. */
  async ready(): Promise<void> {
    if (this.hasJournal) await this.#attached?.client.connect().catch((error: Error) => this.#warn(error.message));
  }

  async request(request: Request, signal?: AbortSignal, id?: string): Promise<Reply> {
    if (!this.#attached) throw new Error("Subagents are not available: this session has closed or not yet started.");
    const isCall = request.type === "call";
    // A letter that the journal takes for unread would end a wait.
    if (this.inNotices.size > 0 && (isCall || request.type === "drain")) this.record();
    const reply = this.#attached.client.request(request, signal, id);
    if (isCall && this.hasInput()) this.tell({ type: "yield" });
    return reply;
  }

  /** For news that the next connection would work out again anyway. */
  tell(request: Request): void {
    this.request(request).catch(() => {});
  }

  onInbox(listener: (ctx: ExtensionContext) => void): void {
    this.#listeners.push(listener);
  }

  /** Also after each new daemon. */
  onConnect(listener: () => void): void {
    this.#connectListeners.push(listener);
  }

  get unread(): Notice[] {
    const isCollected = ({ id }: Notice) =>
      this.handedOver.collected.has(id) || this.inNotices.has(id) || this.#attached?.ledger.collected.has(id);
    return this.#inbox.unread.filter((notice) => !isCollected(notice));
  }

  get letters(): ParentMessage[] {
    const isRead = ({ id }: ParentMessage) => this.inNotices.has(id) || this.#attached?.ledger.letters.has(id);
    return this.#inbox.letters.filter((letter) => !isRead(letter));
  }

  get isConnected(): boolean {
    return this.#attached?.client.isConnected ?? false;
  }

  get uncharged(): Charge[] {
    const isCharged = ({ id }: Charge) => this.handedOver.charged.has(id) || this.#attached?.ledger.charged.has(id);
    return this.#inbox.charges.filter((charge) => !isCharged(charge));
  }

  get approvals(): Approval[] {
    return this.#inbox.approvals;
  }

  get stillRunning(): string[] {
    return this.#inbox.stillRunning;
  }

  /** Whether the model has been handed something that the journal has yet to hear of. */
  get hasUnsettledTurn(): boolean {
    return this.handedOver.collected.size + this.handedOver.charged.size + this.inNotices.size > 0;
  }

  /** The turn's tool results are in the session now. */
  settleTurn(): void {
    const { collected, charged } = this.handedOver;
    if (!this.#attached || !this.hasUnsettledTurn) return;
    const { ledger } = this.#attached;
    ledger.refresh();
    const unseen = {
      collected: [...collected].filter((id) => !ledger.collected.has(id)),
      charged: [...charged].filter((id) => !ledger.charged.has(id)),
    };
    if (unseen.collected.length + unseen.charged.length > 0) this.#pi.appendEntry(LEDGER_ENTRY, unseen);
    this.record();
    collected.clear();
    charged.clear();
  }

  /** Notes in the session file that these reports have reached the model in some other way. */
  markRead(collected: string[]): void {
    this.#pi.appendEntry(LEDGER_ENTRY, { collected });
    this.#attached?.ledger.refresh();
    this.tell({ type: "record", seen: { collected, charged: [] } });
  }

  /** Tells the journal what the session file has come to show. */
  record(): void {
    if (!this.#attached) return;
    const { ledger } = this.#attached;
    ledger.refresh();
    const shown = (open: { id: string }[], handedOver: Set<string>, ids: Set<string>) =>
      [...new Set([...open.map(({ id }) => id), ...handedOver])].filter((id) => ids.has(id));
    const collected = shown(this.#inbox.unread, this.handedOver.collected, ledger.collected);
    const charged = shown(this.#inbox.charges, this.handedOver.charged, ledger.charged);
    const letters = shown(this.#inbox.letters, this.inNotices, ledger.letters);
    for (const id of [...letters, ...collected]) this.inNotices.delete(id);
    if (collected.length + charged.length + letters.length > 0)
      this.tell({ type: "record", seen: { collected, charged, letters } });
  }

  /** Stops this Pi's undetached children, and waits until they are gone. */
  async stopOwned(): Promise<Departure | undefined> {
    if (!this.isConnected) return undefined;
    const asked = this.request({ type: "stopOwned" });
    const reply = await abandonable(asked, AbortSignal.timeout(STOP_PATIENCE_MS), 0).catch(() => undefined);
    return reply?.type === "departed" ? reply : undefined;
  }

  /** Safe to repeat. */
  async close(): Promise<Departure | undefined> {
    const departure = await this.stopOwned();
    this.#attached?.client.close();
    this.#releaseInherited();
    this.#attached = undefined;
    this.#inbox = new Inbox();
    return departure;
  }

  /** Closes for a reload, which the children outlive. */
  handOver(): void {
    if (!this.#attached) return;
    const [{ address, client }, inherited] = [this.#attached, this.#inherited];
    const close = client.retire();
    const release = () => {
      close();
      inherited?.release();
    };
    leaveHandover({ journalDir: address.journalDir, clientId: this.#clientId, at: Date.now(), release });
    [this.#attached, this.#inherited, this.#inbox] = [undefined, undefined, new Inbox()];
  }

  #releaseInherited(): void {
    this.#inherited?.release();
    this.#inherited = undefined;
  }

  #greeting(ctx: ExtensionContext, ledger: Ledger, isReconnecting: boolean): Request[] {
    const session = ctx.sessionManager;
    // A daemon says nothing of an empty inbox.
    this.#inbox = new Inbox();
    ledger.refresh();
    for (const listener of this.#connectListeners) listener();
    const hello: Request = {
      type: "hello",
      protocol: PROTOCOL,
      client: this.#clientId,
      session: { id: session.getSessionId(), cwd: ctx.cwd, file: session.getSessionFile() ?? null },
      hasTerminal: ctx.mode === "tui",
      handleFloor: highestHandleMentioned(session),
      host: isReconnecting || this.#inherited ? describeHost(this.#pi, ctx) : undefined,
    };
    const shown = { collected: [...ledger.collected], charged: [...ledger.charged], letters: [...ledger.letters] };
    return [hello, { type: "reconcile", ledger: shown }];
  }

  #receive(inbox: Inbox): void {
    if (!this.#attached) return;
    this.#inbox = inbox;
    this.record();
    if (inbox.losses.length > 0 && this.#attached.ctx.hasUI) {
      this.#warn(`${inbox.losses.join("; ")} (in ${this.#attached.address.journalDir})`);
      this.tell({ type: "lossReported" });
    }
    for (const listener of this.#listeners) listener(this.#attached.ctx);
  }

  /** This runs from a socket, where a throw would take Pi down. */
  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#warn(error instanceof Error ? error.message : String(error));
    }
  }

  #warn(message: string): void {
    if (message === this.#lastWarning) return;
    this.#lastWarning = message;
    try {
      this.#attached?.ctx.ui.notify(plain(`Subagents: ${message}`), "warning");
    } catch {
      // The host dropped this session without saying so, and there is nobody to tell.
    }
  }
}

/** The id alone is no key, since users can choose it. */
function addressOf(ctx: ExtensionContext): Address {
  const id = ctx.sessionManager
    .getSessionId()
    .replace(/[^\w.-]/g, "_")
    .slice(0, 200);
  const created = Date.parse(ctx.sessionManager.getHeader()?.timestamp ?? "") || 0;
  const agentDir = resolve(getAgentDir());
  return { agentDir, journalDir: join(agentDir, "subagents", "journals", `${id}_${created}`) };
}
