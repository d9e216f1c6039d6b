import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench, verdict } from "../support/bench.ts";

const resuming = (resume?: string, fields: object = {}) => ({
  command: "spawn",
  prompt: script([HANG]),
  resume,
  ...fields,
});

onBench("resume continues a session under a new handle, in its own workspace", async (bench) => {
  const { client, box } = bench;
  box.write("project/sub/file", "");
  const first = (await bench.run([{ say: "one" }], { cwd: "sub", tools: ["bash"] })).child;
  const file = first.sessionFile ?? "";
  assert.equal(file, join(box.agentDir, "subagents/sessions", `${first.id}.jsonl`));
  const { child } = await bench.run([{ say: "two" }], { resume: first.handle });
  assert.deepEqual([child.handle, child.sessionFile, child.cwd, child.tools], ["sa-2", file, first.cwd, ["bash"]]);
  assert.equal((await client.status("sa-1")).output, "one");

  assert.match(await client.refusal(resuming(file, { cwd: "." })), /belongs to the workspace .*sub/);
  assert.match(await client.refusal(resuming(file, { cwd: "sub" }), { host: { sessionFile: file } }), /own file/);
  const byPath = await bench.run([{ say: "three" }], { resume: relative(box.cwd, file), cwd: "sub" });
  assert.deepEqual([verdict(byPath.child), byPath.child.sessionFile], ["completed", file]);
  const unsaved = (await bench.run([{ say: "four" }], { persist: false })).child;
  assert.match(await client.refusal(resuming(unsaved.handle)), /persist: false/);
});

onBench("a session has one writer, whichever journal asks and by whatever name", async (bench) => {
  const other = await bench.connect({ journal: bench.journal("other") });
  const child = await bench.hung();
  const [file, link] = [child.sessionFile ?? "", join(bench.box.cwd, "link.jsonl")];
  symlinkSync(file, link);
  const { runId, parentPid } = JSON.parse(readFileSync(`${file}.subagent-lock`, "utf8"));
  assert.deepEqual([runId, parentPid], [child.id, process.pid]);
  assert.match(await bench.client.refusal(resuming(child.handle)), /sa-1 is still running/);
  for (const name of [file, link]) assert.match(await other.refusal(resuming(name)), /locked by a running subagent/);
  await bench.stop(child);

  const racers = [bench.client, other, bench.client, other];
  const replies = await Promise.all(racers.map((client) => client.attempt(resuming(file))));
  const admitted = replies.filter(({ type }) => type === "result").length;
  await until("all but one to be turned away", async () => {
    const children = (await Promise.all([bench.client.snapshot(), other.snapshot()])).flatMap((it) => it.children);
    const losers = children.filter((it) => it.errorKind === "startup" && /locked/.test(String(it.errorMessage)));
    return losers.length === admitted - 1 && bench.deeds("task").length === 2;
  });
  assert.deepEqual([bench.deeds("start").length, bench.box.locks().length], [2, 1]);
});

onBench("a dead daemon's lock passes to another journal on its supervisor's receipt", async (bench) => {
  const child = await bench.hung();
  await bench.end(bench.client.daemonPid);
  await until("the supervisor to finish", () => bench.box.supervisors().length === 0);
  assert.equal(bench.box.locks().length, 1);
  bench.client = await bench.connect({ journal: bench.journal("other") });
  const heir = await bench.hung([], { resume: child.sessionFile });

  const returned = await bench.connect();
  assert.deepEqual((await returned.snapshot()).locks, []);
  assert.equal(JSON.parse(readFileSync(bench.box.locks()[0] ?? "", "utf8")).runId, heir.id, "its release is too late");
});

onBench("a lock file that is not ours is respected and left alone", async (bench) => {
  const { child } = await bench.run([{ say: "one" }]);
  const lock = `${child.sessionFile}.subagent-lock`;
  writeFileSync(lock, "garbage");
  assert.match(await bench.client.refusal(resuming(child.handle)), /not a lock this package wrote/);
  assert.equal(readFileSync(lock, "utf8"), "garbage");
  rmSync(lock);
});
