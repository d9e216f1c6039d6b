// The Diff tab: a caption, then each changed file with its lines as Pi draws an edit.

import { renderDiff, type Theme } from "@earendil-works/pi-coding-agent";
import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Diff, FileDiff } from "../../wire.ts";
import { counted } from "../rows.ts";
import { joined, oneLine, plain, wrap } from "../text.ts";

/** What stands above and below the files. */
export interface DiffNote {
  note: string;
}

export function diffEntries({ files, omitted }: Diff, caption: string): (FileDiff | DiffNote)[] {
  const sum = (count: (file: FileDiff) => number) => files.reduce((total, file) => total + count(file), 0);
  const totals = `${counted(files.length + omitted, "file")}, +${sum((it) => it.added)} -${sum((it) => it.removed)}`;
  const rest = omitted > 0 ? [{ note: `${counted(omitted, "more file")} not shown.` }] : [];
  return [{ note: files.length > 0 ? `${caption} ${totals}.` : caption }, ...files, ...rest];
}

export function drawDiffEntry(entry: FileDiff | DiffNote, width: number, theme: Theme): string[] {
  if ("note" in entry) return wrap(entry.note, width - 2).map((line) => ` ${theme.fg("muted", line)}`);
  const { path, added, removed, remarks, lines } = entry;
  const facts = joined([added + removed > 0 && `+${added} -${removed}`, ...remarks.map((it) => oneLine(it))]);
  const heading = `${theme.bold(theme.fg("accent", oneLine(path, 1000)))}  ${theme.fg("dim", facts)}`;
  // A long line is wrapped and not cut, since a review must show all of it.
  const drawn = [heading, ...(lines ? renderDiff(plain(lines)).split("\n") : [])];
  return ["", ...drawn.flatMap((line) => wrapTextWithAnsi(line, width - 2)).map((line) => ` ${line}`)];
}
