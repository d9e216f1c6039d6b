// The parent half. It adapts Pi to the daemon and draws; every rule lives in Rust.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerApi } from "./api/register.ts";
import { registerAuditWarning } from "./commands/audit.ts";
import { registerCommands } from "./commands/register.ts";
import { registerCharging } from "./session/charging.ts";
import { registerDelivery } from "./session/delivery.ts";
import { registerFirstBuild } from "./session/first-build.ts";
import { unsupportedHost } from "./session/host.ts";
import { registerInput } from "./session/input.ts";
import { registerMentions } from "./session/mentions.ts";
import { registerOtherSessions } from "./session/other-sessions.ts";
import { findProjectExtensions } from "./session/project-extensions.ts";
import { registerQuitting } from "./session/quitting.ts";
import { ParentSession } from "./session/session.ts";
import { isShellHost, registerShellHost } from "./session/shell-host.ts";
import { registerWarmStart } from "./session/warm-start.ts";
import { registerWorkflows } from "./session/workflows.ts";
import { disableStrictTools } from "./tools/strict.ts";
import { registerTool } from "./tools/tool.ts";
import { registerUi } from "./ui/index.ts";

export function registerParent(pi: ExtensionAPI): void {
  const need = unsupportedHost();
  if (need) throw new Error(need);

  const session = new ParentSession(pi);
  const isHost = isShellHost();
  pi.on("session_start", (_event, ctx) => session.start(ctx));
  pi.on("session_start", (_event, ctx) => findProjectExtensions(ctx));
  pi.on("session_tree", async () => void (await session.stopOwned()));
  registerQuitting(pi, session);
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
  if (isHost) registerShellHost(pi, session);
  else registerDelivery(pi, session);
  registerMentions(pi, session, ui);
  registerInput(pi, session);
  registerApi(pi, session);
  // A host carries on only what `pi-sub` names.
  if (!isHost) registerWorkflows(pi, session);
  registerCommands(pi, session, ui);
  if (!isHost) registerAuditWarning(pi, session);
  if (!isHost) registerOtherSessions(pi, session);
  registerFirstBuild(pi, () => session.toolset.tools);
}
