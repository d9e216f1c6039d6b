// A Pi that cannot get the lock on a `settings.json` only warns, and goes on without the extensions listed there.
// They may be the user's permission checks. The lock stays for ten seconds after a Pi is killed holding it.

import { readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import {
  CONFIG_DIR_NAME,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
} from "@earendil-works/pi-coding-agent";

const CODE_KEYS = ["packages", "extensions"] as const;

export function exitIfSettingsWereMissed(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const loaded = pi.getSettings();
  const dirs = [getAgentDir(), ...(ctx.isProjectTrusted() ? [join(ctx.cwd, CONFIG_DIR_NAME)] : [])];
  for (const file of dirs.map((dir) => join(dir, "settings.json"))) {
    if (CODE_KEYS.every((key) => loaded[key] || !lists(file, key))) continue;
    writeSync(2, `Pi started without ${file}, so the task was not begun.\nhint: launch it again in ten seconds\n`);
    process.exit(1);
  }
}

function lists(file: string, key: string): boolean {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)))[key].length > 0;
  } catch {
    // The file is missing or broken, in which case the parent did not load it either.
    return false;
  }
}
