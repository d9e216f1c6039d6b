// Plays the story on real Pi, and saves what the terminal shows.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY, Sandbox } from "../rig/sandbox.ts";
import { type Size, Terminal } from "../rig/terminal.ts";
import { until } from "../rig/wait.ts";
import { FOLLOW_UP, REQUEST, stage } from "./story.ts";
import { type Appearance, toSvg } from "./svg.ts";

const FOR_README: Record<string, Size> = { widget: { columns: 110, rows: 34 }, hub: { columns: 130, rows: 36 } };
const FOR_REVIEW: Size[] = [80, 160].map((columns) => ({ columns, rows: 36 }));
const [, , reviewFolder] = process.argv;
const folder = reviewFolder || join(REPOSITORY, "docs/pictures");

async function capture(theme: Appearance): Promise<void> {
  const box = await Sandbox.create({ settings: { theme, defaultModel: "large", quietStartup: true } });
  try {
    // So that the footer says ~/project.
    box.env.HOME = box.root;
    stage(box);
    const terminal = await Terminal.start(box);
    const save = async (view: string, ...signs: RegExp[]) => {
      await terminal.sees(...signs);
      for (const size of reviewFolder ? FOR_REVIEW : [FOR_README[view] ?? []].flat()) {
        await terminal.resize(size);
        const file = join(folder, `${view}-${reviewFolder ? `${size.columns}-` : ""}${theme}.svg`);
        writeFileSync(file, toSvg(await redrawn(terminal, size), size.columns, theme));
        console.log(file);
      }
    };
    await terminal.submit(REQUEST);
    await save(
      "widget",
      /sh test\/login/,
      /Reading the migrations/,
      /1 failed/,
      /1 unread/,
      /build\.sh/,
      /stays valid/,
    );
    await terminal.press("M-a");
    await save("hub", /Thread/, /forgets the tries/);
    if (!reviewFolder) return;
    for (const [view, sign] of [
      ["details", /Directory/],
      ["tools", /✓ edit/],
      ["journal", /in tool bash/],
      ["diff", /has no worktree/],
    ] as const) {
      await terminal.press("Tab");
      await save(view, sign);
    }
    await terminal.press("Tab", "s");
    await terminal.type("Use a sliding window");
    await save("steer", /Steer sa-2/, /sliding window/);
    await terminal.escape(/Steer sa-2/);
    await terminal.escape(/Thread/);
    await terminal.submit("/subagents-setup");
    await save("setup", /Subagent roles/);
    await terminal.press("Enter");
    await save("picker", /type to search|Model for/);
    await terminal.escape(/Model for/);
    await terminal.escape(/Subagent roles/);
    await terminal.submit(FOLLOW_UP);
    await save("dialog", /sa-8 asks/);
    await terminal.escape(/sa-8 asks/);
    await save("waiting", /subagent wait.*\n.*sa-2/);
    await terminal.press("C-o");
    await terminal.press("C-Home");
    await save("expanded", /scripted\/small · low/);
  } finally {
    await box.close();
  }
}

/** Once Pi has drawn the new size: a rule spans it, and no line has moved since the last look. */
function redrawn(terminal: Terminal, { columns }: Size): Promise<string> {
  let [earlier, sameLooks] = ["", 0];
  return until("the screen to settle", async () => {
    const screen = await terminal.screen();
    const shape = screen.replace(/[^\n ─│]/gu, "x");
    sameLooks = shape === earlier ? sameLooks + 1 : 0;
    earlier = shape;
    const spans = screen.split("\n").some((line) => line.length === columns && /──[╮╯]?$/.test(line));
    return spans && sameLooks >= 12 && terminal.colouredScreen();
  });
}

mkdirSync(folder, { recursive: true });
for (const theme of ["dark", "light"] as const) await capture(theme);
