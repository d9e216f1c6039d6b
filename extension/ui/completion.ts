// Completes `/subagents`: its subcommands, then the handles that each can take.

import type { AutocompleteItem } from "@earendil-works/pi-tui";
import type { Row } from "../wire.ts";
import type { Ui } from "./index.ts";
import { isUnfinished } from "./roster.ts";
import { lookOf } from "./rows.ts";
import { shorten } from "./titles.ts";

export type Handles = keyof typeof FILTERS;

/** About what Pi leaves for a description in a narrow terminal. */
const TITLE_WIDTH = 32;
const FILTERS = {
  any: () => true,
  unfinished: isUnfinished,
  kept: (row: Row) => row.hasKeptWork,
  conflicting: (row: Row) => row.work === "conflict",
  applied: (row: Row) => row.work === "integrated",
  changed: (row: Row) => row.hasKeptWork || row.work === "active" || row.work === "integrated",
};

export async function complete(
  typed: string,
  subcommands: Map<string, { description: string; takesText?: boolean; handles?: Handles }>,
  ui: Ui,
): Promise<AutocompleteItem[]> {
  const [, name = "", start = ""] = /^(\S+) +(\S*)$/.exec(typed.toLowerCase()) ?? [];
  const handles = subcommands.get(name)?.handles;
  const members = (handles && (await ui.live())?.roster.members) || [];
  const children = members
    .filter(
      ({ row }) =>
        handles && FILTERS[handles](row) && [row.handle, row.handle.slice(3)].some((it) => it.startsWith(start)),
    )
    .toSorted((a, b) => Number(isUnfinished(b.row)) - Number(isUnfinished(a.row)))
    .map(({ row, title }) => {
      return {
        value: `${name} ${row.handle} `,
        label: row.handle,
        description: `${lookOf(row).word} · ${shorten(title, TITLE_WIDTH)}`,
      };
    });
  const names = [...subcommands]
    .filter(([name]) => name.startsWith(typed.toLowerCase()))
    .map(([name, { description, takesText }]) => ({ value: takesText ? `${name} ` : name, label: name, description }));
  const offered = [...names, ...children];
  // With a list open, Enter would complete what is already whole instead of running it.
  return offered.some(({ value }) => value.trim() === typed) ? [] : offered;
}
