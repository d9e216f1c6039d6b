// How trees, messages, batches, budgets, retries and roles are presented.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { HOSTILE, json, log, OBEYED, SAMPLE } from "./scenes.ts";

type Message = { from: string; to: string; asks: boolean; status: string };
type Bar = { handle: string; parent?: string; agent?: string; batch?: string[]; spans: { activity: string }[] };
type Chart = { children: Bar[]; messages: Message[] };
type Tally = { children: number; tokens: number; retries: number };
type Stats = { total: Tally; byModel: Record<string, Tally>; byRole: Record<string, Tally> };

async function text(box: Sandbox, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await box.inspect(...args);
  assert.deepEqual([code, stderr], [0, ""]);
  assert.doesNotMatch(stdout, OBEYED);
  return stdout;
}

const roles = { lead: { tools: ["read"], spawn: ["scout"], messaging: true }, scout: { messaging: true } };

withParent(
  "a real team is shown as a tree, with who wrote what to whom",
  async (parent, box) => {
    const next = (tag: string) => box.model.next(tag);
    await parent.subagent({ command: "spawn", agent: "lead", prompt: "[[lead]] Find the bug." });
    await parent.subagent({ command: "spawn", prompt: "[[loner]] Count the files." });
    (await next("loner")).say("Two.");
    await parent.subagent({ command: "wait", ids: ["sa-2"] });
    const tasks = [{ prompt: "[[left]] Read src." }, { prompt: "[[right]] Read tests." }];
    (await next("lead")).call("subagent", { command: "run", agent: "scout", tasks });
    const right = await next("right");
    (await next("left")).call("message", { to: "sa-4", text: `Look at ${HOSTILE}` });
    (await next("left")).say("Nothing in src.");
    right.say("Looking.");
    (await next("right")).say("It is in tests.");
    (await next("lead")).call("message", { text: "Shall I fix it?", wait: true });
    await parent.subagent({ command: "wait", ids: ["sa-1"] });
    await parent.subagent({ command: "steer", id: "sa-1", message: "No, only report." });
    (await next("lead")).say("It is in tests.");
    await parent.subagent({ command: "wait", ids: ["sa-1"] });
    await parent.finish();

    const { children, messages } = await json<Chart>(box, 0, "timeline");
    assert.deepEqual(
      children.map(({ handle, parent, agent, batch }) => [handle, parent, agent, batch?.join()]),
      [
        ["sa-1", undefined, "lead", undefined],
        ["sa-3", "sa-1", "scout", "sa-3,sa-4"],
        ["sa-4", "sa-1", "scout", "sa-3,sa-4"],
        ["sa-2", undefined, undefined, undefined],
      ],
    );
    assert.ok(children[0]?.spans.some(({ activity }) => activity === "waiting"));
    assert.deepEqual(
      messages.map(({ from, to, asks, status }) => `${from} ${asks ? "asks" : "tells"} ${to}: ${status}`),
      ["sa-3 tells sa-4: delivered", "sa-1 asks parent: delivered", "parent tells sa-1: delivered"],
    );
    const drawn = await text(box, "timeline");
    assert.match(drawn, /^sa-1 +lead: .*\n├ sa-3 \[1\/2\] scout: .*».*\n└ sa-4 \[2\/2\] scout: .*«.*\nsa-2 /m);
    assert.match(drawn, /Budget +\$0\.00\d+ of \$5\.00\n.*sa-1 asks parent +delivered +Shall I fix it\?/s);
    await text(box, "timeline", "--html", "page.html");
    const page = readFileSync(join(box.cwd, "page.html"), "utf8");
    assert.match(page, /└ <\/span>sa-4.*sa-3 to sa-4.*&lt;script&gt;/s);
    assert.doesNotMatch(page, /<script/);
    assert.doesNotMatch(page, OBEYED);

    const scout = await text(box, "show", "sa-3");
    assert.match(scout, /role +scout\n +lead +sa-1\n +batch +sa-3, sa-4\n.*Team\n {2}sa-1 .*\n▸ ├ sa-3 +completed/s);
    assert.match(scout, /sa-3 to sa-4 +delivered +Look at.*collected +[\d: -]+ by sa-1/s);
    const lead = await json<{ descendants: string[]; messages: Message[] }>(box, 0, "show", "sa-1");
    assert.deepEqual([lead.descendants, lead.messages], [["sa-3", "sa-4"], messages.slice(1)]);
    const sent = await log(box, "--child", "sa-3", "--kind", "steer_requested");
    assert.deepEqual(
      sent.map(({ child }) => child),
      ["sa-4"],
    );

    const { byRole } = await json<Stats>(box, 0, "stats");
    const spent = Object.entries(byRole).map(([role, { tokens }]) => `${role} ${tokens / CHILD_TOKENS}`);
    assert.deepEqual(spent, ["(none) 1", "lead 3", "scout 4"]);
    assert.match(await text(box, "stats"), /\nROLE .*Batches +1\nNested children +2\nMessages +3 delivered\n$/s);
  },
  { files: { "agent/subagents.json": { maxDepth: 2, maxCostUsd: 5, roles } } },
);

inSandbox("retries, changes of model and a spent budget are shown, and each model bears its own cost", async (box) => {
  const [{ child: lead = "" } = {}] = await log(box, SAMPLE, "--kind", "retried");
  const story = await text(box, "show", lead, SAMPLE);
  assert.match(story, /model +scripted\/cheap, thinking high; it began on scripted\/plain\n/);
  assert.match(story, /retries +1 of 2 used\n +limits +20 requests, 40 tool calls, \$9\.50\n/);
  assert.match(story, /sa-\d+ asks parent +queued +Which file\?.*Result\n {2}│ \{"found":true\}/s);
  assert.match(await text(box, "timeline", SAMPLE), /completed, work kept\n.*⇄ changed model.*\$ budget used up/s);

  const { total, byModel } = await json<Stats>(box, 0, "stats", SAMPLE);
  assert.equal(total.retries, 1);
  assert.deepEqual([byModel["scripted/cheap"]?.children, byModel["scripted/cheap"]?.tokens], [1, 1234]);
  assert.equal(byModel["scripted/plain"]?.tokens, total.tokens - 1234);
});
