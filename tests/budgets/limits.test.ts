// A child's own limits, and the budget that all of a session's children share.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CHILD_TOKENS, type ModelRequest } from "../../tools/rig/model.ts";
import { kill } from "../../tools/rig/processes.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { collect, configure, refusal, reopen, run, spawn, standing, stop, useTool } from "../support/steps.ts";

const LOOK = ["read", { path: "absent" }] as const;
const look = (box: Sandbox, request: ModelRequest) => useTool(box, request, ...LOOK);
const reminders = ({ userTexts }: ModelRequest) => userTexts.filter((text) => text.includes("budget")).length;

sharingParent("a limit", {}, (it) => {
  it("of requests allows that many, keeps the partial work, and counts along a resume", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "asks", { limits: { requests: 2, toolCalls: null } });
    const second = await look(box, request);
    second.stream({ content: "So far." });
    second.call(...LOOK);
    const { isError, text, child } = await collect(parent, handle);
    assert.deepEqual([isError, standing(child), box.model.of("asks").length], [true, "cancelled limit", 2]);
    assert.match(text, /limit of requests.*Partial output:\nSo far\.$/s);

    for (const resume of [handle, child.sessionFile]) {
      assert.match(await refusal(parent, { resume, limits: { requests: 2 } }), /it has made 2 requests/);
    }
    // An answer in the last allowed request completes the task.
    await run(parent, box, "asks", { resume: handle, limits: { requests: 3 } });
    assert.match(await refusal(parent, { resume: handle, limits: { requests: 3 } }), /it has made 3 requests/);
  });

  it("outlasts a pause", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "paused", { limits: { requests: 3 } });
    await look(box, request);
    await stop(parent, handle);
    const resumed = await spawn(parent, box, "paused", { resume: handle });
    box.model.script = (request) => request.conversation === "paused" && request.call(...LOOK);
    resumed.request.call(...LOOK);
    assert.equal(standing((await collect(parent, resumed.handle)).child), "cancelled limit");
    // The request that the stop cut short is not counted.
    assert.equal(box.model.of("paused").length, 4);
  });

  it("of tool calls runs none beyond it", async (parent, box) => {
    const write = (path: string): [string, object] => ["write", { path, content: "" }];
    const { handle, request } = await spawn(parent, box, "calls", { tools: ["write"], limits: { toolCalls: 2 } });
    request.callAll([write("1"), write("2")]);
    (await box.model.next("calls")).call(...write("3"));
    const { child, text } = await collect(parent, handle);
    const written = ["1", "2", "3"].map((name) => existsSync(join(box.cwd, name)));
    assert.deepEqual([standing(child), written], ["cancelled limit", [true, true, false]]);
    assert.match(text, /limit of toolCalls/);
    assert.doesNotMatch(text, /reconcile/);

    // The call that never ran is not held against it.
    const more = await spawn(parent, box, "calls", { resume: handle, tools: ["write"], limits: { toolCalls: 3 } });
    more.request.call(...write("3"));
    box.model.script = (request) => request.conversation === "calls" && request.say("Done.");
    assert.equal(standing((await collect(parent, more.handle)).child), "completed");
  });

  it("of dollars stops the next request, also when a steer would earn one", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "costly", { limits: { costUsd: 0.0015 } });
    const second = await look(box, request);
    await parent.subagent({ command: "steer", id: handle, message: "More." });
    second.say("An answer.");
    const { child } = await collect(parent, handle);
    assert.deepEqual(
      [standing(child), child.output, box.model.of("costly").length],
      ["cancelled limit", "An answer.", 2],
    );
    // The stop races with Pi taking the steer from its queue.
    assert.match(child.steering[0]?.status ?? "", /^(undelivered|unknown)$/);
  });

  it("that makes no sense is refused", async (parent) => {
    assert.match(await refusal(parent, { limits: { requests: -1 } }), /limits\.requests cannot be -1/);
    assert.match(await refusal(parent, { limits: { costUsd: -1 } }), /limits\.costUsd cannot be -1/);
    assert.match(await refusal(parent, { limits: { tokens: 3 } }), /does not take "tokens".*requests/s);
  });
});

withParent(
  "a token budget reminds once, stops everyone, survives a crash, and starts anew if changed",
  async (first, box) => {
    configure(box, { maxRunning: 2, budgetLimit: 5 * CHILD_TOKENS, budgetReminderAt: 3 * CHILD_TOKENS });
    const [spender, idler] = [await spawn(first, box, "spender"), await spawn(first, box, "idler")];
    const queued = (await first.subagent({ command: "spawn", prompt: "[[queued]] Work." })).child;
    let request = spender.request;
    for (const expected of [0, 1, 1, 1]) {
      request = await look(box, request);
      assert.equal(reminders(request), expected);
    }
    request.call(...LOOK);
    assert.match((await collect(first, spender.handle)).text, /token budget \(budgetLimit\) is used up/);
    assert.equal(standing((await collect(first, queued.handle)).child), "cancelled budget");
    idler.request.call(...LOOK);
    assert.equal(standing((await collect(first, idler.handle)).child), "cancelled budget");
    const asked = ["spender", "idler", "queued"].map((tag) => box.model.of(tag).length);
    assert.deepEqual(asked, [5, 1, 0]);

    const usedUp = /budget is used up: 6000 weighted tokens spent/;
    assert.match(await refusal(first, {}), usedUp);
    await first.finish();
    for (const { pid } of box.daemons()) kill(pid);
    await first.crash();
    const parent = await reopen(first, box);
    assert.match(await refusal(parent, {}), usedUp);
    assert.match(await refusal(parent, { resume: spender.handle }), usedUp);

    configure(box, { budgetLimit: 4 * CHILD_TOKENS, budgetPrefillWeight: 0.5, budgetSamplingWeight: 10 });
    const weighed = await spawn(parent, box, "weighed");
    weighed.request.stream({ content: "Done." });
    weighed.request.finish("stop", 400);
    assert.equal(standing((await collect(parent, weighed.handle)).child), "completed");
    assert.match(await refusal(parent, {}), /4500 weighted tokens spent/);
  },
);

withParent("a dollar budget counts what a child spent before the daemon was killed", async (parent, box) => {
  configure(box, { maxCostUsd: 0.01 });
  const first = await spawn(parent, box, "dear");
  first.request.inputTokens = 9 * CHILD_TOKENS;
  assert.equal(reminders(await look(box, first.request)), 1);
  for (const { pid } of box.daemons()) kill(pid);
  assert.equal((await collect(parent, first.handle)).child.state.cause, "daemon_lost");

  const { handle, request } = await spawn(parent, box, "last");
  request.call(...LOOK);
  assert.equal(standing((await collect(parent, handle)).child), "cancelled budget");
  assert.match(await refusal(parent, {}), /\$0\.0100 spent, which reaches maxCostUsd/);
});
