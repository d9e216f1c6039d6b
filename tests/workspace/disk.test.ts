// The checkout's disk fills up. The journal's has room.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../tools/rig/wait.ts";
import { onBench } from "../support/bench.ts";
import { cannotMount, smallDisk } from "../support/disk.ts";

onBench(
  "a full disk is named, leaves the checkout untouched, and costs no work",
  async (bench) => {
    const { box } = bench;
    const cwd = join(box.root, "small");
    const disk = await smallDisk(box, cwd);
    const create = `cd ${cwd}; git init -q; echo old > small; git add .; git -c user.name=u -c user.email=u@u commit -qm first`;
    assert.equal((await box.exec("env", [...disk.enter, "sh", "-ec", create])).stderr, "");
    bench.client = await bench.connect({ journal: bench.journal("full"), wrapper: disk.enter });
    const files = () =>
      readdirSync(disk.path)
        .filter((name) => name !== ".git")
        .sort();
    const isolated = { cwd, isolation: "worktree" };

    // Git stores the repeats in a few bytes, so it is the checkout's own copy that finds no room.
    const filler = join(disk.path, ".git/filler");
    writeFileSync(filler, Buffer.alloc(2 << 20));
    const large = { shell: "echo new > small; yes | head -c 3000000 > yeses; echo" };
    const { child, text } = await bench.run([large, { say: "done" }], isolated);
    assert.match(text, /NOT applied, and kept: .*(No space left|the disk may be full)/);
    assert.deepEqual([files(), readFileSync(join(disk.path, "small"), "utf8")], [["small"], "old\n"]);

    assert.throws(() => writeFileSync(filler, Buffer.alloc(4 << 20)), /ENOSPC/);
    for (const isolation of ["worktree", "auto"]) {
      const { text } = await bench.run([{ say: "done" }], { cwd, isolation });
      assert.match(text, /its worktree could not be made: .*(No space left|the disk may be full)/);
    }
    rmSync(filler);
    await bench.client.send({ type: "dispose", name: child.handle, how: "apply", env: box.env });
    assert.deepEqual([files(), readFileSync(join(disk.path, "small"), "utf8")], [["small", "yeses"], "new\n"]);
    await until("the worktrees to go", () => readdirSync(join(box.agentDir, "subagents/worktrees")).length === 0);
    disk.unmount();
  },
  cannotMount,
);
