// Tells the model, or else the user, that children have ended or written. The daemon says of each notice whether it is
// due, whether it wakes the parent and whether it carries the report. This file picks the moment in Pi's run.

import type {
  AgentBeforeSettleEvent,
  BoundaryResult,
  ExtensionAPI,
  ExtensionContext,
  TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import { abandonable } from "../client/client.ts";
import { plain } from "../ui/text.ts";
import type { Announcement, Details, Notice, ParentMessage, Toolset } from "../wire.ts";
import { watchCompactions } from "./compaction.ts";
import { collectedBy, NOTICE, type NoticeDetails, TOOL_NAME } from "./ledger.ts";
import type { ParentSession } from "./session.ts";
import { onTurnEndIf } from "./turn-end.ts";

/** Children that end within this of each other share one wake or notification. */
const TOGETHER_MS = 200;
/** How long a first prompt waits for the journal. Later news comes at the next boundary. */
const RETURN_PATIENCE_MS = 3000;
const READERS: Record<Toolset, string> = {
  native: "the subagent tool's wait command",
  roles: "subagent_status",
  delegate: "delegate_coordinate's wait action",
  codex: "get_agent_report",
};

export function registerDelivery(pi: ExtensionAPI, session: ParentSession): void {
  const delivery = new Delivery(pi, session);
  session.onInbox((ctx) => delivery.checkIdleSoon(ctx));
  pi.on("before_agent_start", () => delivery.onReturn());
  pi.on("tool_result", (event) => {
    const text = event.parentToolCallId || event.toolName === TOOL_NAME ? undefined : delivery.advertise();
    if (!text) return undefined;
    // Pi drops structured content unless it is replaced along with the content.
    return { content: [...event.content, { type: "text", text }], structuredContent: event.structuredContent };
  });
  onTurnEndIf(
    pi,
    () => session.hasUnsettledTurn || session.unread.length + session.letters.length > 0,
    (event, ctx) => {
      // This comes first, so that what the turn has collected is not announced.
      session.settleTurn();
      return delivery.atBoundary(event, ctx);
    },
  );
  pi.on("agent_before_settle", (event, ctx) => delivery.beforeSettling(event, ctx));
  const wasCompaction = watchCompactions(pi);
  pi.on("agent_settled", (event, ctx) => delivery.onSettled(event.aborted && !wasCompaction(), ctx));
  pi.on("session_shutdown", () => delivery.stop());
}

/** What has been tried during one run of the parent. The next run starts afresh. */
class Run {
  readonly announced = new Set<string>();
  readonly advertised = new Set<string>();
  /** After an error or an abort, asking for another turn could undo the user's wish to stop. */
  isSuppressed = false;
}

class Delivery {
  readonly #pi: ExtensionAPI;
  readonly #session: ParentSession;
  /** Announced by us, which the inbox shows only a moment later. */
  readonly #told = new Set<string>();
  #run = new Run();
  #wasAborted = false;
  #hasMentionedRunning = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(pi: ExtensionAPI, session: ParentSession) {
    this.#pi = pi;
    this.#session = session;
  }

  async onReturn() {
    await abandonable(this.#session.ready(), AbortSignal.timeout(RETURN_PATIENCE_MS), 0).catch(() => {});
    const returned = this.#due().filter(({ tell }) => tell === "onReturn");
    const running = this.#hasMentionedRunning ? [] : this.#session.stillRunning;
    this.#hasMentionedRunning = true;
    const halted = this.#due().filter(({ tell }) => tell === "withPrompt");
    // A report that came while the parent was idle may be what this prompt is about.
    const waiting = this.#due().filter(({ tell, carriesReport }) => carriesReport && tell === "atBoundary");
    const lines = returned.length > 0 ? [this.#announce(returned, "return")] : [];
    if (running.length > 0) lines.push(`Detached subagents still running: ${running.join(", ")}.`);
    for (const group of [halted, waiting]) if (group.length > 0) lines.push(this.#announce(group, "boundary"));
    if (lines.length + this.#session.letters.length === 0) return undefined;
    return { message: await this.#message(lines, [...returned, ...halted, ...waiting]) };
  }

  advertise(): string | undefined {
    // A report that is carried follows when this turn ends.
    const unread = this.#session.unread.filter(
      ({ id, carriesReport }) => !carriesReport && !this.#run.advertised.has(id),
    );
    for (const { id } of unread) this.#run.advertised.add(id);
    return unread.length > 0 ? `${this.#announce(unread, "toolResult")} ${this.#pointer()}` : undefined;
  }

  async atBoundary(
    event: TurnEndEvent | AgentBeforeSettleEvent,
    ctx: ExtensionContext,
  ): Promise<BoundaryResult | undefined> {
    // A tool turn that an abort cut short can still call itself completed.
    const isCut = event.outcome !== "completed" || ctx.signal?.aborted;
    if (isCut) this.#run.isSuppressed = true;
    // Another request is certain, and until the model has read a letter, each wait of its would end at once.
    const goesOn = !isCut && event.type === "turn_end" && event.toolResults.length > 0;
    const carried = this.#due().filter(({ carriesReport }) => carriesReport);
    if (goesOn && this.#run.isSuppressed && this.#session.letters.length + carried.length > 0) {
      return { entries: [...event.entries, { type: "custom_message", ...(await this.#news("boundary", carried)) }] };
    }
    if (this.#run.isSuppressed || this.#due().length + this.#session.letters.length === 0) return undefined;
    const notice = { type: "custom_message", ...(await this.#news("boundary")) } as const;
    return { entries: [...event.entries, notice], continue: true };
  }

  /** A one-shot Pi exits on settling, so this is its last chance to hear from its children. */
  async beforeSettling(event: AgentBeforeSettleEvent, ctx: ExtensionContext): Promise<BoundaryResult | undefined> {
    if (isOneShot(ctx) && event.outcome === "completed" && this.#session.hasJournal) {
      await this.#session.request({ type: "drain" });
      this.#run.isSuppressed = false;
    }
    return this.atBoundary(event, ctx);
  }

  onSettled(aborted: boolean, ctx: ExtensionContext): void {
    this.#wasAborted = aborted;
    // Whatever the session does not show by now never got there.
    if (this.#session.inNotices.size > 0) this.#session.record();
    this.#session.inNotices.clear();
    this.#run = new Run();
    this.checkIdleSoon(ctx);
  }

  checkIdleSoon(ctx: ExtensionContext): void {
    this.stop();
    if (isOneShot(ctx) || this.#untold().length + this.#untoldLetters().length === 0) return;
    this.#timer = setTimeout(() => {
      try {
        // No event marks the end of every kind of busyness, compaction for one.
        if (ctx.isIdle()) this.#whenIdle(ctx);
        else this.checkIdleSoon(ctx);
      } catch {
        // The host dropped this session without saying so. The notices wait in the journal.
      }
    }, TOGETHER_MS).unref();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #whenIdle(ctx: ExtensionContext): void {
    const [untold, letters] = [this.#untold(), this.#untoldLetters()];
    for (const { id } of letters) this.#told.add(id);
    if (
      !this.#wasAborted &&
      (untold.some(({ whenIdle }) => whenIdle === "wake") || letters.some(({ wakes }) => wakes))
    ) {
      this.#news("wake")
        .then((message) => this.#pi.sendMessage(message, { triggerTurn: true }))
        // The session has closed meanwhile. The notices wait in the journal.
        .catch(() => {});
    } else if (untold.length + letters.length > 0) {
      const lines = untold.map(
        ({ handle, line, title }) =>
          `${handle.startsWith("wf-") ? "Workflow" : "Subagent"} ${line}${title && `: ${title}`}`,
      );
      lines.push(...letters.map(({ text }) => text));
      ctx.ui.notify(
        plain(lines.join("\n")),
        untold.every(({ outcome }) => outcome === "completed") ? "info" : "warning",
      );
      this.#record(untold, "notification");
    }
  }

  #untold(): Notice[] {
    return this.#session.unread.filter(({ id, whenIdle }) => whenIdle !== "nothing" && !this.#told.has(id));
  }

  #untoldLetters(): ParentMessage[] {
    return this.#session.letters.filter(({ id }) => !this.#told.has(id));
  }

  #news(how: Announcement, due = this.#due()) {
    return this.#message(due.length > 0 ? [this.#announce(due, how)] : [], due);
  }

  /** Every letter that is waiting goes with it, and its id lands in the same entry. */
  async #message(lines: string[], ended: Notice[]) {
    const { letters } = this.#session;
    for (const { id } of letters) this.#session.inNotices.add(id);
    const reports = await this.#fetch(ended.filter(({ carriesReport }) => carriesReport));
    const pointer = ended.some(({ carriesReport }) => !(carriesReport && reports)) ? ` ${this.#pointer()}` : "";
    const news = lines.join("\n") + pointer + (reports ? `\n\n${reports.text}` : "");
    const content = [news, ...letters.map(({ text }) => text)].filter(Boolean).join("\n");
    const details: NoticeDetails = { ...reports?.details, letters: letters.map(({ id }) => id) };
    return { customType: NOTICE, content, display: true, details };
  }

  async #fetch(ended: Notice[]): Promise<{ text: string; details: Details } | undefined> {
    if (ended.length === 0) return undefined;
    const args = { command: "wait", ids: ended.map(({ id }) => id), all: true };
    const asked = this.#session.request({ type: "call", args, host: null });
    const reply = await abandonable(asked, AbortSignal.timeout(RETURN_PATIENCE_MS), 0).catch(() => undefined);
    if (reply?.type !== "result") return undefined;
    const carried = collectedBy(reply.details);
    for (const id of carried) this.#session.inNotices.add(id);
    // Those that did not fit go with the next notice.
    if (carried.length > 0) for (const id of args.ids) if (!carried.includes(id)) this.#run.announced.delete(id);
    return reply;
  }

  #pointer(): string {
    return `Use ${READERS[this.#session.toolset.name]} to read the reports.`;
  }

  #due(): Notice[] {
    return this.#session.unread.filter(({ id, tell }) => tell !== "never" && !this.#run.announced.has(id));
  }

  /** Records the announcement to the model, and returns its text. */
  #announce(notices: Notice[], how: Announcement): string {
    if (how !== "toolResult") for (const { id } of notices) this.#run.announced.add(id);
    const returned = notices.filter(({ tell }) => tell === "onReturn" && how !== "toolResult");
    this.#record(returned, "return");
    this.#record(
      notices.filter((notice) => !returned.includes(notice)),
      how,
    );
    const wereHalted = notices.every(({ tell }) => tell === "withPrompt");
    const finished = notices.every(({ handle }) => handle.startsWith("wf-")) ? "Workflows" : "Subagents finished";
    const ended = wereHalted ? "The user's Escape or navigation stopped these subagents" : finished;
    const lead = returned.length === notices.length ? "Unread from before this session was reopened" : ended;
    return `${lead}: ${notices.map(({ line }) => line).join(", ")}.${wereHalted ? " Restart them only if asked." : ""}`;
  }

  #record(notices: Notice[], how: Announcement): void {
    const ids = notices.map(({ id }) => id);
    for (const id of ids) this.#told.add(id);
    if (ids.length > 0) this.#session.tell({ type: "announce", ids, how });
  }
}

export function isOneShot(ctx: ExtensionContext): boolean {
  return ctx.mode === "print" || ctx.mode === "json";
}
