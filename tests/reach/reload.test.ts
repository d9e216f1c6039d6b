// Children outlive `/reload`, and the user is told what a quit does to them.

import assert from "node:assert/strict";
import { Parent } from "../../tools/rig/parent.ts";
import { kill } from "../../tools/rig/processes.ts";
import { fixture, withParent } from "../support/scenario.ts";
import { collect, configure, reopen, spawn, standing, status } from "../support/steps.ts";

const args = ["-e", fixture("controls")];

withParent(
  "running and queued children outlive reloads, wake the parent, are charged once and still end with it",
  async (parent, box) => {
    configure(box, { maxRunning: 1 });
    const first = await spawn(parent, box, "first");
    const { child: second } = await parent.subagent({ command: "spawn", prompt: "[[second]] Work." });
    await parent.finish();
    await parent.command("/do-reload");
    await parent.command("/do-reload");
    first.request.say("Still here.");
    assert.match((await parent.nextRequest()).userTexts.join(), /Still here/);
    await box.model.next("second");
    await parent.finish();
    await parent.command("/do-reload");
    const entries = await parent.send<{ entries: { type: string }[] }>("get_entries");
    assert.equal(entries.entries.filter(({ type }) => type === "usage").length, 1);

    await parent.crash();
    assert.equal(standing((await collect(await reopen(parent, box), second.handle)).child), "cancelled parent_lost");
  },
  { args },
);

withParent(
  "a queued child outlives a reload and the death of its daemon",
  async (parent, box) => {
    configure(box, { maxRunning: 1 });
    await spawn(parent, box, "first");
    const { child } = await parent.subagent({ command: "spawn", prompt: "[[second]] Work.", wake: false });
    await parent.finish();
    await parent.command("/do-reload");
    for (const { pid } of box.daemons()) kill(pid);
    await box.model.next("second");
    assert.equal(standing((await status(parent, child.handle)).child), "running");
  },
  { args },
);

withParent("a quit says what stops and what works on, and the next Pi mentions both", async (parent, box) => {
  await spawn(parent, box, "attached", { description: "Fix the parser" });
  await spawn(parent, box, "detached", { description: "Write the docs", detach: true });
  await parent.finish();
  await parent.quit();
  const farewell = parent.notifications.join("\n");
  assert.match(farewell, /stopped: sa-1\. To carry on: pi --session \S+jsonl/);
  const [, program = ""] =
    /still working: sa-2\. To see or stop them: (\S+) ps/.exec(farewell) ?? assert.fail(farewell);
  assert.match((await box.exec(program, ["ps"])).stdout, /:sa-2 +running .* Write the docs/);

  const next = await Parent.start(box, [], "next");
  const said = await next.until("a mention", () => next.notifications.find((text) => text.includes("running")));
  assert.match(said, /running here: sa-2 \(Write the docs\)/);
  assert.ok(
    said.includes(`cut short here: sa-1 (Fix the parser). To carry on: pi --session ${parent.sessionFile}`),
    said,
  );
});
