// Review, checks, conflict resolution and undo, with real Pi where the child's extension takes part.

import assert from "node:assert/strict";
import { Repository } from "../../tools/rig/repository.ts";
import { onBench } from "../support/bench.ts";
import { withParent } from "../support/scenario.ts";
import { collect, spawn, useTool } from "../support/steps.ts";
import { DONE, dispose, ISOLATED, removed, shell } from "./support.ts";

const CHECK = { ask: { type: "check" } } as const;
const COMMANDS = { tidy: ["sh", "-c", "! grep TODO lines"], hang: ["sleep", "600"] };

withParent(
  "a model reviews and applies checked work, and hears of the user's undo",
  async (parent, box) => {
    const repository = new Repository(box);
    const unknown = await parent.subagent({ command: "run", prompt: "Go.", check: "npm test" });
    assert.match(unknown.text, /unknown check "npm test"\nhint: use one of .*tidy/);

    const { handle: id, request } = await spawn(parent, box, "a", { agent: "artisan", apply: "review", check: "Tidy" });
    const writing = await useTool(box, request, "bash", { command: "echo TODO >> lines" });
    assert.match(
      (await parent.subagent({ command: "diff", id })).text,
      /so far\.\n\nlines \(\+1 -0\)\n.*\n\+41 TODO$/s,
    );
    writing.say("Done.");
    const again = await box.model.next("a");
    assert.match(again.news.join(), /The check "tidy" failed: it exited with code 1\nTODO/);
    (await useTool(box, again, "bash", { command: "sed -i s/TODO/done/ lines" })).say("Fixed.");
    const { text, isError, child } = await collect(parent, id);
    assert.match(text, /Check: tidy passed in its worktree, with its changes to lines\nChanges: not applied yet/);
    assert.deepEqual([isError, child.workspace?.status, repository.sh("git status -s")], [false, "review", ""]);

    assert.match((await parent.subagent({ command: "apply", id })).text, /were applied to the checkout/);
    assert.match(await parent.command(`/subagents diff ${id}`), /as they were applied.*\+41 done/s);
    await parent.finish();
    assert.match(await parent.command(`/subagents undo ${id}`), /were undone in 1 file \(lines\)/);
    assert.equal(repository.sh("git status -s"), "");
    assert.match((await parent.turn()).news.join(), /At the user's command: The changes of sa-1 were undone/);
    assert.match((await parent.subagent({ command: "apply", id })).text, /only the user can apply.*undid it/);
    assert.match((await parent.subagent({ command: "discard", id })).text, /were discarded/);
    await removed(repository);
  },
  { files: { "agent/subagents.json": { trustedCommands: COMMANDS } } },
);

onBench("work that fails its check, skips it or changes after it is kept, and is an error", async (bench) => {
  const repository = new Repository(bench.box);
  const strict = { description: "Checked", tools: ["bash"], isolation: "worktree", check: "tidy" };
  bench.settings({ trustedCommands: COMMANDS, checkTimeoutSeconds: 1, roles: { strict } });
  const failing = await bench.run([shell("echo TODO >> lines"), CHECK, CHECK, CHECK, CHECK, DONE], { agent: "strict" });
  assert.match(failing.text, /Check: tidy FAILED 3 times: .*TODO\nChanges: NOT applied.*only the user can run/s);
  assert.match(await bench.client.refusal({ command: "apply", id: failing.child.handle }), /only the user can apply/);
  assert.match(
    await bench.client.refusal({ command: "run", prompt: "x", agent: "strict", check: "hang" }),
    /requires the check "tidy"/,
  );
  const skipping = await bench.run([shell("touch skipped"), DONE], { agent: "strict" });
  assert.match(skipping.text, /FAILED: it never ran/);
  const late = await bench.run([CHECK, shell("touch late"), DONE], { agent: "strict" });
  assert.match(late.text, /its files changed after its check had passed/);
  const hanging = await bench.run([CHECK, DONE], { check: "hang" });
  assert.match(hanging.text, /Check: hang FAILED: it did not finish in 1\.0 s/);
  assert.deepEqual(
    [failing, skipping, late, hanging].map(({ isError }) => isError),
    [true, true, true, true],
  );
  assert.equal(repository.sh("git status -s"), "");
  assert.match(await dispose(bench, failing.child, "apply"), /were applied/);
});

onBench("a review that the user requires cannot be lifted or passed by", async (bench) => {
  const { box, client } = bench;
  bench.settings({ apply: "review" });
  const artisan = { command: "run", prompt: "x", agent: "artisan" };
  assert.match(await client.refusal(artisan), /a review needs a worktree, and none can be made/);
  const repository = new Repository(box);
  assert.match(await client.refusal({ ...artisan, isolation: "shared" }), /the user reviews this role's changes/);
  const { child, isError } = await bench.run([shell("touch one; git branch mine"), DONE], {
    agent: "artisan",
    apply: "auto",
  });
  assert.deepEqual([child.workspace?.status, isError, repository.sh("git branch")], ["review", false, "* main\n"]);
  assert.match(await client.refusal({ command: "apply", id: child.handle }), /only the user.*\/subagents apply sa-1/s);
  bench.settings({});
  const next = (await bench.run([shell("touch two"), DONE], { resume: child.handle, apply: "auto" })).child;
  assert.match(await dispose(bench, next, "apply"), /2 files \(one, two\).*branches are now in the repository: mine/s);
});

onBench("a conflict is resolved by resuming, markers stay out, and an undo that collides says where", async (bench) => {
  const repository = new Repository(bench.box);
  const collide = shell(`echo child >> lines; echo user >> ${bench.box.cwd}/lines`);
  const first = await bench.run([collide, DONE], ISOLATED);
  assert.match(first.text, /resume: "sa-1" has it resolve the conflicts/);
  const lazy = await bench.run([DONE], { resume: first.child.handle });
  assert.match(lazy.text, /it left conflicts unresolved in lines/);
  assert.match(await dispose(bench, lazy.child, "apply"), /^refused: .*\/subagents resolve sa-2/s);
  assert.equal(repository.sh("tail -2 lines"), "40\nuser\n");
  const { child } = await bench.run([shell("sed -i '/^[<=>]/d' lines"), DONE], { resume: lazy.child.handle });
  assert.deepEqual([child.workspace?.status, repository.sh("tail -3 lines")], ["integrated", "40\nuser\nchild\n"]);

  repository.sh("sed -i s/child/reworded/ lines");
  assert.match(await dispose(bench, child, "undo"), /^refused: nothing of sa-3 was undone: .* since in lines/);
  assert.deepEqual([repository.sh("tail -1 lines"), repository.traces()], ["reworded\n", []]);
  repository.sh("sed -i 's/reworded/child/; s/^1$/later/' lines");
  await bench.crashDaemon();
  assert.match(await dispose(bench, child, "undo"), /were undone/);
  assert.equal(repository.sh("grep [a-z] lines"), "later\nuser\n");
  assert.match(await dispose(bench, child, "undo"), /it is not applied/);
  assert.match(await dispose(bench, child, "apply"), /were applied/);
  assert.equal(repository.sh("grep [a-z] lines"), "later\nuser\nchild\n");
});
