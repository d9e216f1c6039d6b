// Text from children and models, made safe to draw.

import { stripVTControlCharacters } from "node:util";
import { type Component, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

/** Ends every style but the background, which belongs to whatever the text stands in. */
const END_STYLES = "\x1b[22;23;24;27;29;39m";

/** Most text is this, and needs neither cleaning nor measuring. */
const PRINTABLE_ASCII = /^[ -~]*$/;

/** Without anything that a terminal would obey rather than show. Keeps line feeds. */
export function plain(text: string): string {
  if (PRINTABLE_ASCII.test(text)) return text;
  return stripVTControlCharacters(text.toWellFormed())
    .replaceAll("\r\n", "\n")
    .replaceAll("\t", "  ")
    .replace(/(?!\n)[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** The beginning of `text` as one line, for a caller that cuts it to its width. */
export function oneLine(text: string, maxCharacters = 300): string {
  const line = plain(text.slice(0, maxCharacters * 4))
    .replace(/\s{2,}|[^\S ]/g, " ")
    .trim();
  return line.length > maxCharacters ? `${line.slice(0, maxCharacters - 1).toWellFormed()}…` : line;
}

/** Pi stops at a line that is wider than the terminal, so every line passes through here. */
export function cut(line: string, width: number): string {
  if (visibleWidth(line) <= width) return line;
  return truncateToWidth(line, width, "…").replaceAll("\x1b[0m", "") + END_STYLES;
}

/** Exactly `width` wide. */
export function fit(line: string, width: number): string {
  if (width > 0 && PRINTABLE_ASCII.test(line)) {
    return line.length > width ? `${line.slice(0, width - 1)}…` : line.padEnd(width);
  }
  const kept = cut(line, width);
  return kept + " ".repeat(Math.max(0, width - visibleWidth(kept)));
}

/** `right` gives way only when it would take more than half. */
export function spread(left: string, right: string, width: number): string {
  const needed = right ? visibleWidth(right) + 1 : 0;
  const isShown = needed > 0 && (needed <= width / 2 || visibleWidth(left) + needed <= width);
  return isShown ? `${fit(left, width - needed)} ${right}` : fit(left, width);
}

export function wrap(text: string, width: number): string[] {
  return wrapTextWithAnsi(plain(text), Math.max(width, 2));
}

export function joined(facts: (string | false | undefined | null)[]): string {
  return facts.filter(Boolean).join(" · ");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A component that is drawn once for each width and theme. */
export function fitted(draw: (width: number) => readonly string[]): Component {
  let drawn: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (drawn?.width !== width) drawn = { width, lines: draw(width).map((line) => cut(line, width)) };
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}
