// Takes the folder of the previous release, built. See tools/check-upgrade.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHILD_TOKENS } from "../rig/model.ts";
import { Parent } from "../rig/parent.ts";
import { Repository } from "../rig/repository.ts";
import { REPOSITORY, Sandbox } from "../rig/sandbox.ts";
import { until } from "../rig/wait.ts";

const box = await Sandbox.create({ settings: { packages: [process.argv[2]] } });
try {
  box.write("project/note.txt", "A note.");
  const repository = new Repository(box);
  const old = await Parent.start(box);
  const fields = { detach: true, isolation: "worktree", tools: ["read", "write"] };
  await old.subagent({ command: "spawn", prompt: "[[detached]] Work.", ...fields });
  const working = await box.model.next("detached");
  repository.sh("echo draft > draft");
  for (const name of ["applied", "resumed"]) {
    const { handle: id } = (await old.subagent({ command: "spawn", prompt: `[[${name}]] Work.`, agent: "artisan" }))
      .child;
    (await box.model.next(name)).call("bash", { command: `touch ${name}; git add ${name}; git commit -qm ${name}` });
    await box.model.next(name);
    await old.subagent({ command: "stop", id });
  }
  await old.finish();
  await old.quit();

  const settings = JSON.parse(readFileSync(join(box.agentDir, "settings.json"), "utf8"));
  box.write("agent/settings.json", { ...settings, packages: [REPOSITORY] });
  const parent = await Parent.start(box, ["--session", old.sessionFile]);
  const { text } = await parent.subagent({ command: "status" });
  assert.match(text, /daemon is from an earlier version\nhint: let its subagents finish/);
  assert.match((await box.inspect("list")).stdout, /live/);
  assert.ok(working.isOpen, "the upgrade disturbed the child");

  working.call("write", { path: "made.txt", content: "Made across an upgrade." });
  (await box.model.next("detached")).say("The old child's report.");
  await until("the old daemon to exit", () => box.daemons().length === 0);
  const { child } = await parent.subagent({ command: "wait", ids: ["sa-1"] });
  assert.deepEqual([child.state.outcome, child.output], ["completed", "The old child's report."]);
  assert.equal(repository.read("made.txt"), "Made across an upgrade.");
  assert.equal(await parent.chargedTokens(), 4 * CHILD_TOKENS);

  assert.match((await parent.subagent({ command: "apply", id: "sa-2" })).text, /were applied.*\(applied\)/);
  const { handle } = (await parent.subagent({ command: "spawn", resume: "sa-3", prompt: "Go on." })).child;
  (await box.model.next("resumed")).call("bash", { command: "test -d .git && cat draft > resumed" });
  (await box.model.next("resumed")).say("Done.");
  await parent.subagent({ command: "wait", ids: [handle] });
  assert.deepEqual(
    ["applied", "resumed", "draft"].map((file) => repository.read(file)),
    ["", "draft\n", "draft\n"],
  );
  await until("the old worktrees to go", () => repository.traces().length === 0);

  await parent.subagent({ command: "spawn", resume: "sa-1", prompt: "Go on." });
  assert.match((await box.model.next("detached")).raw, /The old child's report/);
  assert.equal((await box.inspect("verify")).code, 0);
  console.log("ok: the detached child finished, its work and usage arrived, and it was resumed by the new version");
  console.log("ok: work that the old version kept was applied and resumed");
} finally {
  await box.close();
}
