// Children as aligned rows: in the widget, in an open call's card and in the Hub.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import type { Row } from "../wire.ts";
import { hasFailed, isWorking, type Member, type Roster } from "./roster.ts";
import { dollars, duration, LOOKS, lookOf, reason, tokens, workLook } from "./rows.ts";
import { cut, fit, oneLine } from "./text.ts";
import { shorten } from "./titles.ts";

export const TICK_MS = 125;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const LONG_QUIET_MS = 60_000;
const MAX_INDENT = 4;

/** Widths. A column of 0 is left out. */
export interface Columns {
  handle: number;
  role: number;
  task: number;
  doing: number;
  model: number;
  tokens: number;
  cost: number;
  time: number;
}

/** The task comes first. The other columns are added, most useful first, while it keeps its room. */
export function columnsFor(
  members: Member[],
  width: number,
  { withTask = true, withDoing = true, withTime = true } = {},
): Columns {
  const widest = (text: (member: Member) => string, most: number) =>
    Math.min(most, Math.max(0, ...members.map((member) => visibleWidth(text(member)))));
  const handle = Math.max(0, ...members.map(({ row, depth }) => row.handle.length + 2 * Math.min(depth, MAX_INDENT)));
  let room = width - handle - 4;
  const take = (wanted: number, keeping: number) => {
    if (wanted === 0 || room - wanted - 2 < keeping) return 0;
    room -= wanted + 2;
    return wanted;
  };
  const time = take(withTime ? 7 : 0, 14);
  const role = withTask ? take(widest(roleOf, 12), 62) : 0;
  const cost = take(6, 84);
  const tokens = take(11, 92);
  const model = take(widest(modelOf, 28), 92);
  const share = withDoing && room >= 40 ? Math.max(Math.floor(room * 0.55), 24) : room;
  const longest = share < room ? widest(({ title }) => title.text.slice(0, 300) || " ", share) : Math.max(0, room);
  const task = withTask ? longest : 0;
  return { handle, role, task, doing: Math.max(0, room - (task > 0 ? task + 2 : 0)), model, tokens, cost, time };
}

function elapsed(row: Row, now: number): string {
  return row.standing === "queued" ? "" : duration((row.finishedAt ?? now) - row.startedAt);
}

const roleOf = ({ row }: Member) => oneLine(row.name ?? row.agent ?? "", 40);
const modelOf = ({ row }: Member) => oneLine(row.model.slice(row.model.lastIndexOf("/") + 1), 40);

interface Drawn {
  row: Row;
  columns: Columns;
  clock: string;
  /** The cells that stay as they are while the child works. */
  name: string;
  text: string;
}

/** A row is laid out again only when its text changes, so that a spinner's frame costs next to nothing. */
export class Board {
  readonly #theme: Theme;
  readonly #roster: Roster;
  #drawn = new WeakMap<Member, Drawn>();

  constructor(theme: Theme, roster: Roster) {
    this.#theme = theme;
    this.#roster = roster;
  }

  invalidate(): void {
    this.#drawn = new WeakMap();
  }

  /** As wide as `columns` were made for, if they have a task. They must be made again when the roster's shape changes. */
  line(member: Member, columns: Columns, now: number): string {
    const { row, depth } = member;
    const time = elapsed(row, now);
    const clock = time + this.#flag(row, now);
    let drawn = this.#drawn.get(member);
    if (drawn?.row !== row || drawn.columns !== columns || drawn.clock !== clock) {
      const name = drawn?.columns === columns ? drawn.name : this.#name(member, columns);
      drawn = { row, columns, clock, name, text: name + this.#state(member, columns, time, now) };
      this.#drawn.set(member, drawn);
    }
    const branch = depth > 0 ? this.#theme.fg("dim", `${"  ".repeat(Math.min(depth, MAX_INDENT) - 1)}└ `) : "";
    return `${branch}${this.mark(row, now)} ${drawn.text}`;
  }

  /** What a row drawn without `doing` and `time` leaves out, in exactly `width`. */
  secondLine({ row, depth }: Member, now: number, width: number): string {
    const role = cut(oneLine(row.name ?? row.agent ?? ""), 14);
    const lead = "  ".repeat(Math.min(depth, MAX_INDENT) + 1) + this.#theme.fg("dim", role && `${role} · `);
    const time = this.#theme.fg("dim", ` ${elapsed(row, now)}`);
    return fit(lead + this.doing(row, now, width - visibleWidth(lead + time)) + time, width);
  }

  mark(row: Row, now: number): string {
    const { mark, color } = lookOf(row);
    if (!isWorking(row) || this.#roster.problem) return this.#theme.fg(color, mark);
    if (this.#flag(row, now)) return this.#theme.fg("warning", mark);
    return this.#theme.fg(color, SPINNER.charAt(Math.floor(now / TICK_MS) % SPINNER.length));
  }

  /** What it is doing, or how it ended, in exactly `width`. */
  doing(row: Row, now: number, width: number): string {
    const work = workLook(row) ?? (lookOf(row) === LOOKS[row.standing] ? undefined : lookOf(row));
    const flag = this.#flag(row, now) || work?.word;
    const color = hasFailed(row) ? LOOKS[row.standing].color : row.standing === "running" ? "muted" : "dim";
    const hasReason = hasFailed(row) || row.doing.startsWith("waiting to retry");
    const doing = (hasReason ? reason(row.doing) : oneLine(row.doing)) || LOOKS[row.standing].word;
    if (!flag) return this.#theme.fg(color, fit(doing, width));
    return fit(this.#theme.fg(work?.color ?? "warning", flag) + this.#theme.fg(color, ` · ${doing}`), width);
  }

  #flag(row: Row, now: number): string {
    if (row.standing !== "running") return "";
    if (this.#roster.dialogs.some(({ handle }) => handle === row.handle)) return "asks you";
    const quiet = now - (row.lastSeenAt ?? now);
    return quiet >= LONG_QUIET_MS ? `quiet ${duration(quiet).split(" ")[0]}` : "";
  }

  #name(member: Member, columns: Columns): string {
    const { row, title, depth } = member;
    const handle = row.handle.padEnd(columns.handle - 2 * Math.min(depth, MAX_INDENT));
    const isQueued = row.standing === "queued";
    const task = this.#cell(isQueued ? "muted" : "text", shorten(title, columns.task), columns.task);
    const name =
      this.#theme.fg(isQueued ? "muted" : "accent", handle) + this.#cell("muted", roleOf(member), columns.role);
    // Pi measures a line of ASCII and box drawing several times faster, and a queue can fill the screen.
    return name + (isQueued ? task.replaceAll("…", "┄") : task);
  }

  #state(member: Member, columns: Columns, time: string, now: number): string {
    const { row } = member;
    const column = (text: string, width: number) => (width > 0 ? `  ${fit(text.padStart(width), width)}` : "");
    const spent = column(tokens(row.tokens), columns.tokens) + column(dollars(row.cost), columns.cost);
    const model = columns.model > 0 ? `  ${fit(modelOf(member), columns.model)}` : "";
    return (
      (columns.doing > 0 ? `  ${this.doing(row, now, columns.doing)}` : "") +
      (model + spent && this.#theme.fg("dim", model + spent)) +
      this.#cell(this.#flag(row, now) ? "warning" : "dim", time.padStart(columns.time), columns.time)
    );
  }

  #cell(color: ThemeColor, text: string, width: number): string {
    if (width === 0) return "";
    return `  ${text.trim() ? this.#theme.fg(color, fit(text, width)) : " ".repeat(width)}`;
  }
}

/** Problems come first, then work in hand, then results, and the queue last. */
export function urgentFirst(members: Member[]): Member[] {
  const isProblem = (row: Row) => hasFailed(row) || workLook(row)?.color === "error";
  const rank = ({ row }: Member) => (isProblem(row) ? 0 : isWorking(row) ? 1 : row.standing === "queued" ? 3 : 2);
  return members.toSorted((a, b) => rank(a) - rank(b));
}

const TALLY_ORDER = [
  "running",
  "paused",
  "failed",
  "timed out",
  "incomplete",
  "failed the check",
  "in conflict",
  "not applied",
].concat(["changes lost", "to review", "queued", "unread", "done", "continued", "discarded", "stopped"]);

/** Such as `3 running · 1 failed`. Each child counts exactly once, so the numbers add up. */
export function tally(members: Member[], theme: Theme, { showsUnread = false } = {}): string {
  const kindOf = ({ row }: Member): [word: string, color: ThemeColor] => {
    const look = lookOf(row);
    if (isWorking(row)) return ["running", "text"];
    if (row.standing === "cancelled")
      return [row.hasKeptWork ? "not applied" : "stopped", row.hasKeptWork ? "error" : "muted"];
    if (look === LOOKS.completed) return [showsUnread && row.unread ? "unread" : "done", "success"];
    return [look.word.replace("its check", "the check"), row.standing === "queued" ? "muted" : look.color];
  };
  const kinds = Map.groupBy(members.map(kindOf), ([word]) => word);
  const counts = TALLY_ORDER.flatMap((word) => {
    const alike = kinds.get(word);
    return alike?.[0] ? [theme.fg(alike[0][1], `${alike.length} ${word}`)] : [];
  });
  return counts.join(theme.fg("dim", " · "));
}
