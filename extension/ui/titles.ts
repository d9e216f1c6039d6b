// A child's title in a row: its description if the call gave one, and otherwise its task.

import { visibleWidth } from "@earendil-works/pi-tui";
import { oneLine } from "./text.ts";

export interface Title {
  text: string;
  /** Where the text starts to differ from the other titles, if they begin alike. */
  differsAt: number;
}

/** How much of their start two tasks may share before they look alike in a row. */
const ALIKE_CHARACTERS = 20;
/** How much of the part that differs is shown at least. */
const TELLING_CHARACTERS = 16;
const MAX_CHARACTERS = 2000;

export function titles(tasks: string[]): Title[] {
  const texts = tasks.map((task) => oneLine(task, MAX_CHARACTERS));
  const sorted = [...new Set(texts)].sort();
  const differences = sorted.map((text, at): [string, number] => {
    const shared = Math.max(sharedLength(text, sorted[at - 1]), sharedLength(text, sorted[at + 1]));
    if (shared < ALIKE_CHARACTERS) return [text, 0];
    const word = text.lastIndexOf(" ", shared - 1) + 1;
    return [text, shared - word < ALIKE_CHARACTERS ? word : shared - ALIKE_CHARACTERS / 2];
  });
  const byText = new Map(differences);
  return texts.map((text) => ({ text, differsAt: byText.get(text) ?? 0 }));
}

/**
 * The title for a caller that cuts it to `width`. Words are left out of the middle only if the part that tells it from
 * the others would be cut off, and then no more of them than it takes.
 */
export function shorten({ text, differsAt }: Title, width: number): string {
  const telling = text.slice(differsAt, differsAt + TELLING_CHARACTERS);
  const isVisible = differsAt === 0 || visibleWidth(text.slice(0, differsAt) + telling) <= width;
  if (isVisible) return oneLine(text, Math.max(width + 1, 200));
  const room = width - " … ".length - visibleWidth(telling) - 1;
  const start = text.slice(0, Math.max(0, text.lastIndexOf(" ", Math.min(room, differsAt - 2))));
  return oneLine(`${start} … ${text.slice(differsAt)}`, Math.max(width + 1, 200));
}

function sharedLength(text: string, other = ""): number {
  let length = 0;
  while (length < text.length && text[length] === other[length]) length++;
  return length;
}
