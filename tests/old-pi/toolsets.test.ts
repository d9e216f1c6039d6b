// Changing the toolset of a running session, on the oldest supported Pi and the pinned one.

import assert from "node:assert/strict";
import { join } from "node:path";
import { PI } from "../../tools/rig/sandbox.ts";
import { fixture, withParent } from "../support/scenario.ts";

for (const [which, pi] of Object.entries({ oldest: join(import.meta.dirname, "node_modules/.bin/pi"), pinned: PI })) {
  withParent(
    `the ${which} Pi takes another toolset at a reload, and keeps it in a new session`,
    async (parent, box) => {
      const offered = async () => (await parent.turn()).toolNames.filter((name) => /^(subagent|spawn)/.test(name));
      assert.deepEqual(await offered(), ["subagent"]);
      await parent.finish();
      box.write("agent/subagents.json", { toolset: "codex" });
      await parent.command("/do-reload");
      assert.deepEqual(await offered(), ["spawn_agent"]);

      await parent.call("spawn_agent", { task_name: "one", message: "[[one]] Work." });
      (await box.model.next("one")).say("forty-two");
      assert.equal((await parent.call("wait_agent", {})).child.output, "forty-two");
      assert.deepEqual(await parent.finish(), []);
      await parent.send("new_session");
      assert.deepEqual(await offered(), ["spawn_agent"]);
      assert.deepEqual(parent.notifications, []);
    },
    { pi, args: ["-e", fixture("controls")] },
  );
}
