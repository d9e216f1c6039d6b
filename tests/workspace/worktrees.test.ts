// Isolation through the real daemon, on real repositories.

import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport } from "../../extension/wire.ts";
import { script } from "../../tools/rig/fake/script.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { until } from "../../tools/rig/wait.ts";
import { audit, json } from "../inspect/scenes.ts";
import { onBench, verdict } from "../support/bench.ts";
import { DONE, dispose, ISOLATED, removed, shell } from "./support.ts";

onBench("eight children in one file all integrate, from a subdirectory and beside the user's edit", async (bench) => {
  const repository = new Repository(bench.box, "mkdir sub; touch sub/kept");
  repository.sh("echo stashed > lines; git stash -q; echo staged > sub/kept; git add sub; echo draft > sub/draft");
  const state = repository.state();
  const task = (index: number) => ({
    prompt: script([shell(`sed -i "s/^${4 * index + 1}$/$(cat draft) ${index}/" ../lines`), { gate: "all" }, DONE]),
  });
  const tasks = Array.from({ length: 8 }, (_, index) => task(index));
  const { children } = await bench.client.call({ command: "spawn", tasks, cwd: "sub", ...ISOLATED });
  for (const child of children) await bench.reached(child, "all");
  assert.equal(repository.sh("git diff lines"), "");
  repository.sh("sed -i s/^40$/mine/ lines");
  bench.open("all");
  const { children: ended, text } = await bench.client.call({ command: "wait", all: true });
  const integrated = { status: "integrated", files: ["lines"], fileCount: 1 };
  assert.deepEqual(
    ended.map(({ workspace }) => workspace),
    Array(8).fill(integrated),
  );
  assert.match(text, /\nChanges: applied to the checkout: 1 file \(lines\)\n/);
  assert.equal(repository.sh("grep [a-z] lines"), `${tasks.map((_, index) => `draft ${index}\n`).join("")}mine\n`);
  assert.equal(repository.state(), state);
  await removed(repository);
});

onBench(
  "of those that collide one integrates, and the rest can be applied, marked or discarded later",
  async (bench) => {
    const repository = new Repository(bench.box);
    const state = repository.state();
    const colliding = (word: string) =>
      bench.spawn([shell(`sed -i s/^1$/${word}/ lines; touch ${word}`), { gate: word }, DONE], ISOLATED);
    const children = {
      a: await colliding("a"),
      b: await colliding("b"),
      c: await colliding("c"),
      d: await colliding("d"),
    };
    const { a, b, c, d } = children;
    for (const [word, child] of Object.entries(children)) await bench.reached(child, word);
    assert.match(await dispose(bench, a, "apply"), /^refused: .*it has not finished/);
    for (const [word, child] of Object.entries(children)) {
      bench.open(word);
      const { child: ended, isError } = await bench.wait(child);
      assert.deepEqual([ended.workspace?.status, isError], word === "a" ? ["integrated", false] : ["conflict", true]);
    }
    const { child, text } = await bench.wait(b);
    assert.match(text, /NOT applied, and kept: it conflicts with the checkout in lines.*\/subagents resolve sa-2/s);
    assert.match(readFileSync(String(child.workspace?.patch), "utf8"), /^-1\n\+b$/m);
    assert.equal(repository.sh("ls; head -1 lines"), "a\nlines\na\n");
    await bench.record(a, b, c, d);
    await bench.client.send({ type: "clear" });
    assert.equal((await bench.client.snapshot()).children.length, 3, "kept work stays listed");
    assert.deepEqual(
      (await audit(bench.box)).map(({ kind, handle }) => `${kind} ${handle}`),
      [b, c, d].map(({ handle }) => `unintegrated_work ${handle}`),
    );

    await bench.crashDaemon();
    assert.match(await dispose(bench, b, "apply"), /^refused: nothing of sa-2 was applied: it conflicts.*markers/s);
    repository.sh("sed -i s/^a$/1/ lines");
    assert.match(await dispose(bench, b, "apply"), /^The changes of sa-2 were applied.*b, lines/);
    assert.match(await dispose(bench, b, "apply"), /already applied/);
    assert.match(await dispose(bench, c, "applyWithMarkers"), /conflict markers are in lines/);
    assert.match(await dispose(bench, d, "discard"), /were discarded/);
    assert.equal(
      repository.sh("ls; head -5 lines"),
      "a\nb\nc\nlines\n<<<<<<< checkout\nb\n=======\nc\n>>>>>>> subagent\n",
    );
    assert.deepEqual([repository.traces(), repository.state(), await audit(bench.box)], [[], state, []]);
  },
);

onBench("work that was cut short is kept, and resume goes on there or in a fresh copy", async (bench) => {
  const repository = new Repository(bench.box);
  const first = await bench.hung([shell("echo half > work")], ISOLATED);
  await bench.crashDaemon();
  const kept = await bench.client.status(first.handle);
  assert.deepEqual(
    [kept.workspace?.status, kept.workspace?.files, repository.read("work")],
    ["retained", ["work"], undefined],
  );
  const elsewhere = { command: "run", prompt: script([DONE]), resume: first.handle, isolation: "shared" };
  assert.match(await bench.client.refusal(elsewhere), /its work is kept in a worktree/);

  const second = (await bench.run([shell("echo whole >> work"), DONE], { resume: first.handle })).child;
  assert.deepEqual([second.sessionFile, repository.read("work")], [first.sessionFile, "half\nwhole\n"]);
  assert.match(await bench.client.refusal({ ...elsewhere, isolation: null }), /sa-2 took its work over/);
  assert.equal((await bench.client.status(first.handle)).workspace?.status, "continued");

  const third = (await bench.run([shell("mv work moved"), DONE], { resume: second.handle })).child;
  const header = (child: ChildReport) =>
    JSON.parse(readFileSync(String(child.sessionFile), "utf8").split("\n")[0] ?? "");
  assert.equal(header(third).cwd, join(bench.box.agentDir, "subagents/worktrees", third.id));
  assert.deepEqual([third.workspace?.files, repository.read("moved")], [["moved", "work"], "half\nwhole\n"]);
  await removed(repository);
  const shared = (await bench.run([DONE], { resume: third.handle, isolation: "shared" })).child;
  assert.deepEqual([header(shared).cwd, shared.workspace], [bench.box.cwd, undefined]);
  const byPath = (await bench.run([DONE], { resume: third.sessionFile })).child;
  assert.equal(byPath.workspace?.status, "unchanged", "a resume by path keeps the isolation too");
  const stopped = await bench.hung([], ISOLATED);
  assert.equal((await bench.stop(stopped)).child.workspace?.status, "unchanged");
  await removed(repository);
});

onBench("without proof of cleanup nothing is applied, and a closed session's work outlasts gc", async (bench) => {
  const repository = new Repository(bench.box);
  const child = await bench.hung([shell("touch work")], ISOLATED);
  await bench.end(bench.supervisor(child));
  assert.match((await bench.wait(child)).text, /NOT applied.*may still be writing/);
  assert.match(await dispose(bench, child, "apply"), /cleanup is unconfirmed/);
  await bench.box.inspect("audit", "--repair");
  await bench.once(child, ({ workspace }) => workspace?.patch);
  await bench.record(child);
  await bench.client.close();
  await until("the daemon to exit", () => bench.box.daemons().length === 0);

  repository.sh(`touch -d '90 days ago' ${bench.journal()}/head`);
  const { spared } = await json<{ spared: { reason: string }[] }>(bench.box, 0, "gc");
  assert.deepEqual(
    spared.map(({ reason }) => reason),
    ["unintegrated_work"],
  );
  assert.match((await bench.box.inspect("show", "sa-1")).stdout, /worktree_prepared.*changes +NOT applied/s);
  const [finding, ...others] = await audit(bench.box, "--repair");
  assert.deepEqual([await audit(bench.box, "--quick"), others], [[finding], []]);
  assert.ok(finding?.remedy.includes(`--discard ${child.id}`), finding?.remedy);
  assert.deepEqual(await audit(bench.box, "--repair", "--discard", child.id), []);
  assert.deepEqual([repository.traces(), repository.read("work")], [[], undefined]);
});

onBench("what cannot have a worktree is refused with the reason, or shared under auto", async (bench) => {
  const { box, client } = bench;
  const unfit = async (reason: RegExp, env?: Record<string, string>) => {
    assert.match(await client.refusal({ command: "run", prompt: script([DONE]), ...ISOLATED }, { env }), reason);
    const { child, text } = await bench.run([DONE], { isolation: "auto" }, { env });
    assert.deepEqual([verdict(child), child.workspace], ["completed", undefined]);
    assert.match(text, new RegExp(`it has no worktree: .*${reason.source}`));
  };
  await unfit(/is not in a Git repository/);
  await box.exec("git", ["init", "-q"]);
  await unfit(/has no commit yet/);
  rmSync(join(box.cwd, ".git"), { recursive: true });
  const repository = new Repository(box);
  await unfit(/git is not installed/, { PATH: box.root });

  const child = await bench.spawn([shell("touch work"), { gate: "go" }, DONE], ISOLATED);
  await bench.reached(child, "go");
  repository.sh("git checkout -qb side; git commit -q --allow-empty -m side; git checkout -q main");
  repository.sh("git merge -q --no-ff --no-commit side 2>&1");
  await unfit(/a merge is in progress/);
  bench.open("go");
  assert.match((await bench.wait(child)).text, /NOT applied, and kept: a merge is in progress/);
  repository.sh("git commit -qm merged");
  assert.match(await dispose(bench, child, "apply"), /were applied/);
  assert.ok(existsSync(join(box.cwd, "work")));

  const nesting = await bench.run([shell("touch other; git init -q inner; touch inner/file"), DONE], ISOLATED);
  assert.match(nesting.text, /NOT applied.*nested repository must be moved by hand: inner/);
  assert.equal(repository.read("other"), undefined);
});

onBench("one writer at a time has a shared checkout, in this session and across sessions", async (bench) => {
  new Repository(bench.box, "mkdir sub; touch sub/file");
  bench.settings({ writerLease: true });
  const WRITER = { tools: ["edit"] };
  const holder = await bench.hung([], WRITER);
  const next = await bench.spawn([{ gate: "next" }, DONE], { ...WRITER, cwd: "sub" });
  assert.deepEqual(
    [next.state.status, next.notes],
    ["queued", [`it needs the writer lease of ${bench.box.cwd} to start`]],
  );
  for (const free of [{ tools: ["read"] }, { ...WRITER, ...ISOLATED }]) {
    assert.equal(verdict((await bench.run([DONE], free)).child), "completed");
  }
  await bench.stop(holder);
  await bench.reached(next, "next");

  const rival = await bench.connect({ journal: bench.journal("rival") });
  const launch = { command: "spawn", prompt: script([DONE]), ...WRITER };
  const [impatient, patient] = [(await rival.call(launch)).child, (await rival.call(launch)).child];
  await until("it to wait", async () => (await rival.status(impatient.handle)).notes);
  await rival.call({ command: "stop", id: impatient.handle });
  await until("the next to wait", async () => (await rival.status(patient.handle)).state.status === "running");
  assert.deepEqual(bench.deeds("start", patient), []);
  await bench.crashDaemon();
  assert.equal(verdict((await rival.call({ command: "wait", ids: [patient.handle] })).child), "completed");

  const lost = await bench.hung([], WRITER);
  await bench.end(bench.supervisor(lost));
  await bench.wait(lost);
  assert.match((await bench.run([DONE], WRITER)).text, /lease is held by a subagent whose cleanup is unconfirmed/);
  assert.deepEqual(await audit(bench.box, "--repair"), []);
  assert.equal(verdict((await bench.run([DONE], WRITER)).child), "completed");
  await bench.once(lost, ({ cleanup }) => cleanup?.status === "confirmed");
});
