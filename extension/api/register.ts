// The API on `pi.events`. It uses the channels of two other packages, so that what was written for them works.
// What answers the requests loads on first use, so that Pi starts no slower.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ParentSession } from "../session/session.ts";
import type { Service } from "./service.ts";
import type { SubagentRequests } from "./types.ts";

const CHANNELS: (keyof SubagentRequests)[] = [
  "subagents:rpc:ping",
  "subagents:rpc:spawn",
  "subagents:rpc:stop",
  "subagents:rpc:consume",
  "subagents:rpc:snapshot",
];
/** `@tintinweb/pi-subagents` leaves this when it is loaded too. */
const OTHER_PACKAGE = Symbol.for("pi-subagents:manager");

/** Call this after the tools are registered. */
export function registerApi(pi: ExtensionAPI, session: ParentSession): void {
  const closing = new AbortController();
  let started: ExtensionContext | undefined;
  let loading: Promise<Service> | undefined;
  const service = () => {
    loading ??= import("./service.ts").then(({ Service }) => new Service(pi, session, () => started, closing.signal));
    return loading;
  };
  // If the package that owns a channel is there too, both would start the subagent that is asked for.
  const ownsChannels = () => !(OTHER_PACKAGE in globalThis);
  const ownsV1 = () => !started || session.toolset.tools.length > 0;
  const listen = (channel: string, isOurs: () => boolean, answer: (payload: unknown) => Promise<void>) => {
    // A session that has closed can no longer reply, and there is nobody left to tell.
    const stop = pi.events.on(channel, (payload) => void (isOurs() && answer(payload).catch(() => {})));
    closing.signal.addEventListener("abort", stop);
  };

  for (const channel of CHANNELS) {
    listen(channel, ownsChannels, async (payload) =>
      (await import("./rpc.ts")).answer(await service(), channel, payload),
    );
  }
  listen("subagents:rpc:v1:request", ownsV1, async (payload) =>
    (await import("./rpc-v1.ts")).answer(await service(), payload),
  );

  session.onConnect(
    () =>
      void service().then(
        (it) => it.follow(),
        () => {},
      ),
  );
  pi.on("session_start", (_event, ctx) => {
    if (started) return;
    started = ctx;
    if (ownsChannels()) pi.events.emit("subagents:ready", {});
    if (ownsV1()) pi.events.emit("subagents:rpc:v1:ready", { version: 1 });
  });
  pi.on("session_shutdown", () => closing.abort());
}
