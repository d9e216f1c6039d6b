// The rows of a call that is still open.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Joining } from "./card.ts";
import { Board, columnsFor, tally, urgentFirst } from "./child-table.ts";
import type { Roster } from "./roster.ts";
import { cut } from "./text.ts";

const MAX_ROWS = 16;

/** The card takes at most half of a screen of `height` lines. */
export function drawProgress(roster: Roster, joining: Joining, width: number, theme: Theme, height = 50): string[] {
  const [joined, room] = [roster.joinedBy(joining), Math.max(2, Math.min(MAX_ROWS, Math.floor(height / 2)))];
  const shown = joined.length > room ? urgentFirst(joined).slice(0, room - 1) : joined;
  const hidden = joined.filter((member) => !shown.includes(member));
  // A lone task is on the call's own line.
  const columns = columnsFor(shown, width, { withTask: !("request" in joining && joined.length === 1) });
  const [board, now] = [new Board(theme, roster), Date.now()];
  const lines = shown.map((member) => board.line(member, columns, now));
  if (hidden.length > 0) lines.push(theme.fg("dim", `… ${hidden.length} more: `) + tally(hidden, theme));
  return lines.map((line) => cut(line, width));
}
