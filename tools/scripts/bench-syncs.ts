// Counts the daemon's syncs in one warm launch, from the call until the child has its task.

import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { TestClient } from "../rig/client.ts";
import { fakeHost, fakeLog, readLines } from "../rig/fake/host.ts";
import { type Deed, HANG, script } from "../rig/fake/script.ts";
import { Sandbox } from "../rig/sandbox.ts";
import { oneReady, wasWarm } from "../rig/spares.ts";
import { until } from "../rig/wait.ts";

const LAUNCHES = 5;
const MOST_SYNCS = 8;

const box = await Sandbox.create({ warmStart: true });
try {
  const log = join(box.root, "syncs");
  const wrapper = ["strace", "-Dfqqy", "-s64", "--seccomp-bpf", `-o${log}`, "-etrace=fsync,fdatasync,write"];
  const client = await TestClient.connect(box, { journal: join(box.agentDir, "subagents/journals/main"), wrapper });
  const counts: number[] = [];
  for (let launch = 1; launch <= LAUNCHES; launch++) {
    await client.send({ type: "expectLaunches", count: 1, host: fakeHost(box) });
    await oneReady(box);
    const from = readFileSync(log).length;
    const { child } = await client.call({ command: "spawn", prompt: script([HANG], `task ${launch}`) });
    await until("the task", () =>
      readLines<Deed>(fakeLog(box)).some(({ did, run }) => did === "task" && run === child.id),
    );
    if (!(await wasWarm(box, child))) throw new Error("the launch was not warm");
    const [before = ""] = readFileSync(log)
      .subarray(from)
      .toString()
      .split(/write\(.*Task:/);
    const files = [...before.matchAll(/sync\(\d+<([^>]*)>/g)].map(([, path = ""]) => path);
    console.log(
      `${files.length} syncs: ${files.map((path) => basename(path).replace(/^\.tmp.*/, "(new file)")).join(" ")}`,
    );
    counts.push(files.length);
    await client.call({ command: "stop", id: child.handle });
  }
  if (Math.max(...counts) > MOST_SYNCS) process.exitCode = 1;
} finally {
  await box.close();
}
