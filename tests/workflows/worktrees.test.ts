// Steps that work in worktrees.

import assert from "node:assert/strict";
import { Repository } from "../../tools/rig/repository.ts";
import { onBench } from "../support/bench.ts";
import { atGate, reopen, run, start, wait } from "./support.ts";

const WRITER = `const write = (command, options, ...more) =>
  agent(task({ once: { shell: command + "; echo" } }, ...more, { say: "done" }), { isolation: "worktree", ...options }); `;

onBench("a step's worktree is held for review unless it asks, and both outlast a crash", async (bench) => {
  const repository = new Repository(bench.box);
  repository.sh("echo draft > notes");
  const held = 'write("cat notes >> held", {}, { gate: "go" })';
  const applied = 'write("cat notes >> applied", { apply: "auto" }, { gate: "go" })';
  await start(bench, `${WRITER} return Promise.all([${held}, ${applied}])`);
  await atGate(bench, "go", 2);
  await bench.end(bench.client.daemonPid);
  await reopen(bench);
  bench.open("go");
  const { result, keptWork, text } = await wait(bench, "wf-1");
  assert.deepEqual(
    [result, repository.read("applied"), repository.read("held")],
    [["done", "done"], "draft\n", undefined],
  );
  assert.match(text, new RegExp(`not applied; use diff, apply or discard with id: ${keptWork[0]}\n`));
  await bench.client.attempt({ command: "apply", id: keptWork[0] });
  assert.equal(repository.read("held"), "draft\n");

  for (const args of [["show", "wf-1"], ["replay"], ["log", "--child", "wf-1"], ["timeline"]]) {
    assert.match((await bench.box.inspect(...args)).stdout, /wf-1/);
  }
  const { steps } = JSON.parse((await bench.box.inspect("show", "wf-1", "--json")).stdout);
  assert.deepEqual(
    steps.map(({ children }: { children: string[] }) => children.length),
    [2, 2],
  );
});

onBench("a step whose changes collide has failed, and discarded work is not reused", async (bench) => {
  new Repository(bench.box);
  const collide = (word: string) => `write("echo ${word} > lines", { apply: "auto" }, { gate: "both" })`;
  const id = await start(bench, `${WRITER} return Promise.all([${collide("a")}, ${collide("b")}])`);
  await atGate(bench, "both", 2);
  bench.open("both");
  const collided = await wait(bench, id);
  assert.deepEqual([collided.steps.failed, collided.keptWork.length], [1, 1]);
  assert.match(collided.text, /its changes did not arrive/);

  const script = `${WRITER} return write("echo x > new")`;
  await bench.client.attempt({ command: "discard", id: (await run(bench, script)).keptWork[0] });
  assert.equal((await run(bench, script, { resume: "wf-2" })).steps.reused, 0);
});
