// A session whose Pi goes away and comes back.

import assert from "node:assert/strict";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import { kill } from "../../tools/rig/processes.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { fixture, WITHOUT_WAKE, withParent } from "../support/scenario.ts";
import {
  begin,
  collect,
  handlesIn,
  heardOf,
  notified,
  processesOf,
  quitAll,
  reopen,
  run,
  spawn,
  status,
} from "../support/steps.ts";

const setup = { args: ["-e", fixture("controls")], files: WITHOUT_WAKE };

/** A child with one paid request behind it, in a command that never ends. */
async function spawnStuck(parent: Parent, box: Sandbox) {
  const started = await spawn(parent, box, "stuck", { tools: ["bash"] });
  started.request.stream({ content: "Halfway." });
  started.request.call("bash", { command: "setsid --wait sleep 600" });
  await status(parent, started.handle, ({ activity }) => activity === "tool");
  await until("its command", () => box.processes().some(({ args }) => args[0] === "sleep"));
  return started;
}

const DEPARTURES: [how: string, cause: string, leave: (parent: Parent) => Promise<unknown>][] = [
  ["a quit", "shutdown", (parent) => parent.quit()],
  ["a kill", "parent_lost", (parent) => parent.crash()],
];

for (const [how, cause, leave] of DEPARTURES) {
  const name = `${how} stops all but the detached, and the session finds everything as it was`;
  withParent(
    name,
    async (first, box) => {
      await run(first, box, "read");
      const unread = await spawn(first, box, "unread");
      const stuck = await spawnStuck(first, box);
      const detached = await spawn(first, box, "detached", { detach: true });
      await first.finish();
      unread.request.say("unread report");
      await heardOf(first, unread.handle);

      await leave(first);
      if (cause === "parent_lost") await until("the cleanup", () => box.locks().length === 1);
      assert.deepEqual([processesOf(box, stuck.child), box.locks().length], [[], 1]);

      const parent = await reopen(first, box);
      const told = (await parent.turn()).news.join("\n");
      const why = cause === "parent_lost" ? "its parent died" : "its parent left";
      assert.match(told, new RegExp(`sa-2 completed, sa-3 cancelled \\(${why}\\).*still running: sa-4`, "s"));
      assert.deepEqual(await parent.finish(), []);
      assert.deepEqual(handlesIn((await parent.turn()).news), []);
      const { results } = (await parent.subagent({ command: "status" })).details;
      assert.deepEqual(
        results.map(({ handle, state, unread }) => `${handle} ${state.outcome ?? state.status} ${unread}`),
        ["sa-1 completed false", "sa-2 completed true", "sa-3 cancelled true", "sa-4 running false"],
      );
      assert.equal((await collect(parent, "sa-2")).child.output, "unread report");
      const { child } = await collect(parent, "sa-3");
      assert.deepEqual([child.state.cause, child.output, child.interruption?.currentTool], [cause, "Halfway.", "bash"]);
      assert.equal(box.model.of("stuck").length, 1);
      const resumed = await run(parent, box, "stuck", { resume: "sa-3" });
      assert.equal(resumed.child.handle, "sa-5");
      assert.match(resumed.request.raw, /Halfway/);

      await parent.subagent({ command: "steer", id: "sa-4", message: "One more." });
      detached.request.say("First.");
      (await box.model.next("detached")).say("Second.");
      assert.equal((await collect(parent, "sa-4")).child.output, "First.\n\nSecond.");
      assert.equal(await parent.chargedTokens(), 6 * CHILD_TOKENS);
    },
    setup,
  );
}

withParent(
  "going back in the tree stops children, and their reports remain",
  async (parent, box) => {
    const { handle, child } = await spawn(parent, box, "branch");
    const detached = await spawn(parent, box, "detached", { detach: true });
    await parent.finish();
    await parent.command("/do-rewind");
    assert.deepEqual([processesOf(box, child), detached.request.isOpen], [[], true]);
    assert.equal((await collect(parent, handle)).child.state.cause, "shutdown");
    assert.equal((await run(parent, box, "next")).child.handle, "sa-3");
  },
  setup,
);

withParent(
  "a new or forked session starts empty, and the result stays with its owner",
  async (parent, box) => {
    for (const [command, handle] of [
      ["new_session", "sa-2"],
      ["clone", "sa-3"],
      ["fork", "sa-3"],
    ] as const) {
      const { child } = await spawn(parent, box, "left");
      await parent.finish();
      const { messages } = await parent.send<{ messages: { entryId: string }[] }>("get_fork_messages");
      await parent.send(command, { entryId: messages.at(-1)?.entryId });
      assert.deepEqual(processesOf(box, child), []);
      assert.deepEqual(handlesIn((await parent.turn()).news), []);
      assert.equal((await parent.subagent({ command: "status" })).text, "No subagents.");
      assert.match((await collect(parent, child.handle)).text, /^unknown subagent/);
      const fresh = (await parent.subagent({ command: "spawn", prompt: "Work." })).child;
      // Each counts on from the highest handle that its conversation held when it first needed the daemon.
      assert.equal(fresh.handle, handle);
      await parent.finish();

      await parent.send("switch_session", { sessionPath: parent.sessionFile });
      assert.deepEqual(handlesIn((await parent.turn()).news), [child.handle]);
      const { results } = (await parent.subagent({ command: "wait", all: true })).details;
      assert.deepEqual(
        results.map(({ id, state }) => [id, state.cause]),
        [[child.id, "shutdown"]],
      );
    }
  },
  setup,
);

withParent("when the daemon is killed, a pending wait returns the truth and work goes on", async (parent, box) => {
  const stuck = await spawnStuck(parent, box);
  const { result } = await begin(parent, { command: "wait" });
  for (const { pid } of box.daemons()) kill(pid);
  const { isError, child } = await result;
  assert.deepEqual([isError, child.state.cause, child.cleanup?.status], [true, "daemon_lost", "confirmed"]);
  assert.deepEqual([child.output, processesOf(box, child), box.locks()], ["Halfway.", [], []]);

  const running = parent.subagent({ command: "run", prompt: "Go on.", resume: stuck.handle });
  await box.model.next("stuck");
  for (const { pid } of box.daemons()) kill(pid);
  assert.deepEqual([(await running).child.handle, (await running).child.state.cause], ["sa-2", "daemon_lost"]);
  assert.equal(box.model.of("stuck").length, 2);
  assert.deepEqual([await parent.finish(), await parent.chargedTokens()], [[], CHILD_TOKENS]);
  await quitAll(parent, box);
});

withParent(
  "with two Pis on a session, news and usage go to the launcher until it is gone",
  async (first, box) => {
    const [one, two] = [await spawn(first, box, "one"), await spawn(first, box, "two", { detach: true })];
    await first.finish();
    const second = await reopen(first, box);
    assert.match(await second.command("/subagents list"), /sa-1 running.*\n.*sa-2 running/);
    assert.equal(box.daemons().length, 1);

    one.request.say("first report");
    await notified(first, one.handle);
    await second.turn();
    assert.deepEqual([await second.finish(), await second.chargedTokens()], [[], 0]);
    await collect(first, one.handle);
    await first.finish();
    assert.equal(await first.chargedTokens(), CHILD_TOKENS);

    await first.crash();
    two.request.say("second report");
    await notified(second, two.handle);
    assert.deepEqual(
      (await second.subagent({ command: "wait" })).details.results.map(({ output }) => output),
      ["second report"],
    );
    await second.finish();
    await second.quit();
    assert.equal(await (await reopen(first, box)).chargedTokens(), 2 * CHILD_TOKENS);
  },
  { files: WITHOUT_WAKE },
);
