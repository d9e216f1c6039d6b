// Puts each child's usage into Pi's totals, in an entry that carries the child's id.

import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type ChargedDetails, USAGE_KIND } from "./ledger.ts";
import type { ParentSession } from "./session.ts";

export function registerCharging(pi: ExtensionAPI, session: ParentSession): void {
  if (typeof pi.appendUsage === "function") chargeAtOnce(pi, session);
  else chargeWithToolResults(pi, session);
}

function chargeAtOnce(pi: ExtensionAPI, session: ParentSession): void {
  // Should the file fail to show a charge, Pi's own totals still have it.
  const appended = new Set<string>();
  session.onInbox(() => {
    const due = session.uncharged.filter(({ id }) => !appended.has(id));
    for (const { id, handle, provider, model, usage } of due) {
      pi.appendUsage({ kind: USAGE_KIND, provider, model, usage, note: `${handle} ${id}` });
      appended.add(id);
    }
    if (due.length > 0) session.record();
  });
}

/** Before Pi 1.8, only a tool result can carry usage. */
function chargeWithToolResults(pi: ExtensionAPI, session: ParentSession): void {
  pi.on("tool_result", (event) => {
    const due = session.uncharged;
    if (event.parentToolCallId || due.length === 0) return undefined;
    const details = event.details ?? {};
    // The ids must land in the same entry as the usage, or a crash could part them.
    if (typeof details !== "object" || Array.isArray(details)) return undefined;
    const subagentCharges = due.map(({ id }) => id);
    for (const id of subagentCharges) session.handedOver.charged.add(id);
    return {
      details: { ...details, ...({ subagentCharges } satisfies ChargedDetails) },
      usage: [...due.map(({ usage }) => usage), ...(event.usage ? [event.usage] : [])].reduce(add),
    };
  });
}

function add(a: Usage, b: Usage): Usage {
  const optional = (key: "cacheWrite1h" | "reasoning" | "imageOutput") =>
    a[key] === undefined && b[key] === undefined ? {} : { [key]: (a[key] ?? 0) + (b[key] ?? 0) };
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    totalTokens: a.totalTokens + b.totalTokens,
    ...optional("cacheWrite1h"),
    ...optional("reasoning"),
    ...optional("imageOutput"),
    cost: {
      input: a.cost.input + b.cost.input,
      output: a.cost.output + b.cost.output,
      cacheRead: a.cost.cacheRead + b.cost.cacheRead,
      cacheWrite: a.cost.cacheWrite + b.cost.cacheWrite,
      total: a.cost.total + b.cost.total,
      ...(a.cost.totalFromProvider && b.cost.totalFromProvider ? { totalFromProvider: true } : {}),
    },
  };
}
