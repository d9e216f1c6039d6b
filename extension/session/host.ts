// The parent Pi, described for the daemon.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import {
  type ExtensionAPI,
  type ExtensionContext,
  type ExtensionToolContext,
  getPackageDir,
  type ToolInfo,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import { trustOf } from "../client/trust.ts";
import type { Host } from "../wire.ts";
import { fromCommandLine } from "./flags.ts";
import { projectExtensions } from "./project-extensions.ts";

const PROBE_EXTENSION = fileURLToPath(new URL("../child/index.ts", import.meta.url));

/** What this host lacks, if anything. */
export function unsupportedHost(): string | undefined {
  const need = (what: string) => `pi-subagents-journal needs ${what}.`;
  if (process.platform !== "linux" && process.platform !== "darwin") return need("Linux or macOS; on Windows, use WSL");
  if (process.versions.bun) return need("Pi installed with npm and run by Node, not the standalone binary");
  const [major = 0, minor = 0] = String(VERSION).split(".").map(Number);
  return major > 1 || (major === 1 && minor >= 3)
    ? undefined
    : need(`Pi 1.3.0 or later, not ${VERSION}: run pi update`);
}

export function describeHost(pi: ExtensionAPI, ctx: ExtensionContext | ExtensionToolContext): Host {
  const name = (model: { provider: string; id: string }) => `${model.provider}/${model.id}`;
  return {
    cwd: ctx.cwd,
    env: Object.fromEntries(
      Object.entries(process.env).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])),
    ),
    node: process.execPath,
    cli: cliPath(),
    probeExtension: PROBE_EXTENSION,
    ...fromCommandLine(pi, ctx),
    projectExtensions: projectExtensions(),
    sessionFile: ctx.sessionManager.getSessionFile() ?? null,
    model: ctx.model ? name(ctx.model) : null,
    thinking: pi.getThinkingLevel(),
    models: ctx.modelRegistry
      .getAvailable()
      .map((model) => ({ id: name(model), efforts: getSupportedThinkingLevels(model) })),
    scopedModels: ctx.scopedModels.length > 0 ? ctx.scopedModels.map(({ model }) => name(model)) : undefined,
    activeTools: pi.getActiveTools(),
    callableTools: ("tools" in ctx ? ctx.tools : pi.getAllTools().filter(isAlwaysCallable)).map((tool) => tool.name),
    allTools: pi.getAllTools().map((tool) => tool.name),
    trustedDirs: ctx.mode === "tui" ? [] : null,
    trustedProject: ctx.isProjectTrusted() ? ctx.cwd : undefined,
    trust: trustOf(ctx),
  };
}

/** Only a tool call is told what is callable. Elsewhere, these are the tools that need not be active for that. */
function isAlwaysCallable({ exposure }: ToolInfo): boolean {
  return exposure === "codemode" || exposure === "deferred";
}

/** From Pi's manifest, since `process.argv` names another program when Pi is embedded. */
function cliPath(): string {
  const manifest: { bin?: { pi?: string } } = JSON.parse(readFileSync(join(getPackageDir(), "package.json"), "utf8"));
  const cli = manifest.bin?.pi && join(getPackageDir(), manifest.bin.pi);
  if (!cli || !existsSync(cli)) throw new Error(`Subagents need the pi CLI, which is not in ${getPackageDir()}.`);
  return cli;
}
