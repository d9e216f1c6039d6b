// The hints for when the disk fails, something is lost, or a request comes at a bad moment.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../../tools/rig/repository.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench } from "../support/bench.ts";
import { cannotMount, smallDisk } from "../support/disk.ts";
import { run } from "../workflows/support.ts";
import { DONE, ISOLATED, shell } from "../workspace/support.ts";
import { after, answerOf, BRIEF, first, follow, instead, RUN, type Send, toolOf } from "./follow.ts";

onBench("hints about the disk", async (bench) => {
  const { box } = bench;
  const limit = (bytes: string) =>
    execFileSync("prlimit", ["--pid", String(bench.client.daemonPid), `--fsize=${bytes}:`]);
  const sessions = join(box.agentDir, "subagents/sessions");
  await follow(toolOf(bench), RUN, [
    [after(() => box.write("agent/subagents/sessions", "")), "check the disk", first(() => rmSync(sessions))],
    [
      after(() => limit("900000"), { prompt: BRIEF + "x".repeat(1e6) }),
      "nothing was done; free some disk space and try again",
      first(() => limit("unlimited")),
    ],
  ]);

  const odd = "\x01".repeat(250);
  box.write(`project/${odd}/file`, "");
  const model = { id: `fake/${odd}`, efforts: ["off"] };
  await follow(toolOf(bench, { host: { model: model.id, models: [model] } }), RUN, [
    [{ cwd: odd }, "use a directory with a plainer name", { cwd: "." }],
  ]);
});

onBench("hints about what a crash has taken, since it was never saved", async (bench) => {
  const unsaved = { host: { sessionFile: null } };
  const send = toolOf(bench, unsaved);
  const { handle } = await bench.hung([], { persist: false });
  const resume = (await run(bench, "return 1", {}, unsaved)).handle;
  await bench.crashDaemon();
  await follow(send, {}, [
    [{ command: "continue", id: handle }, "launch it again", instead(() => send(RUN))],
    [{ command: "workflow", resume }, "give them again", { script: "return 1" }],
  ]);
});

onBench("hints about a bad moment", async (bench) => {
  const { box } = bench;
  const lingering = await bench.spawn([{ ignore: ["eof", "term"] }, DONE]);
  await until("its end", () => bench.deeds("eof", lingering).length > 0);
  await follow(toolOf(bench, { toolset: { toolset: "roles" } }), RUN, [
    [
      { resume: lingering.handle },
      "make the same call again",
      first(async () => {
        await bench.end(...bench.tree(lingering));
        await bench.wait(lingering);
      }),
    ],
  ]);

  new Repository(box);
  const { handle: name } = (await bench.stop(await bench.hung([shell("touch work")], ISOLATED))).child;
  const hold = box.write("hold", "");
  chmodSync(
    box.write("slow/git", `#!/bin/sh\nwhile test -e ${hold}; do sleep 0.05; done; exec /usr/bin/git "$@"`),
    0o755,
  );
  const env = { ...box.env, PATH: `${box.root}/slow:${box.env.PATH}` };
  const applying = bench.client.send({ type: "dispose", how: "apply", name, env });
  const undo: Send = async () => answerOf(await bench.client.send({ type: "dispose", how: "undo", name, env }));
  await follow(undo, {}, [
    [
      {},
      "try again in a moment",
      first(() => {
        rmSync(hold);
        return applying;
      }),
    ],
  ]);
});

onBench(
  "the hint about a session whose folder is full",
  async (bench) => {
    const dir = join(bench.box.root, "small");
    const disk = await smallDisk(bench.box, dir);
    writeFileSync(join(disk.path, "chat.jsonl"), `${JSON.stringify({ type: "session", cwd: bench.box.cwd })}\n`);
    const filler = join(disk.path, "filler");
    assert.throws(() => writeFileSync(filler, Buffer.alloc(4 << 20)), /ENOSPC/);
    bench.client = await bench.connect({ journal: bench.journal("inside"), wrapper: disk.enter });
    await follow(toolOf(bench), { ...RUN, resume: join(dir, "chat.jsonl") }, [
      [{}, "check that its folder is writable and has free space", first(() => rmSync(filler))],
    ]);
    disk.unmount();
  },
  cannotMount,
);
