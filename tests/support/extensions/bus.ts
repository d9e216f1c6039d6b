// Another extension: it shows each event as a notification, and emits what it is told to.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const EVENTS = [
  ...["ready", "created", "started", "completed", "failed"].map((name) => `subagents:${name}`),
  ...["async-started", "async-complete"].map((name) => `subagent:${name}`),
];

export default function bus(pi: ExtensionAPI): void {
  let started: ExtensionContext | undefined;
  const show = (channel: string) => (data: unknown) => started?.ui.notify(JSON.stringify({ channel, data }));
  pi.on("session_start", (_event, ctx) => {
    started = ctx;
  });
  for (const channel of EVENTS) pi.events.on(channel, show(channel));
  pi.events.on("subagents:completed", (data) => {
    const { id, description } = data as { id: string; description: string };
    if (description === "consumed") pi.events.emit("subagents:rpc:consume", { requestId: "consume", agentId: id });
  });
  pi.registerCommand("emit", {
    async handler(json) {
      const [channel, payload, replyChannel] = JSON.parse(json);
      const reply = await new Promise((resolve) => {
        const stop = pi.events.on(replyChannel, (data) => {
          stop();
          resolve(data);
        });
        pi.events.emit(channel, payload);
      });
      show("reply")(reply);
    },
  });
}
