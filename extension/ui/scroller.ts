// A window onto blocks of lines. It draws only the blocks in view, so the length of the whole costs nothing.

import { matchesKey } from "@earendil-works/pi-tui";
import type { Stage } from "./overlay.ts";

export interface Blocks {
  count: number;
  at(index: number): readonly string[];
}

interface Place {
  block: number;
  line: number;
}

export function asBlocks(lines: readonly string[]): Blocks {
  return { count: 1, at: () => lines };
}

export class Scroller {
  hasMoreAbove = false;
  hasMoreBelow = false;
  readonly #follows: boolean;
  /** Without one, it shows the end. */
  #top: Place | undefined;
  #pendingLines = 0;
  #height = 1;

  /** One that follows starts at the end, and stays there as the end moves until it is scrolled up. */
  constructor(follows: boolean) {
    this.#follows = follows;
    if (!follows) this.#top = { block: 0, line: 0 };
  }

  scroll(lines: number): void {
    this.#pendingLines += lines;
  }

  /** Whether the key was one that scrolls. */
  handlePaging(data: string, { keys }: Stage): boolean {
    const isUp = keys.matches(data, "tui.select.pageUp") || matchesKey(data, "pageUp");
    const isDown = keys.matches(data, "tui.select.pageDown") || matchesKey(data, "pageDown");
    if (isUp || isDown) this.page(isUp ? -1 : 1);
    return isUp || isDown;
  }

  /** Also takes the keys that a text field would need. */
  handleInput(data: string, stage: Stage): void {
    if (this.handlePaging(data, stage)) return;
    if (matchesKey(data, "j")) this.scroll(1);
    else if (matchesKey(data, "k")) this.scroll(-1);
    else if (matchesKey(data, "ctrl+d")) this.page(1);
    else if (matchesKey(data, "ctrl+u")) this.page(-1);
    else if (matchesKey(data, "home")) [this.#top, this.#pendingLines] = [{ block: 0, line: 0 }, 0];
    else if (matchesKey(data, "end")) [this.#top, this.#pendingLines] = [undefined, 0];
  }

  page(direction: number): void {
    this.scroll(direction * Math.max(1, this.#height - 1));
  }

  /** At most `height` lines. */
  view(blocks: Blocks, height: number): string[] {
    this.#height = height;
    const end = () => moved(blocks, { block: blocks.count, line: 0 }, -height);
    let top = moved(blocks, this.#top ?? end(), this.#pendingLines);
    this.#pendingLines = 0;
    let lines = linesFrom(blocks, top, height + 1);
    this.hasMoreBelow = lines.length > height;
    if (lines.length < height) {
      top = end();
      lines = linesFrom(blocks, top, height);
    }
    this.#top = this.#follows && !this.hasMoreBelow ? undefined : top;
    this.hasMoreAbove = top.block > 0 || top.line > 0;
    return lines.slice(0, height);
  }
}

function moved(blocks: Blocks, from: Place, lines: number): Place {
  let [block, line] = [Math.min(from.block, blocks.count), from.line + lines];
  while (line < 0 && block > 0) line += blocks.at(--block).length;
  while (block < blocks.count && line >= blocks.at(block).length) line -= blocks.at(block++).length;
  return { block, line: Math.max(line, 0) };
}

function linesFrom(blocks: Blocks, top: Place, count: number): string[] {
  const lines: string[] = [];
  for (let { block, line } = top; block < blocks.count && lines.length < count; block++, line = 0) {
    lines.push(...blocks.at(block).slice(line, line + count - lines.length));
  }
  return lines;
}
