// What crashes have left behind, as `pi-sub-inspect audit` reports it.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { binaryPath } from "./daemon/binary.js";
import type { Link } from "./link.ts";

export function registerAuditWarning(pi: ExtensionAPI, link: Link): void {
  let running: AbortController | undefined;
  pi.on("session_start", (event, ctx) => {
    if (running || event.reason !== "startup" || !ctx.hasUI || !existsSync(join(getAgentDir(), "subagents"))) return;
    running = new AbortController();
    // Not awaited, so the prompt never waits. If it cannot run, `/subagents audit` says why.
    warning(link, running.signal)
      .then((text) => text && ctx.ui.notify(text, "warning"))
      .catch(() => {});
  });
  pi.on("session_shutdown", () => running?.abort());
}

export async function audit(): Promise<string> {
  return inPiTerms(await runAudit([]));
}

export async function repair(): Promise<string> {
  return inPiTerms(await runAudit(["--repair"]));
}

async function warning(link: Link, signal: AbortSignal): Promise<string | undefined> {
  // A returning session clears up after itself, and that is not worth a warning.
  await link.ready();
  const { findings, summary }: { findings: { kind: string; remedy: string }[]; summary: string } = JSON.parse(
    await runAudit(["--json", "--quick"], signal),
  );
  if (findings.length === 0) return undefined;
  if (findings.every(({ kind, remedy }) => kind === "unintegrated_work" && !remedy.includes("--repair`")))
    return `Subagents: ${summary}. See /subagents audit.`;
  return `Subagents: ${summary}. See /subagents audit, or clean up with /subagents audit repair.`;
}

/** Pi does not put a package's programs on the PATH. */
export function inPiTerms(report: string): string {
  return report
    .replaceAll("`pi-sub-inspect audit --repair`", "`/subagents audit repair`")
    .replaceAll("`pi-sub-inspect ", () => `\`${binaryPath("pi-sub-inspect")} `);
}

function runAudit(flags: string[], signal?: AbortSignal): Promise<string> {
  return runInspect(["audit", ...flags], signal);
}

export function runInspect(args: string[], signal?: AbortSignal): Promise<string> {
  // Through the environment, where a directory that does not exist yet is no mistake.
  const env = { ...process.env, PI_CODING_AGENT_DIR: getAgentDir(), NO_COLOR: "1" };
  return new Promise((resolve, reject) => {
    const options = { env, signal, maxBuffer: Number.POSITIVE_INFINITY };
    execFile(binaryPath("pi-sub-inspect"), args, options, (error, stdout, stderr) => {
      const hasFindings = error?.code === 1;
      if (error && !hasFindings) reject(new Error(stderr.trim() || error.message));
      else resolve(stdout.trimEnd());
    });
  });
}
