// Tells the user of a new Pi about work in this project that other sessions left running, or that was cut short.

import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { listWork, shellCommand, shellWord } from "../client/shell.ts";
import { plain } from "../ui/text.ts";
import type { SessionWork, Work } from "../wire.ts";
import type { ParentSession } from "./session.ts";

/** Work that was cut short longer ago has most likely been given up. `pi-sub ps --all` still lists it. */
const RECENT_MS = 24 * 60 * 60 * 1000;
const MAX_SESSIONS = 3;

export function registerOtherSessions(pi: ExtensionAPI, session: ParentSession): void {
  let listing: AbortController | undefined;
  pi.on("session_start", ({ reason }, ctx) => {
    if (listing || reason === "reload" || !ctx.hasUI || !existsSync(join(getAgentDir(), "subagents"))) return;
    listing = new AbortController();
    // This is not awaited, so the prompt never waits. If it cannot run, `/subagents others` says why.
    listWork(ctx.cwd, listing.signal)
      .then((sessions) =>
        mention(
          sessions.filter((it) => isOther(it, session)),
          ctx.mode === "tui",
        ),
      )
      .then((text) => text && ctx.ui.notify(plain(text), "info"))
      .catch(() => {});
  });
  pi.on("session_shutdown", () => listing?.abort());
}

/** The other sessions that have work running, those of this project first. */
export async function runningElsewhere(session: ParentSession, cwd: string): Promise<SessionWork[]> {
  const others = (await listWork()).filter((it) => isOther(it, session));
  return others.toSorted((a, b) => Number(b.project === cwd) - Number(a.project === cwd));
}

function isOther({ journal }: SessionWork, session: ParentSession): boolean {
  return basename(journal) !== basename(session.journalDir ?? "");
}

function mention(sessions: SessionWork[], hasHub: boolean): string {
  const isTop = (work: Work) => work.parent === undefined;
  const isRecent = ({ status, finishedAt = 0 }: Work) => status === "cut_short" && Date.now() - finishedAt < RECENT_MS;
  const running = sessions.flatMap(({ work }) => work.filter((it) => isTop(it) && /queued|running/.test(it.status)));
  const see = hasHub ? "/subagents others" : `${shellCommand()} ps`;
  const lines =
    running.length > 0 ? [`Subagents of another session are running here: ${titles(running)}. See ${see}`] : [];
  for (const { work, sessionFile } of sessions.filter(({ work }) => work.some(isRecent)).slice(-MAX_SESSIONS)) {
    if (!sessionFile || !existsSync(sessionFile)) continue;
    const how = `pi --session ${shellWord(sessionFile)}, then /subagents continue`;
    lines.push(`Subagents were cut short here: ${titles(work.filter(isRecent))}. To carry on: ${how}`);
  }
  return lines.join("\n");
}

function titles(work: Work[]): string {
  const named = work.slice(0, 2).map(({ handle, title }) => `${handle} (${title})`);
  return named.join(", ") + (work.length > 2 ? ` and ${work.length - 2} more` : "");
}
