// `/subagents-setup`.

import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { setRole } from "../../client/config.ts";
import { overlay } from "../overlay.ts";
import { messageOf, plain } from "../text.ts";
import { describeRoles, readRoles } from "./listing.ts";
import { Panel, type Sources } from "./panel.ts";

export async function openSetup(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const show = (text: string, level: "info" | "error") =>
    ctx.hasUI ? ctx.ui.notify(plain(text), level) : console.log(plain(text));
  try {
    if (ctx.mode !== "tui") return show(describeRoles(ctx), "info");
    const sources: Sources = {
      cwd: ctx.cwd,
      models: ctx.modelRegistry.getAvailable().map((model) => ({
        id: `${model.provider}/${model.id}`,
        name: model.name,
        efforts: getSupportedThinkingLevels(model),
      })),
      parent: { model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`, effort: pi.getThinkingLevel() },
      read: () => readRoles(ctx),
      save: (role, field, value) => setRole(ctx, role, field, value),
    };
    await overlay(ctx, { anchor: "center", width: "100%" }, undefined, (stage) => new Panel(stage, sources));
  } catch (error) {
    show(messageOf(error), "error");
  }
}
