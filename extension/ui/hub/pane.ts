// One tab of one child: what the daemon has sent of it, and the lines in view.

import type { ChildReport, FileDiff, Item, JournalLine, Subject, ViewUpdate } from "../../wire.ts";
import type { Stage } from "../overlay.ts";
import { counted } from "../rows.ts";
import { type Blocks, Scroller } from "../scroller.ts";
import { type Daemon, subscribe } from "../subscription.ts";
import { fit, messageOf, wrap } from "../text.ts";
import { drawDetails, drawJournalLine } from "./details.ts";
import { type DiffNote, diffEntries, drawDiffEntry } from "./diff.ts";
import { drawCall, drawMessage } from "./thread.ts";

export const TABS = ["Thread", "Details", "Tools", "Journal", "Diff"] as const;
export type Tab = (typeof TABS)[number];

const SUBJECTS = { Thread: "thread", Details: "details", Tools: "thread", Journal: "journal", Diff: "diff" } as const;
/** Pi's components are not made for less. */
const MIN_WIDTH = 20;

type Entry = Item | JournalLine | ChildReport | FileDiff | DiffNote;

export class Pane {
  readonly handle: string;
  readonly tab: Tab;
  readonly scroller: Scroller;
  readonly #stage: Stage;
  readonly #closing = new AbortController();
  /** By position in the conversation or journal. The daemon drops the start of a very long conversation. */
  #entries: (Entry | undefined)[] = [];
  #drawn = new WeakMap<object, string[]>();
  #drawnAs = "";
  #cwd = "";
  #dropped = 0;
  #hasArrived = false;
  #problem: string | undefined;

  constructor(stage: Stage, daemon: Daemon, handle: string, tab: Tab) {
    this.#stage = stage;
    this.handle = handle;
    this.tab = tab;
    this.scroller = new Scroller(tab !== "Details" && tab !== "Diff");
    const subject: Subject = { type: SUBJECTS[tab], handle };
    subscribe(daemon, subject, this.#closing.signal, (update, isWhole) => this.#take(update, isWhole)).catch(
      (error) => {
        this.#problem = messageOf(error);
        stage.tui.requestRender();
      },
    );
  }

  close(): void {
    this.#closing.abort();
  }

  invalidate(): void {
    this.#drawnAs = "";
  }

  /** At most `height` lines, of exactly `width`. */
  render(width: number, height: number, isExpanded: boolean): string[] {
    const { theme } = this.#stage;
    const remark = (color: "dim" | "error", text: string) =>
      ["", ...wrap(text, width - 2)].map((line) => fit(` ${theme.fg(color, line)}`, width));
    if (this.#problem) return remark("error", this.#problem).slice(0, height);
    if (this.#drawnAs !== `${width} ${isExpanded}`) this.#drawn = new WeakMap();
    this.#drawnAs = `${width} ${isExpanded}`;
    const blocks: Blocks = {
      count: this.#entries.length,
      at: (index) =>
        index === this.#dropped - 1
          ? remark("dim", `${counted(this.#dropped, "earlier message")} left out: see its session file.`)
          : this.#linesOf(this.#entries[index], width, isExpanded),
    };
    const lines = this.scroller.view(blocks, height);
    const isEmpty = lines.length === 0 && this.#hasArrived && this.tab === "Tools";
    return isEmpty ? remark("dim", "It has called no tool.").slice(0, height) : lines;
  }

  #take(update: ViewUpdate, isWhole: boolean): void {
    if (isWhole) [this.#entries, this.#dropped] = [[], 0];
    if (update.type === "details") this.#entries = [update.child];
    if (update.type === "diff") this.#entries = diffEntries(update.diff, update.caption);
    if (update.type === "journal") for (const line of update.lines) this.#entries.push(line);
    if (update.type === "thread") {
      for (const [index, item] of update.items) this.#entries[index] = item;
      this.#entries.fill(undefined, this.#dropped, update.dropped);
      [this.#cwd, this.#dropped] = [update.cwd, update.dropped];
    }
    this.#hasArrived = true;
    this.#stage.tui.requestRender();
  }

  #linesOf(entry: Entry | undefined, width: number, isExpanded: boolean): string[] {
    if (!entry) return [];
    let lines = this.#drawn.get(entry);
    if (!lines) {
      lines = this.#draw(entry, Math.max(width, MIN_WIDTH), isExpanded).map((line) => `${fit(line, width)}\x1b[0m`);
      this.#drawn.set(entry, lines);
    }
    return lines;
  }

  #draw(entry: Entry, width: number, isExpanded: boolean): string[] {
    const { theme } = this.#stage;
    if ("handle" in entry) return drawDetails(entry, width, theme);
    if ("path" in entry || "note" in entry) return drawDiffEntry(entry, width, theme);
    if ("seq" in entry) return drawJournalLine(entry, width, theme);
    if (this.tab === "Thread") return drawMessage(entry, width, this.#stage, { cwd: this.#cwd, isExpanded });
    return entry.type === "tool" ? drawCall(entry, width, theme) : [];
  }
}
