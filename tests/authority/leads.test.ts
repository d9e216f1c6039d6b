// A lead cannot pass on more than it has.

import assert from "node:assert/strict";
import { script } from "../../tools/rig/fake/script.ts";
import { onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";

onBench("only a lead that can change any file can launch a gated role", async (bench) => {
  const leadWith = (tools: string[]) => ({ description: "Leads", tools, spawn: ["careful"] });
  const leads = { reader: leadWith(["read"]), patterned: leadWith(["Bash(git:*)"]), free: leadWith(["bash"]) };
  bench.settings({ maxDepth: 2, roles: { careful: { description: "Gated", gated: true }, ...leads } });
  const call = { command: "run", agent: "careful", prompt: script([{ say: "Done." }]) };
  const replies = [];
  for (const agent of Object.keys(leads)) {
    const lead = await Puppet.spawn(bench, { agent });
    const reply = await lead.take({ call });
    replies.push(reply.type === "refused" ? reply.code : reply.type);
    await lead.finish();
  }
  assert.deepEqual(replies, ["denied", "denied", "result"]);
});
