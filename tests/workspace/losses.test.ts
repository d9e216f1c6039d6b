// Whatever the child or the user does, work is either delivered or named.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../../tools/rig/repository.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";
import { DONE, dispose, ISOLATED, removed, shell } from "./support.ts";

onBench("each doubt about the work stops it once, and the hint then applies it", async (bench) => {
  const repository = new Repository(bench.box);
  repository.sh("git branch release; echo feature > feature; git add .; git commit -qm feature; echo mine > draft");
  const child = await bench.spawn([shell("git clean -qfd; touch new"), { gate: "go" }, DONE], ISOLATED);
  await bench.reached(child, "go");
  repository.sh("git checkout -q release");
  bench.open("go");
  const { text, isError } = await bench.wait(child);
  assert.match(text, /NOT applied, and kept: it would take back .* untracked files: draft\./);
  assert.ok(isError);
  assert.match(
    await dispose(bench, child, "apply"),
    /now on release, which lacks.*\/subagents apply sa-1 now applies/s,
  );
  assert.equal(repository.read("draft"), "mine\n");

  const [request, id] = [
    { type: "dispose", name: child.handle, how: "apply", env: bench.box.env } as const,
    randomUUID(),
  ];
  const first = await bench.client.send(request, id);
  assert.deepEqual([first.type, repository.sh("ls")], ["text", "lines\nnew\n"]);
  await bench.crashDaemon();
  assert.deepEqual(await bench.client.send(request, id), first, "a retry gets the same answer");

  repository.sh("git checkout -q main");
  const leaving = await bench.run([shell("git checkout -q release"), DONE], ISOLATED);
  assert.match(leaving.text, /NOT applied.*it left the commit that it started from/);
});

onBench("the report says where branches, commits and ignored files went", async (bench) => {
  const repository = new Repository(bench.box, "echo '*.csv' > .gitignore");
  const work = `echo 1,2 > results.csv; git checkout -qb fix; git commit -q --allow-empty -m fix; git checkout -q main
    touch package-lock.json; git add .; git commit -qm lock`;
  const { child, text } = await bench.run([shell(work), DONE], ISOLATED);
  await removed(repository);
  const [, folder = ""] = /were not applied: results.csv; they are in (.*)/.exec(text) ?? [];
  const [, ref] = /its changes arrived uncommitted; its commits are on no branch, at (.*)/.exec(text) ?? [];
  assert.match(text, /its branches are now in the repository: fix\n.*install the dependencies there/s);
  assert.equal(repository.sh(`cat ${folder}/results.csv; git show -s --format=%s fix ${ref}`), "1,2\nfix\nlock\n");
  assert.ok(folder.startsWith(bench.journal()), "retention removes it with the journal");
  assert.equal(child.workspace?.status, "integrated");
});

onBench("a worktree that is deleted is reported as lost, and never offered", async (bench) => {
  const repository = new Repository(bench.box);
  const { child, text, isError } = await bench.run([shell('touch work; rm -rf "$PWD"'), DONE], ISOLATED);
  assert.deepEqual([child.workspace?.status, child.workspace?.path, isError], ["lost", undefined, true]);
  assert.doesNotMatch(text, /apply|Worktree:/);
  await removed(repository);

  const late = await bench.run([shell("find . -mindepth 1 -delete; touch late"), DONE], ISOLATED);
  assert.match(late.text, /only part of the work is left/);
  assert.match(await dispose(bench, late.child, "apply"), /were applied/);
  assert.equal(repository.sh("ls"), "late\nlines\n");

  const { workspace, handle } = (await bench.stop(await bench.hung([shell("touch work")], ISOLATED))).child;
  rmSync(String(workspace?.path), { recursive: true });
  assert.equal((await bench.client.status(handle)).workspace?.path, undefined);
  rmSync(String(workspace?.patch));
  const gone = await bench.client.status(handle);
  assert.equal(gone.workspace?.status, "lost");
  await dispose(bench, gone, "discard");
  await removed(repository);
});

onBench("auto shares the directory if making the worktree fails", async (bench) => {
  const repository = new Repository(bench.box, "echo 'lines filter=odd' > .gitattributes");
  repository.sh(
    "git config filter.odd.clean cat; git config filter.odd.smudge false; git config filter.odd.required true",
  );
  assert.match((await bench.run([DONE], ISOLATED)).text, /its worktree could not be made: .*filter/);
  const { child, text } = await bench.run([shell("touch shared"), DONE], { isolation: "auto" });
  assert.deepEqual([verdict(child), child.workspace, repository.read("shared")], ["completed", undefined, ""]);
  assert.match(text, /it has no worktree: .*filter/);
  await removed(repository);
});

onBench("worktreeSetup runs before the task, and ends with it", async (bench) => {
  const repository = new Repository(bench.box);
  bench.settings({ worktreeSetup: 'echo "$PI_SUBAGENT_CHECKOUT" > prepared && true' });
  const { child } = await bench.run([shell("cp prepared seen"), DONE], ISOLATED);
  assert.deepEqual([child.workspace?.files, repository.read("seen")], [["seen"], `${bench.box.cwd}\n`]);

  bench.settings({ worktreeSetup: ["sh", "-c", "echo no registry >&2; exit 3"] });
  const failed = await bench.run([DONE], { isolation: "auto" });
  assert.match(failed.text, /the worktreeSetup command .* failed: it exited with code 3\nno registry/);
  assert.equal(verdict(failed.child), "failed startup");

  const began = join(bench.box.root, "began");
  bench.settings({ worktreeSetup: `echo $$ > ${began}; exec sleep 600` });
  const slow = await bench.spawn([DONE], ISOLATED);
  await until("the command to begin", () => existsSync(began) && readFileSync(began, "utf8"));
  await bench.stop(slow);
  await removed(repository);
  assert.ok(!bench.box.processes().some(({ args }) => args[0] === "sleep"));
});
