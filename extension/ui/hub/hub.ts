// The Hub: the roster beside the selected child, or above it in a narrow terminal.

import { Input, matchesKey, type TuiMouseEvent, type TuiMouseEventResult, visibleWidth } from "@earendil-works/pi-tui";
import { tally } from "../child-table.ts";
import { arrows, type Hint, hints, keyName, type Screen, type Stage, selectionStep } from "../overlay.ts";
import { type Member, type Roster, totalCost } from "../roster.ts";
import { dollars, lookOf, tokens } from "../rows.ts";
import type { Daemon } from "../subscription.ts";
import { fit, joined, messageOf, oneLine, spread, wrap } from "../text.ts";
import { shorten } from "../titles.ts";
import type { Action } from "./actions.ts";
import { Composer } from "./composer.ts";
import { List } from "./list.ts";
import { Pane, TABS, type Tab } from "./pane.ts";

const MIN_WIDTH = 24;
const MIN_HEIGHT = 10;
const SPLIT_WIDTH = 100;
/** The title and the rule under it. */
const TOP = 2;

export interface Parts {
  roster: Roster;
  daemon: Daemon;
  actions: Action[];
  /** Says whose subagents these are, if they are another session's. */
  title?: string;
  /** Leaves for the next session that has work running. It throws if there is none. */
  nextSession?(): Promise<void>;
}

const KEYS: Record<string, string> = { resolve: "pressing r", apply: "pressing a", diff: "the Diff tab" };

/** The daemon's hints name slash commands, for some of which the Hub has keys. */
function withKeys(text: string): string {
  return text.replace(/\/subagents (resolve|apply|diff) sa-\d+\b(?! markers)/g, (_, verb: string) => KEYS[verb] ?? "");
}

export class Hub implements Screen {
  readonly #stage: Stage;
  readonly #parts: Parts;
  readonly #list: List;
  #tab: Tab;
  #pane: Pane | undefined;
  #composer: Composer | undefined;
  #search: Input | undefined;
  #remark: { text: string; color: "muted" | "error" } | undefined;
  #summary: { shape: number; text: string } | undefined;
  #isExpanded = false;
  #isLegible = false;
  /** Where the last frame put things, for the mouse. */
  #places = { listWidth: 0, listHeight: 0, tabsColumn: 0, tabsLine: 0 };

  constructor(stage: Stage, parts: Parts, handle?: string, tab: Tab = "Thread") {
    this.#tab = tab;
    this.#stage = stage;
    this.#parts = parts;
    this.#list = new List(stage.theme, parts.roster, handle);
  }

  dispose(): void {
    this.#pane?.close();
  }

  invalidate(): void {
    this.#list.board.invalidate();
    this.#pane?.invalidate();
    this.#summary = undefined;
  }

  handleInput(data: string): void {
    const isCancel = this.#stage.keys.matches(data, "tui.select.cancel");
    const sideways = matchesKey(data, "shift+alt+right") ? 1 : matchesKey(data, "shift+alt+left") ? -1 : 0;
    const step = sideways || selectionStep(this.#stage, data);
    const isTyping = (this.#composer ?? this.#search) !== undefined && data.length === 1 && data >= " ";
    this.#remark = undefined;
    // Nothing is done to a child whose name cannot be seen.
    if (!this.#isLegible) {
      if (isCancel) this.#stage.close();
    } else if (this.#composer?.action.showsDiff) this.#confirm(this.#composer, data, step);
    else if (step !== 0 && !isTyping) this.#list.move(step);
    else if (this.#pane?.scroller.handlePaging(data, this.#stage)) return;
    else if (this.#composer) this.#compose(this.#composer, data);
    else if (this.#search) this.#filter(this.#search, data);
    else if (isCancel && this.#list.filter) this.#list.filter = "";
    else if (isCancel || matchesKey(data, "q") || matchesKey(data, "alt+a")) this.#stage.close();
    else this.#command(data);
  }

  handleMouse({ type, button, x, y, wheelDelta = 0 }: TuiMouseEvent): TuiMouseEventResult | undefined {
    const { listWidth, listHeight, tabsColumn, tabsLine } = this.#places;
    const isOnList = x < listWidth && y >= TOP && y < TOP + listHeight;
    const tab = TABS.find((_, at) => x - tabsColumn < TABS.slice(0, at + 1).join("  ").length + 2);
    if (this.#composer?.action.showsDiff && (type !== "wheel" || isOnList)) return { handled: true };
    if (type === "wheel" && isOnList) this.#list.move(Math.sign(wheelDelta));
    else if (type === "wheel") this.#pane?.scroller.scroll(wheelDelta);
    else if (type !== "click" || button !== "left") return undefined;
    else if (isOnList) this.#list.selectLine(y - TOP);
    else if (y === tabsLine && tab) this.#tab = tab;
    return { handled: true, render: true };
  }

  #command(data: string): void {
    const turn = (by: number) => TABS.at((TABS.indexOf(this.#tab) + by) % TABS.length) ?? "Thread";
    const { selected } = this.#list;
    const bound = this.#parts.actions.filter(({ key }) => matchesKey(data, key));
    const action = bound.find((it) => selected && it.isFor(selected.row)) ?? bound.at(-1);
    if (matchesKey(data, "tab") || matchesKey(data, "right")) this.#tab = turn(1);
    else if (matchesKey(data, "shift+tab") || matchesKey(data, "left")) this.#tab = turn(-1);
    else if (this.#stage.keys.matches(data, "app.tools.expand")) this.#isExpanded = !this.#isExpanded;
    else if (matchesKey(data, "o")) this.#parts.nextSession?.().catch((error) => this.#say("muted", messageOf(error)));
    else if (matchesKey(data, "/")) {
      this.#search = Object.assign(new Input({ prompt: "/ " }), { focused: true });
      this.#list.filter = "";
    } else if (!action || !selected) this.#pane?.scroller.handleInput(data, this.#stage);
    else if (action.isFor(selected.row)) {
      this.#composer = new Composer(this.#stage, action, selected);
      if (action.showsDiff) this.#tab = "Diff";
    } else this.#say("muted", `Nothing to ${action.name} for ${selected.row.handle} (${lookOf(selected.row).word}).`);
  }

  #filter(search: Input, data: string): void {
    const isCancel = this.#stage.keys.matches(data, "tui.select.cancel");
    if (isCancel || this.#stage.keys.matches(data, "tui.select.confirm")) this.#search = undefined;
    else search.handleInput(data);
    this.#list.filter = isCancel ? "" : search.getValue();
  }

  /** The diff that is being decided on stays in view, so here the arrows scroll it and select nothing else. */
  #confirm(composer: Composer, data: string, step: number): void {
    this.#pane?.scroller.scroll(step);
    this.#pane?.scroller.handleInput(data, this.#stage);
    this.#compose(composer, data);
  }

  #compose(composer: Composer, data: string): void {
    const wish = composer.handleInput(data);
    if (wish) this.#composer = undefined;
    if (wish !== "submit") return;
    const { action, row, text } = composer;
    this.#say("muted", `${row.handle}: ${action.name}…`);
    action.run(row, text).then(
      ({ remark, select }) => {
        if (select) {
          this.#list.filter = "";
          this.#list.select(select);
        }
        this.#say("muted", withKeys(remark));
      },
      (error: unknown) => {
        // What was written is not lost.
        if (text && !this.#search) this.#composer ??= composer;
        this.#say("error", withKeys(messageOf(error)).replace("\nhint:", ";"));
      },
    );
  }

  #say(color: "muted" | "error", text: string): void {
    this.#remark = { color, text: oneLine(text, 500) };
    this.#stage.tui.requestRender();
  }

  render(width: number): string[] {
    const { theme, tui } = this.#stage;
    const height = tui.terminal.rows;
    this.#isLegible = width >= MIN_WIDTH && height >= MIN_HEIGHT;
    if (!this.#isLegible) return [fit(theme.fg("warning", "Too small for the Hub"), width)];
    const { selected } = this.#list;
    const footer = this.#footer(selected, width - 2).map((line) => fit(` ${line}`, width));
    const room = height - TOP - 1 - footer.length;
    const listWidth = selected && width >= SPLIT_WIDTH ? Math.min(Math.max(Math.round(width * 0.32), 38), 60) : width;
    const rule = (joint: string) =>
      theme.fg(
        "borderMuted",
        listWidth < width ? "─".repeat(listWidth) + joint.padEnd(width - listWidth, "─") : "─".repeat(width),
      );
    const body = !selected
      ? this.#empty(width)
      : listWidth < width
        ? this.#beside(selected, listWidth, width, room)
        : this.#above(selected, width, room);
    const padding = Array<string>(Math.max(0, room - body.length)).fill(" ".repeat(width));
    return [this.#title(width), rule("┬"), ...body, ...padding, rule("┴"), ...footer];
  }

  #beside(selected: Member, listWidth: number, width: number, height: number): string[] {
    const [{ theme }, now, paneWidth] = [this.#stage, Date.now(), width - listWidth - 1];
    this.#places = { listWidth, listHeight: height, tabsColumn: listWidth + 2, tabsLine: TOP + 2 };
    const left = this.#list.render(listWidth, height, true, now);
    const name = `${theme.bold(theme.fg("accent", selected.row.handle))} ${theme.bold(theme.fg("text", shorten(selected.title, paneWidth - selected.row.handle.length - 5)))}`;
    const head = fit(` ${this.#list.board.mark(selected.row, now)} ${name}`, paneWidth - 1);
    const right = [`${head} `, this.#facts(selected, paneWidth), ...this.#tabs(selected, paneWidth, height - 2)];
    const [blankLeft, blankRight] = [" ".repeat(listWidth), " ".repeat(paneWidth)];
    const bar = (line: number) => theme.fg("borderMuted", line === 2 ? "├" : "│");
    return Array.from({ length: height }, (_, at) => `${left[at] ?? blankLeft}${bar(at)}${right[at] ?? blankRight}`);
  }

  #above(selected: Member, width: number, height: number): string[] {
    const list = this.#list.render(width, Math.min(Math.max(Math.floor(height / 4), 1), 8), false, Date.now());
    const rule = this.#stage.theme.fg("borderMuted", "─".repeat(width));
    const head = height >= 16 ? [...list, rule, this.#facts(selected, width)] : list;
    this.#places = { listWidth: width, listHeight: list.length, tabsColumn: 1, tabsLine: TOP + head.length };
    return [...head, ...this.#tabs(selected, width, height - head.length)];
  }

  #empty(width: number): string[] {
    const { filter } = this.#list;
    const text = filter
      ? `No subagent matches “${oneLine(filter)}”.`
      : "No subagents yet. Ask the model to delegate a task.";
    return [fit("", width), fit(` ${this.#stage.theme.fg("muted", text)}`, width)];
  }

  #title(width: number): string {
    const [{ theme }, { members, shape, problem }] = [this.#stage, this.#parts.roster];
    if (this.#summary?.shape !== shape) this.#summary = { shape, text: tally(members, theme) };
    const cost = dollars(totalCost(members));
    const state = problem
      ? theme.fg("error", oneLine(problem))
      : this.#summary.text + theme.fg("dim", cost && ` · ${cost}`);
    const { filter } = this.#list;
    const found =
      filter && theme.fg("warning", `/${oneLine(filter, 30)}: ${this.#list.members.length} of ${members.length}`);
    return ` ${spread(`${theme.bold(theme.fg("accent", oneLine(this.#parts.title ?? "Subagents", 60)))}  ${state}`, found, width - 2)} `;
  }

  #facts({ row }: Member, width: number): string {
    const { theme } = this.#stage;
    const { word, color } = lookOf(row);
    const model = row.thinking && row.thinking !== "off" ? `${row.model}:${row.thinking}` : row.model;
    const facts = joined([
      row.agent,
      row.resumedFrom && `continues ${row.resumedFrom}`,
      model,
      tokens(row.tokens),
      dollars(row.cost),
    ]);
    return `${fit(` ${theme.fg(color, word)}${theme.fg("muted", ` · ${oneLine(facts)}`)}`, width - 1)} `;
  }

  #tabs({ row }: Member, width: number, height: number): string[] {
    const { theme } = this.#stage;
    const pane = this.#paneFor(row.handle);
    const lines = pane.render(width, height - 1, this.#isExpanded);
    const names = TABS.map((tab) =>
      tab === this.#tab
        ? theme.bg("selectedBg", theme.bold(theme.fg("text", ` ${tab} `)))
        : theme.fg("dim", ` ${tab} `),
    );
    const { hasMoreAbove, hasMoreBelow } = pane.scroller;
    const [color, hint] = hasMoreBelow
      ? (["warning", " ↓ more · end "] as const)
      : (["dim", " ↑ more · pgup "] as const);
    const more = (hasMoreAbove || hasMoreBelow) && width >= 60 ? hint : "";
    const bar = width < 42 ? (names[TABS.indexOf(this.#tab)] ?? "") : names.join("");
    const rule = theme.fg("borderMuted", "─".repeat(width - visibleWidth(bar) - more.length - 2));
    const end = theme.fg("borderMuted", "─");
    return [end + bar + rule + theme.fg(color, more) + end, ...lines];
  }

  #paneFor(handle: string): Pane {
    if (this.#pane?.handle !== handle || this.#pane.tab !== this.#tab) {
      this.#pane?.close();
      this.#pane = new Pane(this.#stage, this.#parts.daemon, handle, this.#tab);
    }
    return this.#pane;
  }

  #footer(selected: Member | undefined, width: number): readonly string[] {
    const stage = this.#stage;
    const { text = "", color = "muted" } = this.#remark ?? {};
    const remark = (text ? wrap(text, width).slice(0, this.#stage.tui.terminal.rows < 16 ? 2 : 3) : []).map((line) =>
      stage.theme.fg(color, line),
    );
    const field = this.#composer ?? this.#search;
    if (field) return [...remark, ...field.render(width)];
    const leave: Hint = [keyName(stage, "cancel"), this.#list.filter ? "clear filter" : "close"];
    const others: Hint | undefined = this.#parts.nextSession && ["o", "other sessions"];
    if (!selected) return [...remark, hints([others, leave], width, stage.theme)];
    const offered = this.#parts.actions.filter((action) => action.isFor(selected.row));
    const [expand] = stage.keys.getKeys("app.tools.expand");
    const all: (Hint | undefined)[] = [
      [arrows(stage), "select"],
      ["tab", "view"],
      ...offered.map(({ key, name, hint }): Hint => [key, hint ?? name]),
      ["/", "filter"],
      ["j/k", "scroll"],
      expand && this.#tab === "Thread" ? [expand, this.#isExpanded ? "collapse" : "expand"] : undefined,
      others,
      leave,
    ];
    return [...remark, hints(all, width, stage.theme)];
  }
}
