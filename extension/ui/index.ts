// Registers the terminal views. Each loads when it is first needed, so that Pi starts no slower.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NOTICE } from "../session/ledger.ts";
import type { ParentSession } from "../session/session.ts";
import { type Progress, renderNotice, showProgressWith } from "./card.ts";
import type { Live } from "./live.ts";
import { messageOf, plain } from "./text.ts";

export interface Ui {
  /** The live views. Only a terminal has them. */
  live(): Promise<Live> | undefined;
}

export function registerUi(pi: ExtensionAPI, session: ParentSession): Ui {
  let terminal: ExtensionContext | undefined;
  let loading: Promise<Live> | undefined;
  const load = async (ctx: ExtensionContext) => {
    const live = new (await import("./live.ts")).Live(pi, session, ctx);
    showProgressWith((joining, width) => live.progress(joining, width));
    return live;
  };
  const live = () => {
    loading ??= terminal && load(terminal);
    return loading;
  };
  const warn = (error: unknown) => terminal?.ui.notify(plain(`Subagents: ${messageOf(error)}`), "warning");

  pi.on("session_start", (_event, ctx) => {
    if (ctx.mode === "tui") terminal = ctx;
  });
  pi.on("session_shutdown", async () => {
    const loaded = loading;
    [terminal, loading] = [undefined, undefined];
    (await loaded)?.close();
  });
  session.onConnect(() => {
    live()
      ?.then((it) => it.follow())
      .catch(warn);
  });
  // The widget leaves out the children that an open call's card shows.
  pi.on("tool_execution_update", async ({ toolCallId, partialResult }) => {
    const { joining }: Partial<Progress> = partialResult?.details ?? {};
    if (joining) (await live())?.roster.setOpenCall(toolCallId, joining);
  });
  pi.on("tool_execution_end", async ({ toolCallId }) => (await loading)?.roster.setOpenCall(toolCallId));
  pi.registerMessageRenderer(NOTICE, renderNotice);
  pi.registerShortcut("alt+a", {
    description: "Open the subagent Hub",
    handler: async () => (await live())?.openHub(),
  });
  for (const name of ["subagents-setup", "subagent-profiles"]) {
    pi.registerCommand(name, {
      description: "See the subagent roles, and choose their models and effort",
      handler: async (_args, ctx) => (await import("./setup/open.ts")).openSetup(pi, ctx),
    });
  }
  return { live };
}
