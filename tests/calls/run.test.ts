import assert from "node:assert/strict";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import { until } from "../../tools/rig/wait.ts";
import { withParent } from "../support/scenario.ts";

withParent("run returns a real child's report, charges it, and leaves nothing behind", async (parent, box) => {
  box.write("project/note.txt", "the answer is 42");
  const running = parent.subagent({ command: "run", prompt: "[[reader]] What does note.txt say?" });
  (await box.model.next("reader")).call("read", { path: "note.txt" });
  const second = await box.model.next("reader");
  second.say(`It says: ${second.news[0]}`);

  const { text, isError, child } = await running;
  assert.equal(isError, false);
  assert.equal(child.handle, "sa-1");
  assert.equal(child.state.outcome, "completed");
  assert.equal(child.output, "It says: the answer is 42");
  assert.match(text, /^sa-1 completed in .*\n\nIt says: the answer is 42$/s);
  assert.deepEqual(await parent.finish(), []);
  assert.equal(await parent.chargedTokens(), 2 * CHILD_TOKENS);

  await parent.quit();
  await until("the daemon to exit by itself", () => box.processes().length === 0);
  assert.deepEqual(box.locks(), []);
});
