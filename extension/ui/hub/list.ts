// The Hub's roster: the selection, the filter, and the rows around the selection.

import type { Theme } from "@earendil-works/pi-coding-agent";
import { Board, type Columns, columnsFor } from "../child-table.ts";
import { windowStart } from "../overlay.ts";
import { isWorking, type Member, type Roster } from "../roster.ts";
import { lookOf } from "../rows.ts";
import { cut, fit } from "../text.ts";

export class List {
  filter = "";
  readonly board: Board;
  readonly #theme: Theme;
  readonly #roster: Roster;
  /** A handle rather than a position, so that rows which come and go never move it. */
  #wanted: string | undefined;
  #matching: { key: string; members: Member[] } | undefined;
  #layout: { members: Member[]; width: number; isRoomy: boolean; columns: Columns } | undefined;
  #onScreen: (Member | undefined)[] = [];

  constructor(theme: Theme, roster: Roster, handle: string | undefined) {
    this.#theme = theme;
    this.#roster = roster;
    this.#wanted = handle;
    this.board = new Board(theme, roster);
  }

  get members(): Member[] {
    const key = `${this.#roster.shape} ${this.filter}`;
    if (this.#matching?.key !== key) {
      const words = this.filter.toLowerCase().split(/\s+/).filter(Boolean);
      const matches = ({ row }: Member) => {
        const text = [row.handle, row.name, row.agent, lookOf(row).word, row.model, row.description, row.task].join(
          " ",
        );
        return words.every((word) => text.toLowerCase().includes(word));
      };
      this.#matching = { key, members: words.length > 0 ? this.#roster.members.filter(matches) : this.#roster.members };
    }
    return this.#matching.members;
  }

  get selected(): Member | undefined {
    const { members } = this;
    const wanted = this.#roster.get(this.#wanted);
    if (wanted && members.includes(wanted)) return wanted;
    const first = members.find(({ row }) => isWorking(row)) ?? members.findLast(({ lead }) => !lead) ?? members[0];
    // One that was asked for by name may be on its way.
    if (first && (wanted || !this.#wanted)) this.#wanted = first.row.handle;
    return first;
  }

  select(handle: string): void {
    this.#wanted = handle;
  }

  move(step: number): void {
    const { members, selected } = this;
    const next = selected && members[Math.min(Math.max(members.indexOf(selected) + step, 0), members.length - 1)];
    if (next) this.select(next.row.handle);
  }

  selectLine(line: number): void {
    const member = this.#onScreen[line];
    if (member) this.select(member.row.handle);
  }

  /** Lines of exactly `width`. Beside the conversation a child gets two of them, while there is room. */
  render(width: number, height: number, isBeside: boolean, now: number): string[] {
    const [theme, { members, selected }] = [this.#theme, this];
    const isRoomy = isBeside && members.length * 2 <= height;
    const overflows = members.length > height && height > 1;
    const size = overflows ? height - 1 : height;
    const start = windowStart(selected ? members.indexOf(selected) : 0, members.length, size);
    const shown = members.slice(start, start + size);
    if (this.#layout?.members !== members || this.#layout.width !== width || this.#layout.isRoomy !== isRoomy) {
      const columns = columnsFor(members, width - 2, { withDoing: !isBeside, withTime: !isRoomy });
      this.#layout = { members, width, isRoomy, columns };
    }
    const { columns } = this.#layout;
    this.#onScreen = isRoomy ? shown.flatMap((member) => [member, member]) : shown;
    const lines = shown.flatMap((member) => {
      const texts = [this.board.line(member, columns, now)];
      if (isRoomy) texts.push(this.board.secondLine(member, now, width - 2));
      return texts.map((text) => (member === selected ? theme.bg("selectedBg", ` ${text} `) : ` ${text} `));
    });
    const below = members.length - start - shown.length;
    const counts = [start > 0 && `↑ ${start} more`, below > 0 && `↓ ${below} more`].filter(Boolean).join("  ");
    if (overflows) lines.push(fit(theme.fg("dim", `   ${counts}`), width));
    return columns.task > 0 ? lines : lines.map((line) => cut(line, width));
  }
}
