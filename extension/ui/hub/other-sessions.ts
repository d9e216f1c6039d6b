// The Hub on the children of other sessions, one session at a time.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { visit } from "../../client/visitor.ts";
import type { SessionWork } from "../../wire.ts";
import { TICK_MS } from "../child-table.ts";
import { FULL_SCREEN, overlay } from "../overlay.ts";
import { Roster } from "../roster.ts";
import { subscribe } from "../subscription.ts";
import { messageOf } from "../text.ts";
import { controlsFor } from "./actions.ts";
import { Hub } from "./hub.ts";

/** Returns true if the user went on past the last session, and false if they closed the Hub. */
export async function browse(ctx: ExtensionContext, sessions: SessionWork[], closing: AbortSignal): Promise<boolean> {
  for (const [at, session] of sessions.entries()) {
    const title = `Other session ${at + 1}/${sessions.length} · ${session.project ?? session.session}`;
    if (!(await show(ctx, session, title, closing))) return false;
  }
  return true;
}

async function show(ctx: ExtensionContext, { journal }: SessionWork, title: string, closing: AbortSignal) {
  const [client, roster, leaving] = [visit(journal), new Roster(), new AbortController()];
  const daemon = { hasJournal: true, request: client.request.bind(client) };
  let wantsNext = false;
  let ticker: NodeJS.Timeout | undefined;
  try {
    await overlay(ctx, FULL_SCREEN, closing, (stage) => {
      ticker = setInterval(() => stage.tui.requestRender(), TICK_MS).unref();
      // A child's questions are for the user of its own session.
      subscribe(daemon, { type: "roster" }, leaving.signal, (update, isWhole) => {
        if (update.type === "roster") roster.update(update.rows, [], isWhole);
      }).catch((error: unknown) => {
        roster.problem = messageOf(error);
      });
      const nextSession = async () => {
        wantsNext = true;
        stage.close();
      };
      return new Hub(stage, { roster, daemon, actions: controlsFor(daemon), title, nextSession });
    });
  } finally {
    clearInterval(ticker);
    leaving.abort();
    client.close();
  }
  return wantsNext;
}
