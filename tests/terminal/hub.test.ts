import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { kill } from "../../tools/rig/processes.ts";
import { Terminal } from "../../tools/rig/terminal.ts";
import { until } from "../../tools/rig/wait.ts";
import { inTerminal, spawnAll } from "./support.ts";

const HUB = /Thread +Details +Tools +Journal/;

inTerminal(
  "the Hub shows each tab live, and every action reaches the child that it was started on",
  async (terminal, box) => {
    await terminal.submit("/subagents");
    await terminal.sees(/No subagents yet/);
    await terminal.escape(/No subagents yet/);
    assert.deepEqual(box.journals(), []);

    await spawnAll(terminal, box, [
      { prompt: "Build it [[builder]]", tools: ["bash"], model: "scripted/other" },
      { prompt: "Study it [[student]]" },
    ]);
    const [builder, student] = [await box.model.next("builder"), await box.model.next("student")];
    await terminal.click("alt+a open");
    await terminal.sees(HUB, /2 running/, /sa-1 Build it/);
    builder.stream({ content: "Half a **sentence" });
    await terminal.sees(/│ Half a/);
    builder.stream({ content: "** ends here." });
    builder.call("bash", { command: "echo compiled-$((6*7)); until [ -e go ]; do sleep 0.1; done" });
    await terminal.sees(/│ Half a sentence ends here/, /│ \$ echo compiled/, /│ compiled-42/);
    await terminal.press("Tab");
    await terminal.sees(/Model +scripted\/other/, /Tools +bash/);
    await terminal.click("Tools  Journal");
    await terminal.sees(/● bash/, /command echo compiled/, /│ compiled-42/);
    await terminal.press("Tab");
    await terminal.sees(/task_accepted|Pi has the task/, /in tool bash/);
    await terminal.press("Tab");
    await terminal.sees(/sa-1 has no worktree/);
    await terminal.press("Tab");

    // The selection moves on while the steer is being written.
    await terminal.press("s");
    await terminal.type("use make");
    await terminal.click("sa-2");
    await terminal.sees(/Steer sa-1/, /│ . sa-2 Study it/);
    await terminal.press("Enter");
    await terminal.sees(/sa-1: Steering queued/);
    box.write("project/go", "");
    const steered = await box.model.next("builder");
    assert.match(steered.news.join(), /use make/);

    await terminal.press("m");
    await terminal.submit(`kept ${"y".repeat(8000)}`);
    await terminal.sees(/the limit is 8000/, /Message sa-2/, /> y{40}/);
    await terminal.press("C-u");
    await terminal.submit("then the docs");
    await terminal.sees(/sa-2: .*queued/);
    student.say("Studied.");
    const told = await box.model.next("student");
    assert.match(told.news.join(), /then the docs/);
    assert.doesNotMatch(told.raw, /use make/);
    await terminal.sees(/│ Studied\./, /│ .*then the docs/);

    await terminal.type("/build");
    await terminal.press("Enter");
    assert.doesNotMatch(await terminal.sees(/1 of 2/, /│ . sa-1 Build it/), /Study it/);
    await terminal.press("x", "Enter");
    await terminal.sees(/Stop sa-1\?/);
    await terminal.escape(/Stop sa-1\?/);
    assert.ok(steered.isOpen, "Enter confirms nothing");
    await terminal.press("x", "y");
    await terminal.sees(/Stopped sa-1/, /1 stopped/);
    assert.ok(told.isOpen);

    await terminal.press("r");
    await terminal.submit("finish the build");
    const resumed = await box.model.next("builder");
    assert.deepEqual([resumed.toolNames, resumed.body.model], [["bash"], "other"]);
    assert.match(resumed.raw, /compiled-42.*finish the build/s);
    await terminal.sees(/continues sa-1/, /│ finish the build/);

    resumed.say(Array.from({ length: 90 }, (_, at) => `- point ${at + 1}.`).join("\n"));
    await terminal.sees(/point 90\./, /completed/);
    await terminal.press("Home");
    await terminal.sees(/│ finish the build/, /↓ more/);
    await terminal.press("NPage", "j");
    await terminal.loses(/│ finish the build/);
    await terminal.press("End");
    await terminal.sees(/point 90\./);
    await terminal.escape(HUB);
    assert.ok(told.isOpen, "closing the Hub stops nothing, even where Escape halts");
    await terminal.sees(/1 running/);
  },
  { files: { "agent/subagents.json": { haltOnEscape: true } } },
);

inTerminal(
  "hostile text, any size, a dead daemon and a missing session file leave the Hub standing",
  async (terminal, box) => {
    const hostile = "\x1b]0;owned\x07\x1b[2J\x1b[?1049l\x9b31m 漢字e\u0301👩‍👩‍👧 \u202eevil";
    await spawnAll(terminal, box, [{ prompt: `Odd ${hostile} [[odd]]`, tools: ["bash"] }, { prompt: "Lost [[lost]]" }]);
    (await box.model.next("lost")).say("Words that the journal keeps.");
    await terminal.submit("/subagents show sa-1");
    const first = await box.model.next("odd");
    first.stream({ content: `${hostile} start${"x".repeat(2_000_000)}finish` });
    first.call("bash", { command: `printf '\\033]0;owned\\007ran-%s' through` });
    const open = await box.model.next("odd");
    open.stream({ content: "Still writing" });
    await terminal.sees(HUB, /ran-through/, /│ Still writing/, /x{40}/);
    assert.doesNotMatch(await terminal.describe("#{pane_title}"), /owned/);

    await terminal.resize({ columns: 22, rows: 6 });
    await terminal.sees(/Too small/);
    await terminal.press("x", "y");
    for (const [columns, rows] of [
      [1, 1],
      [2, 40],
      [200, 2],
      [80, 24],
    ] as const)
      await terminal.resize({ columns, rows });
    await terminal.sees(HUB, /^ Still writing/m, /1 running/);
    assert.ok(open.isOpen, "nothing is stopped unseen");

    for (const { pid } of box.daemons()) kill(pid);
    await terminal.sees(HUB, /1 failed/, /the subagent daemon died/, /ran-through/);
    await terminal.escape(HUB);
    await terminal.submit("/quit");
    await until("the daemon to exit", () => box.daemons().length === 0);

    const again = await Terminal.start(box, ["--continue"]);
    await again.submit("/subagents show sa-1");
    await again.sees(HUB, /│ \$ printf/, /ran-through/);
    const sessions = join(box.agentDir, "subagents/sessions");
    for (const file of readdirSync(sessions)) rmSync(join(sessions, file));
    await again.press("Down");
    await again.sees(/│ Words that the journal keeps/, /Its session file is gone/);
  },
  { settings: { tuiMode: "regular" } },
);

inTerminal(
  "kept work is applied and discarded from the Hub, and Escape halts children only at the prompt",
  async (terminal, box) => {
    const git = (...args: string[]) => box.exec("git", ["-c", "user.name=t", "-c", "user.email=t@t", ...args]);
    for (const args of [["init"], ["commit", "--allow-empty", "-m", "start"]])
      assert.equal((await git(...args)).code, 0);
    const tags = ["wanted", "unwanted"];
    await spawnAll(
      terminal,
      box,
      tags.map((tag) => ({ prompt: `[[${tag}]]`, tools: ["write"], isolation: "worktree" })),
    );
    for (const tag of tags) (await box.model.next(tag)).call("write", { path: `${tag}.txt`, content: tag });
    const open = [await box.model.next("wanted"), await box.model.next("unwanted")];

    await terminal.submit("/subagents-setup");
    await terminal.sees(/Subagent roles/);
    await terminal.escape(/Subagent roles/);
    await terminal.submit("/subagents list");
    await terminal.sees(/sa-1 running/, /sa-2 running/);
    assert.ok(open.every(({ isOpen }) => isOpen));
    await terminal.press("Escape");
    await terminal.sees(/sa-1 .* not applied · /, /sa-2 .* not applied · /, /2 not applied/);

    await terminal.submit("/subagents show sa-2");
    await terminal.sees(HUB, /a apply +d discard/);
    await terminal.press("d", "y");
    await terminal.sees(/discarded/i);
    await terminal.press("Up", "Tab", "Tab");
    await terminal.sees(/Changed +1 file: wanted\.txt/);
    await terminal.press("a", "y");
    await terminal.sees(/as they were applied/);
    assert.deepEqual(readdirSync(box.cwd).sort(), [".git", "wanted.txt"]);
  },
  { files: { "agent/subagents.json": { haltOnEscape: true } } },
);
