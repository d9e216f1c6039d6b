// Tools that do what other people's extensions do.

import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionToolContext, ToolDefinition } from "@earendil-works/pi-coding-agent";

type Args = { name?: string; args?: object };
type Answer = (args: Args, ctx: ExtensionToolContext) => string | Promise<string>;

const cost = { input: 0.5, output: 0, cacheRead: 0, cacheWrite: 0, total: 0.5 };
const usage = { input: 70, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 70, cost };

export default function tools(pi: ExtensionAPI): void {
  const register = (name: string, answer: Answer, definition: Partial<ToolDefinition> = {}, result = () => ({})) =>
    pi.registerTool({
      name,
      label: name,
      description: name,
      parameters: { type: "object", properties: {} } as ToolDefinition["parameters"],
      async execute(_id, args, _signal, _onUpdate, ctx) {
        return { content: [{ type: "text", text: await answer(args as Args, ctx) }], details: {}, ...result() };
      },
      ...definition,
    });

  for (const name of ["web_search", "web_fetch", "web_research", "resolve-library-id", "query-docs"])
    register(name, () => "found");
  register("undeclared", () => "undeclared ran", { exposure: "deferred" });
  register(
    "paid",
    () => "paid",
    {},
    () => ({ usage }),
  );
  register(
    "huge",
    () => "huge ran",
    {},
    () => ({ details: { bulk: "x".repeat(20_000_000) } }),
  );
  register("ask", async (_args, ctx) => `approved: ${await ctx.ui.confirm("Delete everything?", "Really")}`);
  register("nest", async ({ name = "", args = {} }, ctx) => {
    const { isError, result } = await ctx.executeTool(name, args);
    return `${isError ? "refused" : "ran"}: ${JSON.stringify(result.content)}`;
  });

  if (!process.env.PI_SUBAGENT_RUN_ID) {
    register("parent_only", () => "parent_only ran");
    register("late", () => "late ran");
    return;
  }
  register("child_only", () => "child_only ran", { exposure: "deferred" });
  pi.on("session_start", (_event, ctx) => {
    const isAwaited = () => JSON.stringify(ctx.sessionManager.getEntries()).includes('"missing":["late"]');
    // Only once the probe has found it missing, so that it is late however slow the machine.
    void (async () => {
      while (!isAwaited()) await sleep(20, undefined, { ref: false });
      register("late", () => "late ran");
    })().catch(() => {});
  });
}
