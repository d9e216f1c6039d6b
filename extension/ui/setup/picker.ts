// A list to choose from, narrowed by typing.

import { fuzzyFilter, Input, visibleWidth } from "@earendil-works/pi-tui";
import { type Stage, selectionStep, windowStart } from "../overlay.ts";
import { fit, oneLine } from "../text.ts";

export interface Choice {
  /** `undefined` removes the user's setting. */
  value: string | undefined;
  label: string;
  note: string;
}

export class Picker {
  readonly #stage: Stage;
  readonly #choices: Choice[];
  readonly #current: string | undefined;
  readonly #search: Input;
  #matches: Choice[];
  #selected: number;
  #pageSize = 1;

  constructor(stage: Stage, choices: Choice[], current: string | undefined) {
    this.#stage = stage;
    this.#choices = choices;
    this.#matches = choices;
    this.#current = current;
    this.#selected = Math.max(
      0,
      choices.findIndex(({ value }) => value === current),
    );
    this.#search = new Input({
      placeholder: "type to search",
      placeholderStyle: (text) => stage.theme.fg("dim", text),
    });
    this.#search.focused = true;
  }

  get selected(): Choice | undefined {
    return this.#matches[this.#selected];
  }

  handleInput(data: string): void {
    const { keys } = this.#stage;
    const pages = Number(keys.matches(data, "tui.select.pageDown")) - Number(keys.matches(data, "tui.select.pageUp"));
    const step = selectionStep(this.#stage, data) + pages * this.#pageSize;
    this.#selected = Math.max(0, Math.min(this.#selected + step, this.#matches.length - 1));
    if (step !== 0) return;
    const before = this.#search.getValue();
    this.#search.handleInput(data);
    if (this.#search.getValue() === before) return;
    this.#matches = fuzzyFilter(this.#choices, this.#search.getValue(), ({ label }) => label);
    this.#selected = 0;
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#stage;
    const size = Math.max(1, height - 3);
    this.#pageSize = size;
    const start = windowStart(this.#selected, this.#matches.length, size);
    const shown = this.#matches.slice(start, start + size);
    const labelWidth = Math.min(width - 4, Math.max(0, ...shown.map(({ label }) => visibleWidth(oneLine(label)))));
    const rows = shown.map((choice) => {
      const mark = theme.fg("success", choice.value === this.#current ? "✓" : " ");
      const label = theme.fg("text", fit(oneLine(choice.label), labelWidth));
      const line = fit(` ${mark} ${label}  ${theme.fg("dim", oneLine(choice.note))}`, width);
      return choice === this.selected ? theme.bg("selectedBg", line) : line;
    });
    const count = this.#matches.length;
    const place = count === 0 ? "Nothing matches." : count > size ? `${this.#selected + 1} of ${count}` : "";
    return [...this.#search.render(width), "", ...rows, theme.fg("dim", `   ${place}`)];
  }
}
