// A daemon stays within reach, and its children accounted for, when the machine around it changes.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readlinkSync, renameSync, rmSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { kill } from "../../tools/rig/processes.ts";
import { until } from "../../tools/rig/wait.ts";
import { Bench, onBench } from "../support/bench.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { collect, quitAll, reopen, run, spawn, standing } from "../support/steps.ts";

const CONTAINER = ["unshare", "--map-current-user", "--pid", "--fork", "--mount-proc"];
/** The container's first process is `sleep`, so that it outlives the daemon. */
const IN_CONTAINER = [...CONTAINER, "sh", "-c", 'exec 3<&0; "$@" <&3 & exec sleep 600', "sh"];
const cannotContain = spawnSync("unshare", [...CONTAINER.slice(1), "true"]).status !== 0 && "needs user namespaces";

onBench("a daemon whose socket is cleaned away, with all of TMPDIR, can still be reached", async (bench) => {
  const child = await bench.hung([], {});
  rmSync(dirname(dirname(readlinkSync(join(bench.journal(), "socket")))), { recursive: true });
  const other = await bench.connect();
  assert.equal(other.daemonPid, bench.client.daemonPid);
  assert.equal((await other.call({ command: "stop", id: child.handle })).child.state.outcome, "cancelled");
});

withParent("a frozen daemon fails each call with its pid, and the remedy loses nothing", async (parent, box) => {
  const { handle, request } = await spawn(parent, box, "child");
  const pid = box.daemons()[0]?.pid ?? assert.fail("no daemon");
  kill(pid, "SIGSTOP");
  const [waited, shell] = await Promise.all([
    parent.subagent({ command: "wait", ids: [handle], timeoutMs: 1000 }),
    box.shell("stop", "--all"),
  ]);
  assert.ok(waited.isError);
  for (const text of [waited.text, shell.stderr]) assert.match(text, new RegExp(`pid ${pid}.*\\n.*kill -CONT ${pid}`));
  assert.equal(shell.code, 1);
  kill(pid, "SIGCONT");
  // The stop was on its way, and is carried out late, as the message warned.
  await until("the child to be stopped", () => !request.isOpen);
  assert.equal(standing((await collect(parent, handle)).child), "cancelled stop");
});

inSandbox("with few descriptors, children wait for their turn instead of failing", async (box) => {
  const bench = new Bench(box);
  bench.settings({ maxRunning: 16 });
  bench.client = await bench.connect({ wrapper: ["sh", "-c", 'ulimit -n 88 && exec "$@"', "sh"] });
  const tasks = Array.from({ length: 16 }, (_, at) => ({ prompt: script([{ gate: "go" }, { say: `task ${at}` }]) }));
  const { children } = await bench.client.call({ command: "spawn", tasks });
  assert.equal(children.filter(({ state }) => state.status === "queued").length, 12);
  bench.open("go");
  const ended = await bench.client.call({ command: "wait", all: true });
  assert.deepEqual(ended.children.map(standing), Array(16).fill("completed"));
});

onBench(
  "after a container has died, its runs are cleared without --force, and not before",
  async (bench) => {
    const journal = bench.journal("contained");
    const inside = await bench.connect({ journal, wrapper: IN_CONTAINER });
    const { child } = await inside.call({
      command: "spawn",
      prompt: script([{ shell: "echo; exec sleep 700", setsid: true }, HANG]),
    });
    await bench.reached(child, "never");
    const daemon = bench.box.daemons().filter(({ args }) => args.includes(journal));
    const doomed = [...daemon.map(({ pid }) => pid), bench.supervisor(child)];
    for (const pid of doomed) kill(pid, "SIGSTOP");
    await bench.end(...doomed);
    assert.match((await bench.box.inspect("audit", "--repair")).stdout, /--force/);

    await bench.end(...bench.box.processes().flatMap(({ pid, args }) => (args[0] === "sleep" ? [pid] : [])));
    await until("the container to be gone", () => bench.tree(child).length === 0);
    await bench.box.inspect("audit", "--repair");
    const { code, stdout } = await bench.box.inspect("audit");
    assert.equal(code, 0, stdout);
  },
  cannotContain,
);

onBench("a missing Node is named", async (bench) => {
  const { text } = await bench.run([], {}, { host: { node: "/gone/bin/node" } });
  assert.match(text, /\/gone\/bin\/node is gone; .*restart Pi/);
});

withParent("a lock that a killed Pi left on trust.json is named, and removing it helps", async (parent, box) => {
  await run(parent, box, "before");
  const lock = join(box.agentDir, "trust.json.lock");
  box.write("project/.pi/settings.json", {});
  mkdirSync(lock);
  // Pi takes over a lock after ten seconds, which a loaded machine can outlast.
  utimesSync(lock, new Date(), new Date(Date.now() + 600_000));
  const { text } = await parent.subagent({ command: "run", prompt: "[[locked]] Work." });
  assert.ok(text.includes(`${lock} is held`), text);
  rmSync(lock, { recursive: true });
  await run(parent, box, "after");
});

withParent("once its journal is removed, a handle is said to be forgotten", async (parent, box) => {
  const { child } = await run(parent, box, "old");
  await parent.finish();
  await quitAll(parent, box);
  for (const journal of box.journals()) rmSync(journal, { recursive: true });
  const again = await reopen(parent, box);
  for (const command of ["status", "run"]) {
    const args = command === "run" ? { resume: child.handle, prompt: "More." } : { id: child.handle };
    assert.match((await again.subagent({ command, ...args })).text, /record is gone.*Start a new subagent/);
  }
  assert.equal((await run(again, box, "new")).child.handle, "sa-2");
});

/** Adds the seconds in the file `$SHIFT` to the wall clock of the program that it is preloaded into. */
const SHIFTED_CLOCK = `#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
  int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
  int result = real(clock, time);
  long seconds = 0;
  FILE *file = clock == CLOCK_REALTIME ? fopen(getenv("SHIFT"), "r") : NULL;
  if (file && fscanf(file, "%ld", &seconds) == 1) time->tv_sec += seconds;
  if (file) fclose(file);
  return result;
}`;

inSandbox("a sleep uses up no deadline, and a clock that is set back delays none", async (box) => {
  const [bench, library, shift] = [new Bench(box), join(box.root, "clock.so"), box.write("shift", "0")];
  const built = await box.exec("cc", ["-shared", "-fPIC", "-o", library, box.write("clock.c", SHIFTED_CLOCK), "-ldl"]);
  assert.equal(built.code, 0, built.stderr);
  const setClock = (hours: number) => renameSync(box.write("next-shift", String(hours * 3600)), shift);
  bench.client = await bench.connect({ wrapper: ["env", `LD_PRELOAD=${library}`, `SHIFT=${shift}`] });

  const sleeper = await bench.spawn([{ gate: "awake" }, { say: "Done." }], { executionTimeoutMs: 600_000 });
  await bench.reached(sleeper, "awake");
  const waiting = bench.wait(sleeper);
  await bench.client.status(sleeper.handle);
  setClock(8);
  assert.equal(standing(await bench.client.status(sleeper.handle)), "running");
  bench.open("awake");
  assert.equal(standing((await waiting).child), "completed");

  const late = await bench.spawn([HANG], { executionTimeoutMs: 3000 });
  await bench.once(late, ({ deadline, state }) => deadline?.phase === "execution" || state.outcome);
  setClock(0);
  await bench.once(late, ({ state }) => state.outcome === "timed_out");
  assert.match((await box.inspect("log", "--kind", "clock_jumped")).stdout, /slept.*set back/s);
});
