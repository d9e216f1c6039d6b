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
import { Link } from "./session/session.ts";
import { registerWarmStart } from "./session/warm-start.ts";
import { disableStrictTools } from "./tools/strict.ts";
import { registerTool } from "./tools/tool.ts";
import { registerUi } from "./ui/index.ts";

export function registerParent(pi: ExtensionAPI): void {
  const need = unsupportedHost();
  if (need) throw new Error(need);

  const link = new Link(pi);
  pi.on("session_start", (_event, ctx) => link.start(ctx));
  pi.on("session_start", (_event, ctx) => findProjectExtensions(ctx));
  pi.on("session_tree", () => link.stopOwned());
  pi.on("session_shutdown", () => link.close());
  // Before the others' handlers, which must not announce what this turn has collected.
  pi.on("turn_end", () => link.settleTurn());
  pi.on("tool_call", async (event, ctx) => {
    if (event.toolName !== "edit" && event.toolName !== "write") return undefined;
    const guarded = import("./tools/write-guard.ts").then(({ guardWrite }) => guardWrite(event, ctx.cwd));
    // Pi blocks a call whose hook throws, and a fault of ours must never stop the user's own edits.
    return guarded.catch(() => undefined);
  });
  const ui = registerUi(pi, link);
  registerTool(pi, link, ui);
  disableStrictTools(pi, () => link.toolset.tools);
  registerWarmStart(pi, link);
  registerCharging(pi, link);
  registerDelivery(pi, link);
  registerInput(pi, link);
  registerCommands(pi, link, ui);
  registerAuditWarning(pi, link);
  registerFirstBuild(pi, () => link.toolset.tools);
}
