// The child's line to the daemon: requests go out as a status, and answers come back as a command.

import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ChildEnvelope, ChildRequest, Message, Reply } from "../wire.ts";

const ASK = "pi-subagents-ask";
const ANSWER = "pi-subagents-answer";
const ENDED: Reply = { type: "ended" };

export class ChildChannel {
  readonly #pending = new Map<string, (reply: Reply) => void>();
  #isClosed = false;

  constructor(pi: ExtensionAPI) {
    pi.registerCommand(ANSWER, {
      description: "Used by the parent to answer this subagent",
      handler: async (args) => {
        const message: Message = JSON.parse(args);
        if (message.type === "reply") this.#pending.get(message.id)?.(message.reply);
      },
    });
    pi.on("session_shutdown", () => {
      this.#isClosed = true;
      for (const settle of this.#pending.values()) settle(ENDED);
    });
  }

  ask(ctx: ExtensionContext, request: ChildRequest, signal?: AbortSignal): Promise<Reply> {
    if (this.#isClosed) return Promise.resolve(ENDED);
    const id = randomUUID();
    const cancel = () => void this.ask(ctx, { type: "cancel", call: id });
    signal?.addEventListener("abort", cancel);
    return new Promise((resolve) => {
      this.#pending.set(id, (reply) => {
        this.#pending.delete(id);
        signal?.removeEventListener("abort", cancel);
        resolve(reply);
      });
      ctx.ui.setStatus(ASK, JSON.stringify({ id, request } satisfies ChildEnvelope));
    });
  }
}
