// The line in which an action is written or confirmed. It keeps its child, whatever is selected meanwhile.

import { Input, matchesKey } from "@earendil-works/pi-tui";
import type { Row } from "../../wire.ts";
import { hints, keyName, type Stage } from "../overlay.ts";
import type { Member } from "../roster.ts";
import { oneLine, spread, wrap } from "../text.ts";
import type { Action } from "./actions.ts";

export class Composer {
  readonly action: Action;
  readonly row: Row;
  readonly #title: string;
  readonly #stage: Stage;
  readonly #input: Input | undefined;

  constructor(stage: Stage, action: Action, { row, title }: Member) {
    this.#stage = stage;
    this.action = action;
    this.row = row;
    this.#title = oneLine(title.text);
    if (!("text" in action.asks)) return;
    this.#input = new Input({ placeholder: action.asks.text, placeholderStyle: (text) => stage.theme.fg("dim", text) });
    this.#input.focused = true;
  }

  get text(): string {
    return this.#input?.getValue().trim() ?? "";
  }

  handleInput(data: string): "submit" | "cancel" | undefined {
    const { keys } = this.#stage;
    if (keys.matches(data, "tui.select.cancel")) return "cancel";
    if (!this.#input) return matchesKey(data, "y") ? "submit" : matchesKey(data, "n") ? "cancel" : undefined;
    if (keys.matches(data, "tui.select.confirm")) return this.text ? "submit" : undefined;
    return void this.#input.handleInput(data);
  }

  render(width: number): string[] {
    const { theme } = this.#stage;
    const { name, asks } = this.action;
    const verb = `${name.charAt(0).toUpperCase()}${name.slice(1)} ${this.row.handle}${this.#input ? "" : "?"}`;
    const target = `${theme.bold(theme.fg(this.#input ? "accent" : "warning", verb))} ${theme.fg("muted", this.#title)}`;
    const submit = this.#input ? keyName(this.#stage, "confirm") : "y";
    const keys = hints(
      [
        [submit, this.#input ? "send" : name],
        [keyName(this.#stage, "cancel"), "cancel"],
      ],
      width,
      theme,
    );
    const body = "consent" in asks ? wrap(asks.consent, width).slice(0, 2) : (this.#input?.render(width) ?? []);
    return [spread(target, keys, width), ...body];
  }
}
