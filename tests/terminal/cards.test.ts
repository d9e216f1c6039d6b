import assert from "node:assert/strict";
import { until } from "../../tools/rig/wait.ts";
import { fixture } from "../support/scenario.ts";
import { inTerminal, spawnAll } from "./support.ts";

const WIDGET = /Subagents .*alt\+a/;

inTerminal(
  "cards, the widget, completion and the notification follow the children, and then every timer stops",
  async (terminal, box) => {
    let looks = 0;
    const timers = async () => {
      await terminal.submit(`/timers ${++looks}`);
      const pattern = new RegExp(`timers ${looks}: (\\d+)`);
      return Number(pattern.exec(await terminal.sees(pattern))?.[1]);
    };
    assert.equal(await timers(), 0);

    (await terminal.prompt()).call("subagent", { command: "run", prompt: "Count [[counter]]", tools: ["bash"] });
    (await box.model.next("counter")).call("bash", { command: "until [ -e go ]; do sleep 0.1; done" });
    await terminal.sees(/subagent run Count.*\n.* sa-1 +\$ until/, WIDGET);
    box.write("project/go", "");
    (await box.model.next("counter")).say("# Totals\n\n- **one**\n- two\n- three\n- four\n- the last");
    (await box.model.next("parent")).say("Counted.");
    const card = await terminal.sees(
      /✓ sa-1 completed · \d+s · \$0\.002/,
      /- one/,
      /ctrl\+o for the whole report/,
      /Counted/,
    );
    assert.doesNotMatch(card, /the last/);
    await terminal.loses(WIDGET);
    await until("the timers to stop with the child", async () => (await timers()) === 0);
    await terminal.press("C-o");
    await terminal.sees(/- the last/, /scripted\/plain/);
    await terminal.press("C-o");

    const brief = "You are auditing a large repository with great care, and today you look at";
    const launches = Array.from({ length: 12 }, (_, at) => ({ prompt: `${brief} part${at + 2} [[part${at + 2}]]` }));
    await spawnAll(terminal, box, launches);
    const [second, third] = [await box.model.next("part2"), await box.model.next("part3")];
    const widget = await terminal.sees(
      /2 running · 10 queued/,
      /sa-3 +You are auditing .*… part3/,
      /… 4 more: 4 queued/,
    );
    assert.match(widget, /Subagents .*\n(?: . sa-\d+ .*\n){8} … 4 more.*\n─/);
    assert.ok((await timers()) > 0, "the spinner's timer is among those counted");

    third.fail(401, "the key has expired");
    await terminal.sees(/Subagents .*1 failed.*\n ✗ sa-3 .*key has expired/, /Subagent sa-3 failed/);
    second.say("Part two is fine.");
    await terminal.sees(/Subagent sa-2 completed/, /✓ sa-2 .*Part two is fine/);

    await terminal.type("/subagents sto");
    await terminal.sees(/→ stop +HANDLE/);
    await terminal.press("Tab");
    await terminal.type("sa-1");
    const offered = await terminal.sees(/→ sa-10 +queued · You .*… part10/);
    assert.doesNotMatch(offered, /sa-1 +completed · Count/);
    await terminal.press("Tab");
    await terminal.loses(/→ sa-10 +queued/);
    await terminal.press("Enter");
    await terminal.sees(/Stopped sa-10/);
    await terminal.submit("/subagents stop all ");
    await terminal.sees(/Stopped \d+ subagents/);
    // The new extension finds them all.
    await terminal.submit("/reload");
    await terminal.sees(/Subagents +1 failed · 1 unread · 10 stopped/);
    await until("every timer to stop", async () => (await timers()) === 0);
    await terminal.submit("/new");
    await terminal.loses(WIDGET);
  },
  { args: ["-e", fixture("timers")], files: { "agent/subagents.json": { maxRunning: 2, wake: false } } },
);

inTerminal("a narrow widget gives each child two lines while they fit", async (terminal, box) => {
  await terminal.resize({ columns: 80, rows: 24 });
  const prompts = ["Add a rate limit to POST /login, and test it well [[limit]]", "Look around [[other]]"];
  await spawnAll(
    terminal,
    box,
    prompts.map((prompt) => ({ prompt })),
  );
  (await box.model.next("limit")).stream({ content: "Reading the route" });
  await terminal.sees(/sa-1 +Add a rate limit .* \[\[limit\]\]\n +Reading the route +\d+s\n . sa-2/);
  await terminal.resize({ columns: 80, rows: 14 });
  await terminal.sees(/sa-1 +Add a rate limit .*… +Reading the route +\d+s\n . sa-2/);
});
