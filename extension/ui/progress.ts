// The rows of a call that is still open.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Joining } from "./card.ts";
import { Board, columnsFor, tally } from "./child-table.ts";
import { isUnfinished, type Member, type Roster } from "./roster.ts";
import { cut } from "./text.ts";

const MAX_ROWS = 16;

export function drawProgress(roster: Roster, joining: Joining, width: number, theme: Theme): string[] {
  const isJoined = ({ row, lead }: Member): boolean => {
    if ("request" in joining) return row.request === joining.request;
    if (joining.names.length === 0) return !lead && (isUnfinished(row) || row.unread);
    const withoutGeneration = (name: string) => name.split("@")[0];
    return joining.names
      .map(withoutGeneration)
      .some((name) => name === row.handle || name === row.id || name === row.name);
  };
  const joined = roster.members.filter(isJoined);
  const shown = joined.slice(0, MAX_ROWS);
  // A lone task is on the call's own line.
  const columns = columnsFor(shown, width, { withTask: !("request" in joining && joined.length === 1) });
  const [board, now] = [new Board(theme, roster), Date.now()];
  const lines = shown.map((member) => board.line(member, columns, now));
  if (joined.length > MAX_ROWS) lines.push(theme.fg("dim", "… and ") + tally(joined.slice(MAX_ROWS), theme, "done"));
  return lines.map((line) => cut(line, width));
}
