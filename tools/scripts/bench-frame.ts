// What a frame costs with 16 running and 32 queued children and 5,000 messages, against one child and a screenful.
// A frame is all of it: taking in the daemon's change, our layout, and Pi's compositing and diffing.

import { cpus } from "node:os";
import { setImmediate as breathe } from "node:timers/promises";
import { AssistantMessageComponent, getSelectListTheme, UserMessageComponent } from "@earendil-works/pi-coding-agent";
import { Editor } from "@earendil-works/pi-tui";
import { TICK_MS } from "../../extension/ui/child-table.ts";
import { Hub } from "../../extension/ui/hub/hub.ts";
import { FULL_SCREEN } from "../../extension/ui/overlay.ts";
import { Roster } from "../../extension/ui/roster.ts";
import { Widget } from "../../extension/ui/widget.ts";
import type { Item } from "../../extension/wire.ts";
import { createStage, row, ScriptedDaemon } from "../rig/stage.ts";

const FRAMES = Number(process.argv[2] ?? 2000);
const GOAL = 2;
/** The two loads take turns of this many frames, so that both meet the same machine. */
const TURN = 100;
const LOADS = { light: { running: 1, queued: 0, messages: 16 }, full: { running: 16, queued: 32, messages: 5000 } };
const SCENES = [
  ["Hub", "the clock ticks"],
  ["Hub", "every child streams"],
  ["Hub", "the user scrolls"],
  ["Widget", "the clock ticks"],
  ["Widget", "every child streams"],
] as const;

if (!Number.isInteger(FRAMES) || FRAMES < 1) throw new Error("usage: tools/bench-frame [FRAMES]");

// Spinners and clocks move as they would between real frames.
let now = Date.now();
Date.now = () => now;

const answer = (text: string): Item => ({ type: "assistant", thinking: "", text, error: null });

function message(at: number): Item {
  if (at % 2 === 0) return answer(`Step ${at} looks at **one more** caller in \`src/module${at}.ts\`.`);
  const [args, output] = [{ command: `grep -n catch src/module${at}.ts` }, "12: } catch {\n40: } catch {"];
  return { type: "tool", name: "bash", args, output, diff: null, state: "done" };
}

async function prepare([view, change]: (typeof SCENES)[number], { running, queued, messages }: typeof LOADS.full) {
  const stage = createStage({ columns: 160, rows: 50 });
  const { tui, theme } = stage;
  const roster = new Roster();
  const rows = Array.from({ length: running + queued }, (_, at) =>
    row(at + 1, at < running ? {} : { standing: "queued" }),
  );
  roster.update(rows, [], true);
  const items = Array.from({ length: messages }, (_, at): [number, Item] => [at, message(at)]);
  const daemon = new ScriptedDaemon(() => ({ type: "thread", cwd: "/", dropped: 0, items }));
  const hub = new Hub(stage, { roster, daemon, actions: [] });
  for (let turn = 0; turn < 6; turn++) {
    const reply = { content: [{ type: "text", text: `The parent's answer ${turn}, with **bold** words.` }] };
    tui.addChild(new UserMessageComponent(`The user's question ${turn}.`));
    tui.addChild(new AssistantMessageComponent(reply as ConstructorParameters<typeof AssistantMessageComponent>[0]));
  }
  tui.addChild(Object.assign(new Widget(theme, roster, tui.terminal), { isCovered: () => view === "Hub" }));
  tui.addChild(new Editor(tui, { borderColor: (text) => text, selectList: getSelectListTheme() }));
  // Frames are drawn when the benchmark says, and none in between.
  tui.requestRender = () => {};
  if (view === "Hub") tui.showOverlay(hub, FULL_SCREEN);
  tui.start();
  tui.renderNow();
  await breathe();
  const draw = async (frame: number) => {
    now += TICK_MS;
    if (change === "the user scrolls") hub.handleInput(frame % 20 < 10 ? "k" : "j");
    if (change === "every child streams") {
      const text = `Frame ${frame} adds ${"a word ".repeat(frame % 40)}`;
      roster.update(
        rows.slice(0, running).map((it) => ({ ...it, doing: `${it.handle} ${text}` })),
        [],
        false,
      );
      daemon.push({ type: "thread", cwd: "/", dropped: 0, items: [[messages, answer(text)]] });
      for (let hop = 0; hop < 5; hop++) await Promise.resolve();
    }
    tui.renderNow();
  };
  /** The processor time of a frame, in ms. Unlike the clock's, it leaves out other programs. */
  return async (): Promise<number> => {
    const start = process.threadCpuUsage();
    for (let frame = 1; frame <= TURN; frame++) await draw(frame);
    const { user, system } = process.threadCpuUsage(start);
    const expected = change === "every child streams" ? `Frame ${TURN} adds` : `module${messages - 5}.ts`;
    const isShown = (line: string) => line.slice(line.indexOf("│")).includes(expected);
    if (view === "Hub" && !hub.render(160).some(isShown)) throw new Error(`the Hub does not show ${expected}`);
    return (user + system) / 1000 / TURN;
  };
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

console.log(
  `Processor ms a frame, over ${FRAMES} frames at 160×50, Node ${process.versions.node}, ${cpus()[0]?.model}\n`,
);
console.log(`${"".padEnd(30)}${"1 child".padStart(10)}${"48 children".padStart(14)}${"ratio".padStart(8)}`);
for (const scene of SCENES) {
  const [light, full] = [await prepare(scene, LOADS.light), await prepare(scene, LOADS.full)];
  const times: [number[], number[]] = [[], []];
  for (let frame = 0; frame < TURN + FRAMES; frame += TURN) {
    times[0].push(await light());
    times[1].push(await full());
  }
  // The first turn warms the compiler up.
  const [base, loaded] = [mean(times[0].slice(1)), mean(times[1].slice(1))];
  const figures = `${base.toFixed(3).padStart(10)}${loaded.toFixed(3).padStart(14)}${(loaded / base).toFixed(2).padStart(8)}`;
  // The widget has no transcript, and draws ten lines in place of two: it is here for its absolute cost.
  const misses = scene[0] === "Hub" && loaded > GOAL * base;
  console.log(`${scene.join(", ").padEnd(30)}${figures}${misses ? `  misses the goal of ${GOAL}` : ""}`);
  if (misses) process.exitCode = 1;
}
