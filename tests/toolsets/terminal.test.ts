// The toolsets' cards, commands and keys, in a terminal.

import assert from "node:assert/strict";
import { inTerminal } from "../terminal/support.ts";

inTerminal(
  "delegate_task has a live card, and /subagent-hub opens the Hub",
  async (terminal, box) => {
    (await terminal.prompt()).call("delegate_task", { assignment: "[[child]] Find the parser.", profile: "scout" });
    (await box.model.next("child")).stream({ content: "Reading on" });
    const screen = await terminal.sees(/delegate_task scout \[\[child\]\] Find the parser\.\s+.*sa-1.*Reading on/);
    assert.doesNotMatch(screen, /"assignment"/);
    await terminal.type("/subagent-hu");
    await terminal.sees(/→ subagent-hub/);
    await terminal.press("Enter");
    await terminal.sees(/Thread +Details/);
  },
  { files: { "agent/subagents.json": { toolset: "delegate" } } },
);

inTerminal(
  "with codex, Shift+Alt and an arrow move through the agents, and one resumed there keeps its name",
  async (terminal, box) => {
    const spawn = (name: string) => ({ task_name: name, message: `[[${name}]] Work.`, agent_type: "scout" });
    (await terminal.prompt()).callAll(["first", "second"].map((name) => ["spawn_agent", spawn(name)]));
    const parent = await box.model.next("parent");
    await terminal.sees(/spawn_agent first scout/);
    (await box.model.next("first")).stream({ content: "Words of the first" });
    (await box.model.next("second")).stream({ content: "Words of the second" });

    await terminal.press("M-S-Right");
    await terminal.sees(/Thread +Details/);
    await terminal.press("M-S-Right");
    await terminal.sees(/│ \S+ sa-2 /);
    await terminal.press("M-S-Left");
    await terminal.sees(/│ \S+ sa-1 /);

    await terminal.press("x", "y");
    await terminal.sees(/Stopped sa-1/, /cancelled · scout/);
    await terminal.type("rGo on.");
    await terminal.press("Enter");
    await terminal.sees(/sa-3 continues sa-1/);
    parent.call("list_agents", {});
    assert.match((await box.model.next("parent")).news[0] ?? "", /"nickname":"sa-3","path":"\/root\/first"/);
  },
  { files: { "agent/subagents.json": { toolset: "codex" } } },
);
