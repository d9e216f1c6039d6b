// Stories with a real Pi in a terminal.

import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { Terminal } from "../../tools/rig/terminal.ts";
import { inSandbox, type Setup } from "../support/scenario.ts";

export function inTerminal(name: string, body: (terminal: Terminal, box: Sandbox) => Promise<void>, setup: Setup = {}) {
  const settings = { theme: "dark", quietStartup: true, ...setup.settings };
  inSandbox(name, async (box) => body(await Terminal.start(box, setup.args), box), { ...setup, settings });
}

/** Has the parent spawn these, one call each, and go idle. */
export async function spawnAll(terminal: Terminal, box: Sandbox, launches: object[]): Promise<void> {
  (await terminal.prompt()).callAll(launches.map((fields) => ["subagent", { command: "spawn", ...fields }]));
  (await box.model.next("parent")).say("They are at work.");
  await terminal.sees(/They are at work/);
}
