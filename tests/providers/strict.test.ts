// Our tools go to the Responses API with `strict: false`, and nobody else's are touched.

import assert from "node:assert/strict";
import type { ModelRequest } from "../../tools/rig/model.ts";
import { fixture, withParent } from "../support/scenario.ts";
import { spawn } from "../support/steps.ts";

const LEAD = "---\ndescription: Leads\ntools: nest\nspawn: scout\nmessaging: true\n---\nYou lead.\n";
const args = ["-e", fixture("tools")];

function lenientTools({ body }: ModelRequest): string[] {
  return (body.tools ?? []).flatMap((tool) => (tool.function.strict === false ? [tool.function.name] : [])).sort();
}

for (const provider of ["codex", "responsesGateway"] as const) {
  withParent(
    `on ${provider}, a parent's and a child's tools are not strict`,
    async (parent, box) => {
      const first = await parent.turn();
      assert.deepEqual([lenientTools(first), first.toolNames.includes("nest")], [["subagent"], true]);
      const { request } = await spawn(parent, box, "lead", { agent: "lead", resultSchema: { type: "object" } });
      assert.deepEqual(request.toolNames, ["message", "nest", "subagent", "submit_result"]);
      assert.deepEqual(lenientTools(request), ["message", "subagent", "submit_result"]);
    },
    { provider, args, files: { "agent/agents/lead.md": LEAD, "agent/subagents.json": { maxDepth: 2 } } },
  );
}

for (const toolset of ["roles", "delegate", "codex"]) {
  withParent(
    `no tool of the ${toolset} toolset is strict`,
    async (parent) => {
      const request = await parent.turn();
      const ours = request.toolNames.filter((name) => !["bash", "edit", "read", "write"].includes(name));
      assert.ok(ours.length > 1);
      assert.deepEqual(lenientTools(request), ours);
    },
    { provider: "codex", files: { "agent/subagents.json": { toolset } } },
  );
}
