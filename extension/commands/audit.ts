// What crashes have left behind, as `pi-sub-inspect audit` reports it.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { inPiTerms, inspect } from "../client/inspect.ts";
import type { ParentSession } from "../session/session.ts";

import { plain } from "../ui/text.ts";

const MAX_PROJECTS = 3;

export function registerAuditWarning(pi: ExtensionAPI, session: ParentSession): void {
  let running: AbortController | undefined;
  pi.on("session_start", (event, ctx) => {
    if (running || event.reason !== "startup" || !ctx.hasUI || !existsSync(join(getAgentDir(), "subagents"))) return;
    running = new AbortController();
    // Not awaited, so the prompt never waits. If it cannot run, `/subagents audit` says why.
    warning(session, running.signal)
      .then((text) => text && ctx.ui.notify(text, "warning"))
      .catch(() => {});
  });
  pi.on("session_shutdown", () => running?.abort());
}

export async function audit(): Promise<string> {
  return inPiTerms(await inspect(["audit"]));
}

export async function repair(): Promise<string> {
  return inPiTerms(await inspect(["audit", "--repair"]));
}

async function warning(session: ParentSession, signal: AbortSignal): Promise<string | undefined> {
  // A returning session clears up after itself, and that is not worth a warning.
  await session.ready();
  const { findings, summary }: { findings: { kind: string; remedy: string; project?: string }[]; summary: string } =
    JSON.parse(await inspect(["audit", "--json", "--quick"], signal));
  if (findings.length === 0) return undefined;
  // The work may be meant for another project than the one that is open.
  const projects = [...new Set(findings.flatMap(({ project }) => project ?? []))];
  const more = projects.length > MAX_PROJECTS ? ` and ${projects.length - MAX_PROJECTS} more` : "";
  const where = projects.length > 0 ? `, for ${projects.slice(0, MAX_PROJECTS).join(", ")}${more}` : "";
  const needsRepair = findings.some(({ kind, remedy }) => kind !== "unintegrated_work" || remedy.includes("--repair`"));
  const repair = needsRepair ? ", or clean up with /subagents audit repair" : "";
  return plain(`Subagents: ${summary}${where}. See /subagents audit${repair}.`);
}
