// Signed thinking in a conversation that a child takes over. The scripted model answers 400 where a provider would.

import assert from "node:assert/strict";
import type { ModelRequest } from "../../tools/rig/model.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { withParent } from "../support/scenario.ts";

const files = { "project/fact.txt": "A fact." };

/** How many of the replies in a request still have their thinking. */
function thoughts({ raw }: ModelRequest): number {
  return raw.match(/"(signature|encrypted_content|thoughtSignature)":/g)?.length ?? 0;
}

/** Runs a child that thinks, reads a file, thinks again and answers. Returns its first and last request. */
async function think(parent: Parent, box: Sandbox, prompt: string, fields: object) {
  const requests: ModelRequest[] = [];
  box.model.script = (request) => {
    if (!request.userTexts.includes(`Task:\n${prompt}`)) return;
    request.thinks = true;
    if (requests.push(request) === 1) request.call("read", { path: "fact.txt" });
    else request.say("Thought through.");
  };
  const { child, text } = await parent.subagent({ command: "run", prompt, ...fields });
  assert.equal(child.state.outcome, "completed", text);
  const [first, last] = requests as [ModelRequest, ModelRequest];
  assert.equal(thoughts(last), thoughts(first) + 1, "the thinking of the task under way must come back");
  return { handle: child.handle, first, last };
}

async function parentThinks(parent: Parent): Promise<void> {
  (await parent.turn()).thinks = true;
  await parent.call("read", { path: "fact.txt" });
  assert.equal(thoughts(await parent.turn()), 1);
}

for (const provider of ["anthropicGateway", "chatGateway", "responsesGateway", "gemini"] as const) {
  withParent(
    `on ${provider}, a fork and a resume leave out only the thinking that was signed under another prompt`,
    async (parent, box) => {
      await parentThinks(parent);
      const fork = await think(parent, box, "Fork.", { context: "fork", tools: ["read"] });
      assert.equal(thoughts(fork.first), 0);
      assert.match(fork.first.raw, /A fact\./);
      assert.match(fork.first.userTexts.at(-2) ?? "", /conversation so far is your parent's/);
      // What remains does not depend on the format.
      if (provider !== "anthropicGateway") return;

      const same = await think(parent, box, "As before.", { resume: fork.handle, tools: ["read"] });
      assert.equal(thoughts(same.first), 2);
      box.write("project/AGENTS.md", "A new rule.");
      const changed = await think(parent, box, "Under a new rule.", { resume: same.handle, tools: ["read"] });
      assert.equal(thoughts(changed.first), 0);
    },
    { provider, files },
  );
}

withParent(
  "a model that is told of changes after the history keeps its parent's thinking, and so its prompt cache",
  async (parent, box) => {
    await parentThinks(parent);
    const { first } = await think(parent, box, "Fork.", { context: "fork", tools: ["read"] });
    assert.deepEqual([thoughts(first), first.toolNames], [1, ["read"]]);
  },
  { provider: "anthropic", files },
);
