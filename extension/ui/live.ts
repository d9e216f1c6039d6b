// Follows the daemon's roster for one session, and keeps the widget, the cards, the dialogs and the Hub drawn.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { TUI, TuiMouseEvent } from "@earendil-works/pi-tui";
import { runningElsewhere } from "../session/other-sessions.ts";
import type { ParentSession } from "../session/session.ts";
import type { SessionWork } from "../wire.ts";
import type { Joining } from "./card.ts";
import { TICK_MS } from "./child-table.ts";
import type { Tab } from "./hub/pane.ts";
import { drawProgress } from "./progress.ts";
import { isWorking, Roster } from "./roster.ts";
import { subscribe } from "./subscription.ts";
import { messageOf, plain } from "./text.ts";
import { noteworthy, Widget } from "./widget.ts";

const WIDGET = "subagents";

export class Live {
  readonly roster = new Roster();
  readonly #pi: ExtensionAPI;
  readonly #session: ParentSession;
  readonly #ctx: ExtensionContext;
  readonly #closing = new AbortController();
  /** Resolves once the first roster has come, or cannot. */
  #following: Promise<void> | undefined;
  #tui: TUI | undefined;
  #ticker: NodeJS.Timeout | undefined;
  #asking: { id: string; dismissal: AbortController } | undefined;
  #hasWidget = false;
  #hasHub = false;

  constructor(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#session = session;
    this.#ctx = ctx;
  }

  /** Starts no daemon for a session that has never delegated. */
  async follow(): Promise<void> {
    if (!this.#session.hasJournal) return;
    this.#following ??= new Promise((arrived) => {
      subscribe(this.#session, { type: "roster" }, this.#closing.signal, (update, isWhole) => {
        if (update.type === "roster") this.roster.update(update.rows, update.dialogs, isWhole);
        this.#refresh();
        arrived();
      })
        .catch((error: unknown) => {
          this.roster.problem = messageOf(error);
          this.roster.dialogs = [];
          this.#refresh();
        })
        // The host dropped this session without saying so.
        .catch(() => this.close())
        .finally(() => {
          this.#following = undefined;
          arrived();
        });
    });
    return this.#following;
  }

  close(): void {
    this.#closing.abort();
    this.#asking?.dismissal.abort();
    clearInterval(this.#ticker);
    try {
      this.#ctx.ui.setWidget(WIDGET, undefined);
    } catch {
      // The host has dropped this session, and the widget with it.
    }
  }

  progress(joining: Joining, width: number): string[] {
    return this.#closing.signal.aborted
      ? []
      : drawProgress(this.roster, joining, width, this.#ctx.ui.theme, this.#tui?.terminal.rows);
  }

  async openHub(handle?: string, tab?: Tab): Promise<void> {
    if (this.#hasHub) return;
    this.#hasHub = true;
    let others: SessionWork[] = [];
    try {
      const [{ Hub }, { actionsFor }, { overlay, FULL_SCREEN }] = await Promise.all([
        import("./hub/hub.ts"),
        import("./hub/actions.ts"),
        import("./overlay.ts"),
      ]);
      // A frozen daemon must not keep the Hub shut: it fills when the roster comes.
      void this.follow();
      const parts = {
        roster: this.roster,
        daemon: this.#session,
        actions: actionsFor(this.#pi, this.#session, this.#ctx),
      };
      await overlay(this.#ctx, FULL_SCREEN, this.#closing.signal, (stage) => {
        this.#tui = stage.tui;
        const nextSession = async () => {
          others = await runningElsewhere(this.#session, this.#ctx.cwd);
          if (others.length === 0) throw new Error("No other session has a subagent running.");
          stage.close();
        };
        return new Hub(stage, { ...parts, nextSession }, handle, tab);
      });
    } finally {
      this.#hasHub = false;
      this.#tui?.requestRender();
    }
    if (others.length > 0) await this.openOthers(others);
  }

  /** After the last of them comes this session again. */
  async openOthers(sessions: SessionWork[]): Promise<void> {
    const { browse } = await import("./hub/other-sessions.ts");
    this.#hasHub = true;
    const comesBack = await browse(this.#ctx, sessions, this.#closing.signal).finally(() => {
      this.#hasHub = false;
    });
    if (comesBack) await this.openHub();
  }

  #refresh(): void {
    if (this.#closing.signal.aborted) return;
    this.#placeWidget();
    this.#ask();
    const isMoving = !this.roster.problem && this.roster.members.some(({ row }) => isWorking(row));
    if (isMoving) this.#ticker ??= setInterval(() => this.#tui?.requestRender(), TICK_MS).unref();
    else this.#ticker = void clearInterval(this.#ticker);
    this.#tui?.requestRender();
  }

  #placeWidget(): void {
    const isWanted = noteworthy(this.roster).length > 0;
    if (isWanted === this.#hasWidget) return;
    this.#hasWidget = isWanted;
    if (!isWanted) return void this.#ctx.ui.setWidget(WIDGET, undefined);
    this.#ctx.ui.setWidget(WIDGET, (tui, theme) => {
      this.#tui = tui;
      const handleMouse = ({ type, button }: TuiMouseEvent) => {
        if (type !== "click" || button !== "left") return undefined;
        this.openHub().catch((error: unknown) => this.#warn(error));
        return { handled: true };
      };
      return Object.assign(new Widget(theme, this.roster, tui.terminal), {
        handleMouse,
        isCovered: () => this.#hasHub && !this.#asking,
      });
    });
  }

  /** One dialog at a time, oldest first. It stays the one in hand until the roster drops it. */
  #ask(): void {
    const [dialog] = this.roster.dialogs;
    if (dialog?.id === this.#asking?.id) return;
    this.#asking?.dismissal.abort();
    this.#asking = dialog && { id: dialog.id, dismissal: new AbortController() };
    if (!dialog || !this.#asking) return;
    const { signal } = this.#asking.dismissal;
    import("./dialog.ts")
      .then(({ ask }) => ask(this.#ctx, this.roster, dialog, signal))
      .then((answer) => signal.aborted || this.#session.tell({ type: "answer", dialog: dialog.id, answer }))
      .catch((error: unknown) => this.#warn(error));
  }

  #warn(error: unknown): void {
    if (!this.#closing.signal.aborted) this.#ctx.ui.notify(plain(`Subagents: ${messageOf(error)}`), "warning");
  }
}
