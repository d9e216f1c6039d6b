// Pins the tools as a model receives them, since prompts and skills name their fields. The wording is free to change.

import type { ModelRequest } from "../../tools/rig/model.ts";
import { withParent } from "../support/scenario.ts";
import { assertSnapshot } from "../support/snapshot.ts";

const PI_TOOLS = ["read", "bash", "edit", "write", "grep", "find", "ls"];

function pin(name: string, { body }: ModelRequest): void {
  const ours = (body.tools ?? []).map((tool) => tool.function).filter((tool) => !PI_TOOLS.includes(tool.name));
  const schemas = ours.map(({ name, parameters }) => [name, parameters] as const).sort(([a], [b]) => (a < b ? -1 : 1));
  const unworded = (key: string, value: unknown) =>
    key === "description" && typeof value === "string" ? undefined : value;
  assertSnapshot(`tools-${name}.txt`, `${JSON.stringify(Object.fromEntries(schemas), unworded, 2)}\n`);
}

const all = { tools: ["read"], spawn: ["scout"], messaging: true, gated: true };

withParent("the subagent tool, and every tool of a child, keep their schemas", async (parent, box) => {
  pin("native", await parent.turn());

  box.write("agent/subagents.json", { maxDepth: 2, roles: { all } });
  await parent.subagent({ command: "spawn", agent: "all", prompt: "[[child]] Go.", resultSchema: { type: "string" } });
  pin("child", await box.model.next("child"));
  await parent.subagent({ command: "stop", id: "sa-1" });
});

for (const toolset of ["roles", "delegate", "codex"]) {
  withParent(`the ${toolset} toolset keeps its schemas`, async (parent) => pin(toolset, await parent.turn()), {
    files: { "agent/subagents.json": { toolset } },
  });
}
