// What the Hub, the setup panel and the dialogs share: a place above the conversation, a frame and key hints.

import type { ExtensionContext, KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import { type Component, type OverlayOptions, type TUI, visibleWidth } from "@earendil-works/pi-tui";
import { cut, fit } from "./text.ts";

export const FULL_SCREEN: OverlayOptions = { anchor: "top-left", width: "100%", maxHeight: "100%" };

export interface Stage {
  tui: TUI;
  theme: Theme;
  keys: Pick<KeybindingsManager, "matches" | "getKeys">;
  close(): void;
}

export interface Screen extends Component {
  handleInput(data: string): void;
  dispose?(): void;
}

/** Resolves once the screen has closed itself, or `signal` has closed it. */
export async function overlay(
  ctx: ExtensionContext,
  overlayOptions: OverlayOptions,
  signal: AbortSignal | undefined,
  create: (stage: Stage) => Screen,
  question?: string,
): Promise<void> {
  if (signal?.aborted) return;
  const blocked = question === undefined ? undefined : ({ kind: "question", message: question } as const);
  await ctx.ui.custom<void>(
    (tui, theme, keys, done) => {
      const close = () => done();
      const screen = create({ tui, theme, keys, close });
      signal?.addEventListener("abort", close);
      const component = {
        focused: false,
        // Pi gives the keys to a dialog that opens beneath an overlay. Left drawn, we would have it answered blind.
        render: (width: number): readonly string[] => (component.focused ? screen.render(width) : []),
        handleInput: (data: string) => screen.handleInput(data),
        handleMouse: screen.handleMouse?.bind(screen),
        invalidate: () => screen.invalidate(),
        dispose() {
          signal?.removeEventListener("abort", close);
          screen.dispose?.();
        },
      };
      return component;
    },
    { overlay: true, overlayOptions, blocked },
  );
}

/** A rounded box. Its lines have `width - 4` columns. */
export function framed(title: string, lines: readonly string[], width: number, theme: Theme): string[] {
  const border = (text: string) => theme.fg("borderAccent", text);
  const head = cut(` ${title} `, width - 4);
  const rule = (used: number) => "─".repeat(Math.max(0, width - used));
  return [
    `${border("╭─")}${head}${border(`${rule(visibleWidth(head) + 3)}╮`)}`,
    ...lines.map((line) => `${border("│")} ${fit(line, width - 4)} ${border("│")}`),
    border(`╰${rule(2)}╯`),
  ].map((line) => cut(line, width));
}

export type Hint = [key: string, action: string];

/** As many as fit. The last is the way out, and always stays. */
export function hints(all: (Hint | false | undefined)[], width: number, theme: Theme): string {
  const shown = all.filter((hint) => hint !== false && hint !== undefined);
  const needed = () => shown.reduce((sum, [key, action]) => sum + key.length + action.length + 3, -2);
  while (shown.length > 1 && needed() > width) shown.splice(-2, 1);
  return shown.map(([key, action]) => `${theme.fg("text", key)} ${theme.fg("dim", action)}`).join("  ");
}

const SHORT_NAMES: Record<string, string> = { up: "↑", down: "↓", escape: "esc" };

/** The first key that the user has bound to a selection action. */
export function keyName({ keys }: Stage, action: "up" | "down" | "confirm" | "cancel"): string {
  const [key = ""] = keys.getKeys(`tui.select.${action}`);
  return SHORT_NAMES[key] ?? key;
}

export function arrows(stage: Stage): string {
  const pair = [keyName(stage, "up"), keyName(stage, "down")];
  return pair.join(pair.every((key) => key.length === 1) ? "" : "/");
}

/** -1, 1 or 0, for the keys that move a selection. */
export function selectionStep({ keys }: Stage, data: string): number {
  return Number(keys.matches(data, "tui.select.down")) - Number(keys.matches(data, "tui.select.up"));
}

/** Where a window of `size` items starts if it keeps `selected` near its middle. */
export function windowStart(selected: number, count: number, size: number): number {
  return Math.max(0, Math.min(selected - Math.floor(size / 2), count - size));
}
