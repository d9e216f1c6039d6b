// The extensions that the parent has loaded from its project. A child that works elsewhere is given them by path.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  CONFIG_DIR_NAME,
  DefaultPackageManager,
  type ExtensionContext,
  getAgentDir,
  parseArgs,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { trustOf } from "../client/trust.ts";

let loaded: string[] = [];

export function projectExtensions(): string[] {
  return loaded;
}

/** This runs at the start of a session, because a launch that waited for it could be overtaken by a later call. */
export async function findProjectExtensions(ctx: ExtensionContext): Promise<void> {
  loaded = [];
  const dir = join(ctx.cwd, CONFIG_DIR_NAME);
  if (trustOf(ctx) !== "explicit" || !existsSync(dir) || parseArgs(process.argv.slice(2)).noExtensions) return;
  const file = join(dir, "settings.json");
  // Pi's lock on its settings is not taken, because a Pi that is starting would go on without them.
  const settingsManager = SettingsManager.fromStorage({
    withLock: (scope, use) =>
      void use(scope === "project" && existsSync(file) ? readFileSync(file, "utf8") : undefined),
  });
  const packages = new DefaultPackageManager({ cwd: ctx.cwd, agentDir: getAgentDir(), settingsManager });
  const { extensions } = await packages.resolve(async () => "skip");
  loaded = extensions
    .filter(({ enabled, metadata }) => enabled && metadata.scope === "project")
    .map(({ path }) => path);
}
