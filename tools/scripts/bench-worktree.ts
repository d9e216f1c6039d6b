// How long a worktree takes to prepare, and whether another child's requests wait for it.

import { availableParallelism, loadavg } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TestClient } from "../rig/client.ts";
import { HANG, script } from "../rig/fake/script.ts";
import { Repository } from "../rig/repository.ts";
import { Sandbox } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";

const GOAL = 1.5;
const DEPENDENCY_GOAL = 1.2;
const DEPENDENCY_FILES = 22_000;
const DIRTY_FILES = 50;

const [files = 20_000, rounds = 7] = process.argv.slice(2).map(Number);
if (![files, rounds].every((number) => Number.isInteger(number) && number > 0)) {
  console.error("usage: tools/bench-worktree [FILES] [ROUNDS]");
  process.exit(2);
}

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? Number.NaN;
const median = (values: number[]) => quantile(values, 0.5);

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

const box = await Sandbox.create();
try {
  const path = (index: number) => `project/dir-${index % 400}/file-${index}.txt`;
  for (let index = 0; index < files; index++) box.write(path(index), `line of file ${index}\n`.repeat(100));
  const repository = new Repository(box);
  // Until an index is older than its files by a second, git reads them all again.
  repository.sh("git gc -q; sleep 1; git status >/dev/null");
  for (let index = 0; index < DIRTY_FILES; index++) {
    box.write(path(index), "edited\n");
    box.write(`${path(index)}.new`, "untracked\n");
  }
  const journal = join(box.agentDir, "subagents/journals/bench");
  const client = await TestClient.connect(box, { journal });
  const steerable = { command: "spawn", prompt: script([{ steers: "handle" }, HANG]) };
  const other = (await client.call(steerable)).child.handle;
  // A steer is journaled, sent to the child, answered by it, and journaled again.
  const steer = () => timed(() => client.call({ command: "steer", id: other, message: "Go on." }));
  const steersDuring = async (work: Promise<unknown>, latencies: number[]) => {
    let isDone = false;
    const done = work.finally(() => {
      isDone = true;
    });
    while (!isDone) await steer().then((ms) => sleep(50, latencies.push(ms)));
    await done;
  };
  await steer();

  const [plain, ours] = [[] as number[], [] as number[]];
  const latencies = { idle: [] as number[], "beside git worktree add": [] as number[], "beside ours": [] as number[] };
  await steersDuring(sleep(2000), latencies.idle);
  const addPlain = async () => {
    const dir = join(box.root, "plain");
    const add = async () => {
      const { code, stderr } = await box.exec("git", ["worktree", "add", "-q", "--detach", dir]);
      if (code !== 0) throw new Error(stderr);
    };
    await steersDuring(
      timed(add).then((ms) => plain.push(ms)),
      latencies["beside git worktree add"],
    );
    repository.sh(`git worktree remove --force ${dir}`);
  };
  const addOurs = async (times = ours) => {
    const calledAt = Date.now();
    const { handle } = (await client.call({ command: "spawn", prompt: script([HANG]), isolation: "worktree" })).child;
    const isPreparing = async () => (await client.snapshot()).intents.some(({ kind }) => kind === "prepare_worktree");
    await steersDuring(
      until("the worktree", async () => !(await sleep(50).then(isPreparing))),
      latencies["beside ours"],
    );
    const { stdout } = await box.inspect("log", journal, "--json", "--child", handle, "--kind", "worktree_prepared");
    times.push(JSON.parse(stdout).at - calledAt);
    await client.call({ command: "stop", id: handle });
    await until("its removal", async () => (await sleep(50).then(() => client.snapshot())).intents.length === 0);
  };
  for (let round = 0; round < rounds; round++) {
    for (const add of round % 2 ? [addOurs, addPlain] : [addPlain, addOurs]) {
      repository.sh("sync -f .");
      await add();
    }
  }

  const ratio = median(ours) / median(plain);
  const spread = (values: number[]) =>
    `${median(values).toFixed(0)} ms (${[0, 1].map((at) => quantile(values, at).toFixed(0)).join(" to ")})`;
  const machine = `${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}, ${repository.sh("git version").trim()}`;
  console.log(`${files} files, ${DIRTY_FILES} edited and ${DIRTY_FILES} untracked; medians of ${rounds}; ${machine}`);
  console.log(`git worktree add: ${spread(plain)}`);
  console.log(`from the call to a prepared worktree: ${spread(ours)}`);
  console.log(`ratio: ${ratio.toFixed(2)} (goal: at most ${GOAL})`);
  for (const [when, values] of Object.entries(latencies)) {
    console.log(`steering another child, ${when}: ${spread(values)}, ${values.length} times`);
  }

  // The same again with dependencies. What that adds is compared with copying them.
  box.write("project/.git/info/exclude", "node_modules/\n");
  for (let index = 0; index < DEPENDENCY_FILES; index++) {
    // As in real packages, most files are small and a few hold most of the bytes.
    const bytes = index % 100 === 0 ? 1_700_000 : 5000;
    box.write(`project/node_modules/package-${index % 700}/lib-${index % 3}/${index}.js`, "x".repeat(bytes));
  }
  const [copies, provided] = [[] as number[], [] as number[]];
  const copy = async () => {
    copies.push(await timed(() => box.exec("cp", ["-a", "node_modules", "../copy"])));
    repository.sh("rm -r ../copy");
  };
  for (let round = 0; round < rounds; round++) {
    for (const add of round % 2 ? [() => addOurs(provided), copy] : [copy, () => addOurs(provided)]) {
      repository.sh("sync -f .");
      await add();
    }
  }
  const dependencyRatio = (median(provided) - median(ours)) / median(copies);
  console.log(
    `cp -a of ${DEPENDENCY_FILES} files, ${repository.sh("du -sh node_modules").split("\t")[0]}: ${spread(copies)}`,
  );
  console.log(`from the call to a worktree that has them: ${spread(provided)}`);
  console.log(`what they add, to cp -a: ${dependencyRatio.toFixed(2)} (goal: at most ${DEPENDENCY_GOAL})`);
  if (ratio > GOAL || dependencyRatio > DEPENDENCY_GOAL) process.exitCode = 1;
} finally {
  await box.close();
}
