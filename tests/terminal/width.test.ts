// Every line of every view fits every width, and carries no sequence that we did not write. SEED=n replays one.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as breathe } from "node:timers/promises";
import { visibleWidth } from "@earendil-works/pi-tui";
import { renderCall, renderNotice, renderResult } from "../../extension/ui/card.ts";
import { DialogScreen } from "../../extension/ui/dialog.ts";
import type { Action } from "../../extension/ui/hub/actions.ts";
import { Hub } from "../../extension/ui/hub/hub.ts";
import { drawProgress } from "../../extension/ui/progress.ts";
import { Roster } from "../../extension/ui/roster.ts";
import { Panel } from "../../extension/ui/setup/panel.ts";
import { Widget } from "../../extension/ui/widget.ts";
import { createStage, ScriptedDaemon } from "../../tools/rig/stage.ts";
import { Samples } from "./samples.ts";

const SEEDS = process.env.SEED ? process.env.SEED.split(",") : ["1", "2"];
const KEYS = [
  "\x1b[A",
  "\x1b[B",
  "\x1b[B",
  "\t",
  "\t",
  "\x1b[C",
  "j",
  "k",
  "\x1b[5~",
  "\x1b[H",
  "\x1b[F",
  "\x1b",
  "\x1b",
  "\r",
  "s",
  "x",
  "/",
  "漢",
];
/** Styles, links, and the marks that place Pi's cursor. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it allows
const OURS = /\x1b\[[\d;]*m|\x1b\]8;;[^\x00-\x1f]*(?:\x07|\x1b\\)|\x1b_pi:\/?f?c\x07/g;

for (const seed of SEEDS) {
  test(`every line fits widths 1 to 200 (seed ${seed})`, async () => {
    const samples = new Samples(seed);
    const size = { columns: 0, rows: 0 };
    const stage = createStage(size, samples.pick(["dark", "light"]));
    const { theme } = stage;
    const roster = new Roster();
    roster.update(samples.rows(), [], true);
    const run = () => Promise.reject(new Error(samples.text()));
    const actions: Action[] = [
      { key: "s", name: "steer", asks: { text: "write" }, isFor: () => true, run },
      { key: "x", name: "stop", asks: { consent: "Really?" }, isFor: () => true, run },
    ];
    const hub = new Hub(stage, { roster, actions, daemon: new ScriptedDaemon((subject) => samples.update(subject)) });
    const panel = new Panel(stage, samples.roles());
    const widget = new Widget(theme, roster, size);

    for (let width = 1; width <= 200; width++) {
      Object.assign(size, { columns: width, rows: samples.pick([1, 3, 9, 10, 11, 16, 24, 24, 50, 50]) });
      const check = (view: string, lines: readonly string[], maxLines = Number.POSITIVE_INFINITY) => {
        const where = `${view} at ${width}×${size.rows}, seed ${seed}`;
        assert.ok(lines.length <= maxLines, `${where}: ${lines.length} lines`);
        for (const line of lines) {
          assert.ok(visibleWidth(line) <= width, `${where}: too wide: ${JSON.stringify(line)}`);
          const text = line.replace(OURS, "");
          assert.doesNotMatch(text, /[\p{Cc}\p{Cs}\u2028\u202e]/u, `${where}: ${JSON.stringify(line)}`);
          assert.ok(!line.includes("\x1b[8m"), `${where}: a child's own style got through`);
        }
      };
      const expanded = width % 2 === 0;
      const dialog = new DialogScreen(stage, samples.dialog(), roster.members[0]?.title.text ?? "", () => {});
      check("a call", renderCall(samples.arguments(), theme, { expanded }).render(width));
      check("a result", renderResult(samples.result(), { expanded, isPartial: false }, theme).render(width));
      check(
        "a notice",
        renderNotice({ ...samples.result(), content: samples.text() }, { expanded }, theme)?.render(width) ?? [],
      );
      check("progress", drawProgress(roster, { request: "request" }, width, theme));
      check("the widget", widget.render(width), Math.min(10, size.rows));
      for (const [view, screen] of [
        ["the Hub", hub],
        ["setup", panel],
        ["a dialog", dialog],
      ] as const) {
        for (let step = 0; step < 3; step++) {
          check(view, screen.render(width), size.rows);
          await breathe();
          check(view, screen.render(width), size.rows);
          screen.handleInput(samples.pick(KEYS));
        }
      }
    }
  });
}
