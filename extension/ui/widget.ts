// The board above the editor.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { Board, type Columns, columnsFor, tally, urgentFirst } from "./child-table.ts";
import { hasFailed, isUnfinished, isWorkflow, type Member, type Roster, totalCost } from "./roster.ts";
import { dollars, workLook } from "./rows.ts";
import { cut, oneLine, spread } from "./text.ts";

const MAX_LINES = 10;
/** Below this, a task and what it is doing crowd each other on one line. */
const NARROW = 98;

/** Work in hand, results that nobody has read, and failures until the next launch. Failures come first. */
export function noteworthy({ members }: Roster): Member[] {
  const lastLaunch = Math.max(0, ...members.filter(({ lead }) => !lead).map(({ row }) => row.startedAt));
  const holdingWork = new Set(members.flatMap(({ row }) => (row.hasKeptWork ? [row.parent] : [])));
  const chosen = members.filter(({ row, lead }) => {
    // One row stands for a whole workflow.
    if (isStep(lead)) return false;
    if (row.standing === "paused" || (isWorkflow(row) && holdingWork.has(row.handle))) return true;
    if (isUnfinished(row) || row.hasKeptWork) return true;
    if (lead) return hasFailed(row) && isUnfinished(lead.row);
    const isProblem = hasFailed(row) || workLook(row) !== undefined;
    return row.unread || (isProblem && row.listed && (row.finishedAt ?? 0) >= lastLaunch);
  });
  return urgentFirst(chosen);
}

function isStep(lead: Member | undefined): boolean {
  return lead !== undefined && (isWorkflow(lead.row) || isStep(lead.lead));
}

interface Layout {
  key: string;
  shown: Member[];
  columns: Columns;
  /** Each child has two lines. */
  isRoomy: boolean;
  summary: string;
  overflow: string[];
  head?: { key: string; line: string };
}

export class Widget implements Component {
  readonly #theme: Theme;
  readonly #roster: Roster;
  readonly #board: Board;
  readonly #terminal: { rows: number };
  #layout: Layout | undefined;
  #last: { width: number; lines: string[] } | undefined;
  /** While this holds, nobody can see it, and it stands still. */
  isCovered = () => false;

  constructor(theme: Theme, roster: Roster, terminal: { rows: number }) {
    this.#theme = theme;
    this.#roster = roster;
    this.#terminal = terminal;
    this.#board = new Board(theme, roster);
  }

  invalidate(): void {
    this.#layout = undefined;
    this.#last = undefined;
    this.#board.invalidate();
  }

  render(width: number): string[] {
    if (this.#last?.width !== width || !this.isCovered()) this.#last = { width, lines: this.#draw(width) };
    return this.#last.lines;
  }

  #draw(width: number): string[] {
    const [theme, { members, problem }, now] = [this.#theme, this.#roster, Date.now()];
    const layout = this.#layOut(width - 2);
    const { shown, columns, isRoomy, summary, overflow } = layout;
    const cost = dollars(totalCost(members));
    if (layout.head?.key !== `${cost} ${problem}`) {
      const state = problem ? theme.fg("error", oneLine(problem)) : summary + theme.fg("dim", cost && ` · ${cost}`);
      const name = theme.fg("accent", theme.bold("Subagents"));
      const line = cut(` ${spread(`${name}  ${state}`, theme.fg("dim", "alt+a open"), width - 2)}`, width);
      layout.head = { key: `${cost} ${problem}`, line };
    }
    const rows = shown.flatMap((member) => [
      ` ${this.#board.line(member, columns, now)}`,
      ...(isRoomy ? [` ${this.#board.secondLine(member, now, width - 2)}`] : []),
    ]);
    return [layout.head.line, ...(columns.task > 0 ? rows : rows.map((line) => cut(line, width))), ...overflow];
  }

  #layOut(width: number): Layout {
    const room = Math.min(MAX_LINES, Math.floor(this.#terminal.rows / 3)) - 1;
    const key = `${this.#roster.shape} ${width} ${room}`;
    if (this.#layout?.key === key) return this.#layout;
    const [noted, inCards] = [noteworthy(this.#roster), this.#roster.inOpenCalls];
    const all = noted.filter((member) => !inCards.has(member));
    // Whole batches are counted, so that the failures of one do not pass for all of it.
    const batches = new Set(noted.map(({ row }) => row.request));
    const counted = this.#roster.members.filter(({ row }) => batches.has(row.request) && row.work !== "continued");
    const shown = withLeads(all, room).length < all.length ? withLeads(all, room - 1) : withLeads(all, room);
    const hidden = all.filter((member) => !shown.includes(member));
    const more = `${this.#theme.fg("dim", `… ${hidden.length} more:`)} ${tally(hidden, this.#theme, { showsUnread: true })}`;
    const order = this.#roster.members.filter((member) => shown.includes(member));
    const place = (member: Member): number => (member.lead ? place(member.lead) : shown.indexOf(member));
    const isRoomy = width < NARROW && hidden.length === 0 && 2 * shown.length <= room;
    this.#layout = {
      key,
      isRoomy,
      shown: order.sort((a, b) => place(a) - place(b)),
      columns: columnsFor(shown, width, { withDoing: !isRoomy, withTime: !isRoomy }),
      summary: tally(counted, this.#theme, { showsUnread: true }),
      overflow: hidden.length > 0 && room > 1 ? [cut(` ${more}`, width + 2)] : [],
    };
    return this.#layout;
  }
}

/** The first of `ranked` that fit, none without the leads that it is drawn under. */
function withLeads(ranked: Member[], room: number): Member[] {
  const chosen = new Set<Member>();
  const lineage = (member?: Member): Member[] =>
    !member || chosen.has(member) ? [] : [...lineage(member.lead), member];
  for (const member of ranked) {
    const needed = lineage(member);
    if (chosen.size + needed.length <= room) for (const it of needed) chosen.add(it);
  }
  return [...chosen];
}
