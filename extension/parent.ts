// The parent half. It adapts Pi to the daemon and draws; every rule lives in Rust.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerAuditWarning } from "./commands/audit.ts";
import { registerCommands } from "./commands/register.ts";
import { registerCharging } from "./session/charging.ts";
import { registerDelivery } from "./session/delivery.ts";
import { registerFirstBuild } from "./session/first-build.ts";
import { unsupportedHost } from "./session/host.ts";
import { registerInput } from "./session/input.ts";
import { findProjectExtensions } from "./session/project-extensions.ts";
import { ParentSession } from "./session/session.ts";
import { registerWarmStart } from "./session/warm-start.ts";
import { registerWorkflows } from "./session/workflows.ts";
import { disableStrictTools } from "./tools/strict.ts";
import { registerTool } from "./tools/tool.ts";
import { registerUi } from "./ui/index.ts";

export function registerParent(pi: ExtensionAPI): void {
  const need = unsupportedHost();
  if (need) throw new Error(need);

  const session = new ParentSession(pi);
  pi.on("session_start", (_event, ctx) => session.start(ctx));
  pi.on("session_start", (_event, ctx) => findProjectExtensions(ctx));
  pi.on("session_tree", () => session.stopOwned());
  pi.on("session_shutdown", () => session.close());
  pi.on("tool_call", async (event, ctx) => {
    if (event.toolName !== "edit" && event.toolName !== "write") return undefined;
    const guarded = import("./tools/write-guard.ts").then(({ guardWrite }) => guardWrite(event, ctx.cwd));
    // Pi blocks a call whose hook throws, and a fault of ours must never stop the user's own edits.
    return guarded.catch(() => undefined);
  });
  const ui = registerUi(pi, session);
  registerTool(pi, session, ui);
  disableStrictTools(pi, () => session.toolset.tools);
  registerWarmStart(pi, session);
  registerCharging(pi, session);
  registerDelivery(pi, session);
  registerInput(pi, session);
  registerWorkflows(pi, session);
  registerCommands(pi, session, ui);
  registerAuditWarning(pi, session);
  registerFirstBuild(pi, () => session.toolset.tools);
}
