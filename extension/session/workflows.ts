// Gives the daemon what only a live Pi has, so that a workflow can go on: the environment, and the user's consent.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { plain } from "../ui/text.ts";
import type { Approval, Host, WorkflowControl } from "../wire.ts";
import { describeHost } from "./host.ts";
import type { ParentSession } from "./session.ts";

/** The parent as a launch describes it. A child has no use for the tools that need this session's daemon. */
export function hostOf(pi: ExtensionAPI, session: ParentSession, ctx: ExtensionContext): Host {
  const host = describeHost(pi, ctx);
  return { ...host, activeTools: host.activeTools.filter((name) => !session.toolset.tools.includes(name)) };
}

export function registerWorkflows(pi: ExtensionAPI, session: ParentSession): void {
  // Pi sends this once every extension has started, so all tools and models are known by then.
  pi.on("resources_discover", (_event, ctx) => {
    if (session.hasJournal)
      session.tell({ type: "workflow", control: { action: "reopen", host: hostOf(pi, session, ctx) } });
    return undefined;
  });

  let asking: { id: string; withdraw: AbortController } | undefined;
  session.onInbox((ctx) => {
    if (asking && !session.approvals.some(({ id }) => id === asking?.id)) {
      asking.withdraw.abort();
      asking = undefined;
    }
    const [next] = session.approvals;
    if (asking || !next) return;
    asking = { id: next.id, withdraw: new AbortController() };
    // If the session closes meanwhile, the workflow stays paused and is asked about again.
    ask(next, ctx, asking.withdraw.signal).catch(() => {});
  });

  async function ask({ handle, question }: Approval, ctx: ExtensionContext, signal: AbortSignal): Promise<void> {
    const agrees = await ctx.ui.confirm("Run a large workflow?", plain(question), { signal });
    if (signal.aborted) return;
    const host = hostOf(pi, session, ctx);
    const control: WorkflowControl = agrees
      ? { action: "continue", ids: [handle], host }
      : { action: "pause", id: handle };
    await session.request({ type: "workflow", control });
  }
}
