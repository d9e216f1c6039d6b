import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { withParent } from "../support/scenario.ts";
import { inTerminal } from "./support.ts";

const SETTINGS = '\ufeff{\r\n\t// Mine.\r\n\t"maxRunning":   3\r\n}\r\n';
const files = { "agent/subagents.json": SETTINGS, "agent/agents/broken.md": "---\ntools: [\n---\n" };

inTerminal(
  "the setup panel shows where values come from, and its pickers change nothing else in the file",
  async (terminal, box) => {
    const saved = () => readFileSync(join(box.agentDir, "subagents.json"), "utf8");
    await terminal.submit("/subagents-setup");
    await terminal.sees(/Subagent roles/, /Model +scripted\/plain \(this session's\) +built in/, /1 problem/);
    await terminal.sees(/Effort +off \(high is not on this model\)/);

    await terminal.press("Enter");
    await terminal.type("oth");
    await terminal.sees(/Model for artisan/, /scripted\/other/);
    await terminal.escape(/Model for/);
    assert.equal(saved(), SETTINGS);
    await terminal.press("Enter");
    await terminal.paste("thinker");
    await terminal.loses(/scripted\/other/);
    await terminal.press("Enter");
    await terminal.sees(/Model +scripted\/thinker +.*subagents\.json:\d/, /Effort +high +built in/);
    await terminal.press("Right", "Enter");
    await terminal.type("low");
    await terminal.press("Enter");
    await terminal.sees(/Saved: artisan uses low/);
    assert.ok(saved().startsWith('\ufeff{\r\n\t// Mine.\r\n\t"maxRunning":   3'), saved());
    await terminal.escape(/Subagent roles/);

    (await terminal.prompt()).call("subagent", { command: "spawn", agent: "artisan", prompt: "[[maker]]" });
    const { body } = await box.model.next("maker");
    assert.deepEqual([body.model, body.reasoning_effort], ["thinker", "low"]);

    await terminal.resize({ columns: 60, rows: 24 });
    await terminal.submit("/subagent-profiles");
    await terminal.sees(/Subagent roles/);
    await terminal.press("Left", "Enter");
    await terminal.sees(/Reset artisan/);
    assert.equal(saved(), SETTINGS);
    await terminal.press("Down");
    await terminal.sees(/broken\.md/);
  },
  { files },
);

withParent(
  "without a terminal the commands give the same facts as text",
  async (parent, box) => {
    assert.match(await parent.command("/subagents-setup"), /scout.*thinking +built in +low.*broken\.md/s);
    await parent.subagent({ command: "spawn", prompt: "[[kid]] Work." });
    await box.model.next("kid");
    assert.match(await parent.command("/subagents"), /sa-1 running.*Work/);
    assert.match(await parent.command("/subagents show sa-1"), /sa-1.*waiting for the model/s);
    assert.match(await parent.command("/subagents show sa-9"), /unknown subagent "sa-9"/);
    assert.equal(await parent.command("/subagents stop sa-1"), "Stopped sa-1.");
  },
  { files },
);
