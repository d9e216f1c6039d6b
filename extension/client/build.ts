// Builds the native programs, and shows the progress in Pi's footer.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { plain } from "../ui/text.ts";
import { BUILD_SCRIPT } from "./binary.js";

const STATUS = "pi-subagents-build";
const KEPT_LINES = 20;
/** Cargo draws its progress bar only for a terminal, unless it is told to. */
const PROGRESS_BAR = { CARGO_TERM_PROGRESS_WHEN: "always", CARGO_TERM_PROGRESS_WIDTH: "80", CARGO_TERM_COLOR: "never" };

/** Returns why the build failed, if it did. */
export async function build({ ui, signal }: ExtensionContext): Promise<string | undefined> {
  ui.setStatus(STATUS, "Building subagents");
  const env = { ...process.env, ...PROGRESS_BAR };
  const cargo = spawn("sh", [BUILD_SCRIPT], { env, signal, stdio: ["ignore", "ignore", "pipe"] });
  let messages: string[] = [];
  createInterface(cargo.stderr).on("line", (line) => {
    const [, done, total] = /Building \[.*\] +(\d+)\/(\d+)/.exec(line) ?? [];
    if (done) ui.setStatus(STATUS, `Building subagents: step ${done} of ${total}`);
    else if (!/^\s*(Compiling|Download|$)/.test(line)) messages = [...messages, line].slice(-KEPT_LINES);
  });
  await once(cargo, "close").catch((error: Error) => messages.push(error.message));
  ui.setStatus(STATUS, undefined);
  if (cargo.exitCode !== 0) return plain(`The build of pi-subagents-journal did not finish:\n${messages.join("\n")}`);
  ui.notify("Subagents are built. Run /reload to tell the model about your roles and toolset.", "info");
  return undefined;
}
