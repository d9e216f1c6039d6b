// The setup panel: the roles beside the selected one's values, with pickers that save at once.

import { matchesKey } from "@earendil-works/pi-tui";
import {
  arrows,
  framed,
  type Hint,
  hints,
  keyName,
  type Screen,
  type Stage,
  selectionStep,
  windowStart,
} from "../overlay.ts";
import { counted } from "../rows.ts";
import { asBlocks, Scroller } from "../scroller.ts";
import { cut, fit, messageOf, oneLine, spread, wrap } from "../text.ts";
import type { ListedRole, RoleListing } from "./listing.ts";
import { type Choice, Picker } from "./picker.ts";
import { type Catalog, drawValue, drawValues, EFFORTS, effective, sourceOf, written } from "./role.ts";

const MIN_WIDTH = 30;
const MIN_HEIGHT = 10;
const MAX_WIDTH = 130;
const MAX_HEIGHT = 26;
const SPLIT_WIDTH = 76;
const BUTTONS = ["Model", "Effort", "Reset"] as const;

type Field = "model" | "thinking";

export interface Sources extends Catalog {
  read(): RoleListing;
  save(role: string, field: Field, value: string | undefined): void;
}

export class Panel implements Screen {
  readonly #stage: Stage;
  readonly #sources: Sources;
  #listing: RoleListing;
  #selected = 0;
  #button = 0;
  #scroller = new Scroller(false);
  #picking: { role: string; field: Field; picker: Picker } | undefined;
  #remark: { text: string; color: "success" | "warning" | "error" } | undefined;
  #isLegible = false;

  constructor(stage: Stage, sources: Sources) {
    this.#stage = stage;
    this.#sources = sources;
    this.#listing = this.#read();
  }

  invalidate(): void {}

  handleInput(data: string): void {
    const { keys } = this.#stage;
    const [isCancel, isConfirm] = [keys.matches(data, "tui.select.cancel"), keys.matches(data, "tui.select.confirm")];
    const picking = this.#picking;
    this.#remark = undefined;
    if (isCancel && picking) this.#picking = undefined;
    else if (isCancel) this.#stage.close();
    else if (!this.#isLegible) return;
    else if (picking && !isConfirm) picking.picker.handleInput(data);
    else if (picking?.picker.selected) this.#save(picking.role, [picking.field], picking.picker.selected.value);
    else if (isConfirm && !picking) this.#press();
    else this.#move(data);
  }

  #move(data: string): void {
    const step = selectionStep(this.#stage, data);
    const turn =
      Number(matchesKey(data, "right") || matchesKey(data, "tab")) -
      Number(matchesKey(data, "left") || matchesKey(data, "shift+tab"));
    this.#button = (this.#button + turn + BUTTONS.length) % BUTTONS.length;
    this.#selected = Math.max(0, Math.min(this.#selected + step, this.#listing.roles.length - 1));
    if (step !== 0) this.#scroller = new Scroller(false);
    else this.#scroller.handleInput(data, this.#stage);
  }

  #press(): void {
    const [role, button] = [this.#listing.roles[this.#selected], BUTTONS[this.#button]];
    if (role && button === "Reset") this.#save(role.name, ["model", "thinking"], undefined);
    else if (role) this.#pick(role, button === "Model" ? "model" : "thinking");
  }

  #pick(role: ListedRole, field: Field): void {
    const { model } = effective(role, this.#sources);
    const choices: Choice[] =
      field === "model"
        ? this.#sources.models.map(({ id, name }) => ({ value: id, label: id, note: id.endsWith(name) ? "" : name }))
        : EFFORTS.map((value) => {
            return { value, label: value, note: model?.efforts.includes(value) === false ? "not on this model" : "" };
          });
    const reset = { value: undefined, label: "default", note: "remove your setting" };
    const current = role.values[field]?.source ? written(role, field) : undefined;
    this.#picking = { role: role.name, field, picker: new Picker(this.#stage, [reset, ...choices], current) };
  }

  #save(name: string, fields: Field[], value: string | undefined): void {
    this.#picking = undefined;
    try {
      for (const field of fields) this.#sources.save(name, field, value);
      this.#listing = this.#read();
      this.#selected = Math.max(
        0,
        this.#listing.roles.findIndex((role) => role.name === name),
      );
      const role = this.#listing.roles[this.#selected];
      const overridden = role && value !== undefined && fields.find((field) => written(role, field) !== value);
      this.#remark = overridden
        ? {
            color: "warning",
            text: `Saved, but ${sourceOf(role.values[overridden], this.#sources.cwd)} overrides it here.`,
          }
        : { color: "success", text: value === undefined ? `✓ Reset ${name}.` : `✓ Saved: ${name} uses ${value}.` };
    } catch (error) {
      this.#remark = { color: "error", text: messageOf(error) };
    }
  }

  /** The roles that the model is told of come first. */
  #read(): RoleListing {
    const listing = this.#sources.read();
    const isHidden = (role: ListedRole) => Number(role.values.advertise?.value === false);
    return { ...listing, roles: listing.roles.toSorted((a, b) => isHidden(a) - isHidden(b)) };
  }

  /** It takes whole lines, so that no scraps of the conversation show beside it. */
  render(width: number): string[] {
    const margin = " ".repeat(Math.max(0, (width - MAX_WIDTH) >> 1));
    return this.#draw(Math.min(width, MAX_WIDTH)).map((line) => margin + line);
  }

  #draw(width: number): string[] {
    const { theme, tui } = this.#stage;
    const [inner, height] = [width - 4, Math.min(tui.terminal.rows, MAX_HEIGHT)];
    this.#isLegible = width >= MIN_WIDTH && height >= MIN_HEIGHT;
    if (!this.#isLegible) return [cut(theme.fg("warning", "Too small for the setup panel"), width)];
    const footer = this.#footer(inner);
    const room = height - 3 - footer.length;
    const role = this.#listing.roles[this.#selected];
    const body = role ? this.#body(role, inner, room) : this.#problems(inner);
    const lines = Array.from({ length: room }, (_, at) => body[at] ?? "");
    return framed(theme.bold(theme.fg("accent", "Subagent roles")), [...lines, "", ...footer], width, theme);
  }

  #body(role: ListedRole, width: number, height: number): string[] {
    const { theme } = this.#stage;
    if (width < SPLIT_WIDTH) {
      const list = this.#list(width, Math.min(Math.floor((height - 4) / 3), 5));
      const top = list.length > 0 ? [...list, theme.fg("borderMuted", "─".repeat(width))] : [];
      return [...top, ...this.#role(role, width, height - top.length)];
    }
    const listWidth = width >= 110 ? 42 : 17;
    const [left, right] = [this.#list(listWidth, height), this.#role(role, width - listWidth - 3, height)];
    const bar = theme.fg("borderMuted", "│");
    return Array.from({ length: height }, (_, at) => `${fit(left[at] ?? "", listWidth)} ${bar} ${right[at] ?? ""}`);
  }

  #list(width: number, height: number): string[] {
    const [{ theme }, { roles }] = [this.#stage, this.#listing];
    const start = windowStart(this.#selected, roles.length, height);
    return roles.slice(start, start + height).map((role, at) => {
      const color = role.unusable ? "error" : role.values.advertise?.value === false ? "dim" : "text";
      const { model, effort = "" } = effective(role, this.#sources);
      const name = oneLine((model?.id ?? written(role, "model"))?.split("/").at(-1) ?? "");
      const facts = width > 40 && !role.unusable ? theme.fg("dim", `${fit(name, 15)} ${fit(oneLine(effort), 7)}`) : "";
      const line = ` ${fit(theme.fg(color, oneLine(role.name)), width - (facts ? 26 : 2))} ${facts && `${facts} `}`;
      return start + at === this.#selected ? theme.bg("selectedBg", line) : line;
    });
  }

  #role(role: ListedRole, width: number, height: number): string[] {
    const { theme } = this.#stage;
    const name = theme.bold(theme.fg("accent", oneLine(role.name)));
    if (this.#picking) {
      const what = this.#picking.field === "model" ? "Model" : "Effort";
      return [`${theme.bold(what)} for ${name}`, ...this.#picking.picker.render(width, height - 1)];
    }
    const also = role.aliases.length > 0 ? theme.fg("dim", `  also ${oneLine(role.aliases.join(", "))}`) : "";
    const buttons = BUTTONS.map((label, at) =>
      at === this.#button
        ? theme.bg("selectedBg", theme.bold(theme.fg("text", ` ${label} `)))
        : theme.fg("dim", ` ${label} `),
    ).join("");
    const head = width >= 56 ? [spread(name + also, buttons, width), ""] : [name + also, buttons];
    const values = role.unusable ? this.#problems(width, [role.unusable]) : this.#values(role, width);
    return [...head, ...this.#scroller.view(asBlocks(values), height - head.length)];
  }

  #values(role: ListedRole, width: number): string[] {
    const [{ theme }, { cwd, parent }] = [this.#stage, this.#sources];
    const { model, asked, effort } = effective(role, this.#sources);
    const named = written(role, "model");
    const modelText =
      named === undefined ? `${parent.model ?? "none"} (this session's)` : (model?.id ?? `${named} (not available)`);
    const why =
      effort !== asked
        ? ` (${asked} is not on this model)`
        : written(role, "thinking") || named
          ? ""
          : " (this session's)";
    return [
      ...drawValue("Model", modelText, sourceOf(role.values.model, cwd), width, theme),
      ...drawValue("Effort", effort ? effort + why : "Pi's default", sourceOf(role.values.thinking, cwd), width, theme),
      "",
      ...drawValues(role, cwd, width, theme),
    ];
  }

  #problems(width: number, problems = this.#listing.problems): string[] {
    return wrap(problems.join("\n\n") || "There are no roles.", width).map((line) =>
      this.#stage.theme.fg("error", line),
    );
  }

  #footer(width: number): string[] {
    const [stage, remark] = [this.#stage, this.#remark];
    const { theme } = stage;
    if (remark)
      return wrap(remark.text, width)
        .slice(0, 3)
        .map((line) => theme.fg(remark.color, line));
    const [move, confirm, cancel] = [arrows(stage), keyName(stage, "confirm"), keyName(stage, "cancel")];
    const isLong = this.#scroller.hasMoreAbove || this.#scroller.hasMoreBelow;
    const all: (Hint | false)[] = this.#picking
      ? [
          [move, "choose"],
          [confirm, "save"],
          [cancel, "back"],
        ]
      : [
          [move, "role"],
          ["←→", "field"],
          [confirm, this.#button === 2 ? "reset" : "change"],
          isLong && ["j/k", "scroll"],
          [cancel, "close"],
        ];
    const { length } = this.#listing.problems;
    const warning = length > 0 ? theme.fg("warning", `${counted(length, "problem")}: /subagents doctor`) : "";
    return [spread(hints(all, width, theme), warning, width)];
  }
}
