// Print and JSON mode, in which Pi exits as soon as it has settled.

import assert from "node:assert/strict";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { inSandbox } from "../support/scenario.ts";
import { useTool } from "../support/steps.ts";

/** Has a piped Pi spawn a child. `cat` ends only when nothing holds the pipe any more. */
async function delegate(box: Sandbox, flags: string, fields: object = {}) {
  const finished = box.exec("bash", ["-c", `set -o pipefail; "$0" ${flags} "[[parent]] Go." | cat`, box.pi]);
  const launch = { command: "spawn", prompt: "[[child]] Work.", ...fields };
  const request = await useTool(box, await box.model.next("parent"), "subagent", launch);
  return { finished, request };
}

for (const flags of ["--print", "--mode json"]) {
  inSandbox(`with ${flags}, Pi waits for its child, is told of it, and closes its pipe`, async (box) => {
    const { finished, request } = await delegate(box, flags);
    request.say("Started it.");
    (await box.model.next("child")).say("forty-two");
    const told = await box.model.next("parent");
    told.say(`It is ${told.news[0]?.split("\n").at(-1)}.`);

    const { code, stdout, stderr } = await finished;
    assert.deepEqual([code, stderr], [0, ""]);
    if (flags === "--print") assert.equal(stdout, "It is forty-two.\n");
    else
      assert.equal(
        stdout
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line).type)
          .at(-1),
        "agent_settled",
      );
    await until("the daemon to exit", () => box.processes().length === 0);
  });
}

inSandbox("a one-shot Pi leaves a detached child working, and the next one collects it", async (box) => {
  const { finished, request } = await delegate(box, "--print", { detach: true });
  request.say("Left it.");
  const { stderr, ...exit } = await finished;
  assert.deepEqual(exit, { code: 0, stdout: "Left it.\n" });
  assert.match(stderr, /^Subagents still working: sa-1\./);
  (await box.model.next("child")).say("forty-two");
  await until("the daemon to exit", () => box.processes().length === 0);

  const again = box.exec(box.pi, ["--print", "--continue", "And?"]);
  const told = await box.model.next("parent");
  assert.match(String(told.news), /\nsa-1 completed .*forty-two$/s);
  told.say("Read.");
  assert.equal((await again).code, 0);
});

inSandbox("a one-shot Pi whose own model fails stops its child and exits", async (box) => {
  const { finished, request } = await delegate(box, "--print --no-session");
  await box.model.next("child");
  request.fail(401, "bad key");
  assert.equal((await finished).code, 1);
  await until("every process to exit", () => box.processes().length === 0);
  assert.deepEqual(box.locks(), []);
});
