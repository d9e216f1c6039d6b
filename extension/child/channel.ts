// A child talks to the daemon over its own RPC streams. It sends a request as a status, and the answer comes back as a
// command.

import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ChildRequest, Envelope, Message, Reply } from "../wire.ts";

const ASK = "pi-subagents-ask";
const ANSWER = "pi-subagents-answer";
const ENDED: Reply = { type: "ended" };
const MAX_REQUEST_BYTES = 60 << 20;
const TOO_LONG: Reply = {
  type: "refused",
  code: "invalid",
  field: null,
  message: "the call is larger than 60 MiB\nhint: put the material in a file, and name the file instead",
};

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
    const json = JSON.stringify({ id, request } satisfies Envelope<ChildRequest>);
    // The daemon skips a line that is far too long, and would never answer it.
    if (Buffer.byteLength(json) > MAX_REQUEST_BYTES) return Promise.resolve(TOO_LONG);
    const cancel = () => void this.ask(ctx, { type: "cancel", call: id });
    signal?.addEventListener("abort", cancel);
    return new Promise((resolve) => {
      this.#pending.set(id, (reply) => {
        this.#pending.delete(id);
        signal?.removeEventListener("abort", cancel);
        resolve(reply);
      });
      ctx.ui.setStatus(ASK, json);
    });
  }
}
