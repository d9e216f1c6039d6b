// What the extension does in a Pi that `pi-sub` has started: it makes that program's calls, and never asks a model.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../ui/text.ts";
import type { FieldNames, Reply } from "../wire.ts";
import { exitAtOnceWhenDismissed } from "./exit.ts";
import { collectedBy, NOTICE } from "./ledger.ts";
import type { ParentSession } from "./session.ts";

const COMMAND = "subagents-host";

interface HostRequest {
  args: object;
  /** Names a new session. */
  title?: string;
  fieldNames?: FieldNames;
}

/** Removes the variable, so that a Pi which a child starts does not take itself for a host. */
export function isShellHost(): boolean {
  const isHost = process.env.PI_SUB_HOST !== undefined;
  delete process.env.PI_SUB_HOST;
  return isHost;
}

export function registerShellHost(pi: ExtensionAPI, session: ParentSession): void {
  exitAtOnceWhenDismissed(pi);
  pi.registerCommand(COMMAND, {
    description: "For pi-sub",
    async handler(json, ctx) {
      const call = async (): Promise<Reply> => {
        const { callWithoutModel, saveSession } = await import("./by-user.ts");
        const { args, title, fieldNames }: HostRequest = JSON.parse(json);
        const reply = await callWithoutModel(pi, session, ctx, args, fieldNames);
        if (reply.type !== "result") return reply;
        if (title) saveSession(ctx, `I started this from a shell: ${title}`);
        if (reply.details.command === "wait") {
          const { text: content, details } = reply;
          pi.sendMessage({ customType: NOTICE, content, display: true, details }, { triggerTurn: false });
          await session.request({ type: "record", seen: { collected: collectedBy(details), charged: [] } });
        }
        return reply;
      };
      const reply = await call().catch(
        (error: unknown): Reply => ({ type: "refused", code: "failed", field: null, message: messageOf(error) }),
      );
      ctx.ui.setStatus(COMMAND, JSON.stringify({ journal: session.journalDir, reply }));
    },
  });
}
