// Text from children and models, made safe to draw.

import { stripVTControlCharacters } from "node:util";

/** Without anything that a terminal would obey rather than show. Keeps line feeds. */
export function plain(text: string): string {
  return stripVTControlCharacters(text.toWellFormed())
    .replaceAll("\r\n", "\n")
    .replaceAll("\t", "  ")
    .replace(/(?!\n)[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** The beginning of `text` as one line, for a caller that cuts it to its width. */
export function oneLine(text: string, maxCharacters = 300): string {
  const line = plain(text.slice(0, maxCharacters * 4))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > maxCharacters ? `${line.slice(0, maxCharacters - 1).toWellFormed()}…` : line;
}
