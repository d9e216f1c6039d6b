// A child's dialog, under its handle. It opens while the user may be typing, so no choice is selected at first.

import { type ExtensionContext, getSelectListTheme } from "@earendil-works/pi-coding-agent";
import { Editor, Input } from "@earendil-works/pi-tui";
import type { Dialog, DialogAnswer } from "../wire.ts";
import {
  arrows,
  framed,
  hints,
  keyName,
  overlay,
  type Screen,
  type Stage,
  selectionStep,
  windowStart,
} from "./overlay.ts";
import type { Roster } from "./roster.ts";
import { duration } from "./rows.ts";
import { asBlocks, Scroller } from "./scroller.ts";
import { cut, fitted, oneLine, plain, spread, wrap } from "./text.ts";

const MIN_WIDTH = 20;
const MIN_HEIGHT = 8;
const CANCELLED: DialogAnswer = { type: "cancelled" };

export async function ask(ctx: ExtensionContext, roster: Roster, dialog: Dialog, signal: AbortSignal) {
  let given = CANCELLED;
  const task = roster.get(dialog.handle)?.title.text ?? "";
  const create = (stage: Stage) =>
    new DialogScreen(stage, dialog, task, (answer) => {
      given = answer;
      stage.close();
    });
  await overlay(ctx, { anchor: "bottom-left", width: "100%" }, signal, create, `${dialog.handle} asks`);
  return given;
}

export class DialogScreen implements Screen {
  readonly #stage: Stage;
  readonly #dialog: Dialog;
  readonly #task: string;
  readonly #answer: (answer: DialogAnswer) => void;
  readonly #choices: string[];
  readonly #field: Input | Editor | undefined;
  readonly #scroller = new Scroller(false);
  readonly #question = fitted((width) => {
    const { theme } = this.#stage;
    const title = wrap(this.#dialog.title, width).map((line) => theme.bold(theme.fg("text", line)));
    return [...title, ...(this.#dialog.message ? wrap(this.#dialog.message, width) : [])];
  });
  #selected = -1;
  #isLegible = false;

  constructor(stage: Stage, dialog: Dialog, task: string, answer: (answer: DialogAnswer) => void) {
    this.#stage = stage;
    this.#dialog = dialog;
    this.#task = task;
    this.#answer = answer;
    this.#choices = dialog.kind === "confirm" ? ["No", "Yes"] : dialog.options.map((option) => oneLine(option, 500));
    const dim = (text: string) => stage.theme.fg("dim", text);
    if (dialog.kind === "input") this.#field = new Input({ placeholder: oneLine(dialog.text), placeholderStyle: dim });
    if (dialog.kind === "editor") {
      this.#field = new Editor(stage.tui, { borderColor: dim, selectList: getSelectListTheme() });
      this.#field.setText(plain(dialog.text));
    }
    if (!this.#field) return;
    this.#field.focused = true;
    this.#field.onSubmit = (text) => answer({ type: "text", text });
  }

  invalidate(): void {
    this.#question.invalidate();
    this.#field?.invalidate();
  }

  handleInput(data: string): void {
    const { keys } = this.#stage;
    if (keys.matches(data, "tui.select.cancel")) this.#answer(CANCELLED);
    else if (!this.#isLegible || this.#scroller.handlePaging(data, this.#stage)) return;
    else if (this.#field) this.#field.handleInput(data);
    else this.#choose(data);
  }

  #choose(data: string): void {
    const { keys } = this.#stage;
    const step = selectionStep(this.#stage, data);
    if (step !== 0) this.#selected = Math.min(Math.max(this.#selected + step, 0), this.#choices.length - 1);
    if (this.#selected < 0 || !keys.matches(data, "tui.select.confirm")) return;
    const index = this.#selected;
    this.#answer(this.#dialog.kind === "confirm" ? { type: "confirmed", yes: index === 1 } : { type: "chosen", index });
  }

  render(width: number): string[] {
    const [stage, { handle, expiresAt }] = [this.#stage, this.#dialog];
    const [{ theme }, { rows }, inner] = [stage, stage.tui.terminal, width - 4];
    this.#isLegible = width >= MIN_WIDTH && rows >= MIN_HEIGHT;
    if (!this.#isLegible) return [cut(theme.fg("warning", `${handle} asks: enlarge the terminal`), width)];
    const controls = (this.#field?.render(inner) ?? this.#options(Math.floor((rows - 4) / 2))).slice(0, rows - 6);
    const question = this.#scroller.view(asBlocks(this.#question.render(inner)), rows - 5 - controls.length);
    const isLong = this.#scroller.hasMoreAbove || this.#scroller.hasMoreBelow;
    const more = this.#scroller.hasMoreBelow ? theme.fg("warning", "… there is more: pgdn") : "";
    const keys = hints(
      [
        !this.#field && [arrows(stage), "choose"],
        [keyName(stage, "confirm"), "answer"],
        isLong && ["pgup/pgdn", "scroll"],
        [keyName(stage, "cancel"), "cancel"],
      ],
      inner,
      theme,
    );
    const footer = spread(keys, theme.fg("dim", `cancels in ${duration(expiresAt - Date.now())}`), inner);
    const title = `${theme.fg("accent", theme.bold(`${handle} asks`))} ${theme.fg("muted", `· ${this.#task}`)}`;
    return framed(title, [...question, more, ...controls, "", footer], width, theme);
  }

  #options(room: number): string[] {
    const { theme } = this.#stage;
    const start = windowStart(this.#selected, this.#choices.length, room);
    return this.#choices
      .slice(start, start + room)
      .map((choice, at) => (start + at === this.#selected ? theme.fg("accent", `→ ${choice}`) : `  ${choice}`));
  }
}
