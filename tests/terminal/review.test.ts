// Three artisans under review, handled by following what the screens say. SHOTS=DIR saves those screens.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { shorten, titles } from "../../extension/ui/titles.ts";
import type { ModelRequest } from "../../tools/rig/model.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { inTerminal } from "./support.ts";

/** What each artisan does with its shell. It acts only on what its request holds. */
function play(request: ModelRequest): void {
  const [task = "", news] = [request.userTexts[0], request.news.join()];
  const run = (command: string) => request.call("bash", { command });
  if (request.body.messages.at(-1)?.role === "tool") request.say("## Summary\n\nThe change is made.");
  else if (/Resolve these files before you finish:\nlines\n/.test(request.systemText)) run("sed -i '/^[<=>]/d' lines");
  else if (news.includes("Remove the TODO")) run("echo finished > notes");
  else if (news.includes("The check")) request.say("I cannot fix that.");
  else if (task.includes("notes")) run("echo TODO > notes");
  else run(`echo ${/blue|green/.exec(task)?.[0]} >> lines`);
}

inTerminal(
  "work under review is inspected, resolved, applied and undone",
  async (terminal, box) => {
    const repository = new Repository(box);
    const sees = async (name: string, ...patterns: RegExp[]) => {
      const screen = await terminal.sees(...patterns);
      if (process.env.SHOTS) writeFileSync(join(process.env.SHOTS, `${name}.txt`), screen);
      return screen;
    };
    await terminal.resize({ columns: Number(process.env.SHOT_COLUMNS ?? 80), rows: 24 });
    const tasks = ["Add blue", "Add green", "Write notes"].map((it) => ({
      description: it,
      prompt: `You are careful. ${it}.`,
    }));
    const request = await terminal.prompt();
    const held = Promise.withResolvers<void>();
    box.model.script = (next) =>
      void (next.toolNames.includes("subagent") ? next.say("Noted.") : held.promise.then(() => play(next)));
    request.call("subagent", { command: "run", agent: "artisan", tasks });
    const open = await sees("open", /3 running/, /sa-3 .*Write notes/);
    assert.equal(open.match(/Write notes/g)?.length, 1, "the widget repeats no row of the open card");
    held.resolve();
    await sees(
      "card",
      /Noted/,
      /1 failed the check · 2 to review/,
      /\/subagents diff sa-1/,
      /to review · The change is made/,
    );

    await terminal.submit("/subagents diff sa-1");
    await sees("diff", /not applied yet/, /\+41 blue/, /a apply/);
    await terminal.press("Tab", "a");
    await sees("asking", /Apply sa-1\?/, /\+41 blue/);
    await terminal.press("y");
    await sees("applied", /were applied/, /as they were applied/);
    await terminal.press("Down", "a");
    await terminal.sees(/\+41 green/);
    await terminal.press("y");
    await sees("conflict", /1 in conflict/, /pressing\s+r\s+has\s+the\s+subagent\s+resolve/);
    await terminal.press("r");
    await sees("resolve", /Resolve sa-2\?/);
    await terminal.press("y");
    await sees("resolved", /◆ sa-4 .*Add green/, /41 blue.*\n.*\+42 green/);
    await terminal.press("a", "y");
    await terminal.sees(/sa-4 were applied/);
    assert.equal(repository.sh("grep [a-z] lines"), "blue\ngreen\n");

    await terminal.press("u");
    await sees("undo", /Undo sa-4\?/);
    await terminal.press("y");
    await sees("undone", /were undone/, /the user undid them/);
    assert.equal(repository.sh("grep [a-z] lines"), "blue\n");
    await terminal.press("Tab");
    await sees("thread", /sa-4 continues sa-2 from here|↑ more/);
    await terminal.press("Home");
    await terminal.sees(/You are careful\. Add green/);
    await terminal.press("Up", "Tab");
    await sees("details", /State +failed its check/);
    await terminal.escape(/Details/);

    await terminal.submit("/subagents tell sa-3 Remove the TODO.");
    await sees("followed-up", /sa-5 continues sa-3/, /◆ sa-5/);
    await terminal.submit("/subagents apply sa-5");
    await sees("end", /sa-5 were applied/, /Subagents +1 to review/);
    assert.equal(repository.read("notes"), "finished\n");
  },
  {
    files: {
      "agent/subagents.json": {
        apply: "review",
        trustedCommands: { tidy: ["sh", "-c", "! grep -s TODO notes"] },
        roles: { artisan: { check: "tidy" } },
      },
    },
  },
);

test("a title loses words only when it must, and no more than it must", () => {
  const [title] = titles(["Check the error handling in src/login.ts", "Check the error handling in src/reset.ts"]);
  assert.ok(title);
  assert.deepEqual(
    [40, 34, 22].map((width) => shorten(title, width)),
    ["Check the error handling in src/login.ts", "Check the error … src/login.ts", "Check … src/login.ts"],
  );
});
