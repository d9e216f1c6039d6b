// One call migrates and checks a list of files with real Pis, and is killed three times on the way.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHILD_TOKENS, type ModelRequest, PARENT } from "../../rig/model.ts";
import { Parent } from "../../rig/parent.ts";
import { kill } from "../../rig/processes.ts";
import type { Sandbox } from "../../rig/sandbox.ts";
import { until } from "../../rig/wait.ts";

const PATIENCE_PER_FILE_MS = 30_000;

/** Plays every child's model from what its request holds, and notes each step that it begins or finishes. */
function answer(request: ModelRequest, milestones: string[]): void {
  const [, verb, file] = /(Apply the brief to|Check that) (\S+\.txt)/.exec(request.userTexts[0] ?? "") ?? [];
  const hasResult = (words: RegExp) =>
    request.body.messages.some(({ role, content }) => role === "tool" && words.test(JSON.stringify(content)));
  if (!request.body.messages.some(({ role }) => role === "assistant")) milestones.push(`begun: ${verb} ${file}`);
  if (verb === "Check that" && !hasResult(/^"(old|new)/)) request.call("read", { path: file });
  else if (verb === "Check that" && !hasResult(/^"(?!old|new)/))
    request.call("submit_result", { value: { ok: hasResult(/^"new/), problem: "" } });
  else if (verb !== "Check that" && !hasResult(/wrote/i)) request.call("write", { path: file, content: "new" });
  else {
    milestones.push(`finished: ${verb} ${file}`);
    request.say(`${file} is done.`);
  }
}

export async function migrate(box: Sandbox, count: number): Promise<string> {
  const files = Array.from({ length: count }, (_, index) => `src/file-${index}.txt`);
  for (const file of files) box.write(`project/${file}`, "old");
  let [answered, allowed] = [0, 0];
  const milestones: string[] = [];
  const held: ModelRequest[] = [];
  const serve = () => {
    while (answered < allowed && held.length > 0) {
      const request = held.shift();
      if (!request?.isOpen) continue;
      answer(request, milestones);
      answered++;
    }
  };
  box.model.script = (request) => {
    if (request.conversation !== PARENT) held.push(request);
    serve();
  };

  let parent = await Parent.start(box);
  const args = { brief: "Replace old with new.", files };
  await parent.subagent({ command: "workflow", name: "apply-to-files", args });
  await parent.finish();
  const recordedTokens = async () =>
    JSON.parse((await box.inspect("show", "wf-1", "--json")).stdout).workflow.usage.input;
  const victims = [
    () => [parent.process.pid],
    () => box.daemons().map(({ pid }) => pid),
    () => box.processes().map(({ pid }) => pid),
  ];
  for (const victim of victims) {
    allowed += count;
    serve();
    await until("a part of the job", () => answered === allowed, count * PATIENCE_PER_FILE_MS);
    // A reply that is on its way to the journal dies with the daemon, and nobody could count that one.
    await until("its spend to be recorded", async () => (await recordedTokens()) === answered * CHILD_TOKENS);
    // Only supervisors can prove that their children are gone, so they are left to do that.
    const spared = box.supervisors().map(({ pid }) => pid);
    const pids = victim().filter((pid) => pid !== undefined && !spared.includes(pid)) as number[];
    for (const pid of pids) kill(pid);
    await until("the children to end", () => !box.processes().some(({ pid }) => spared.includes(pid)));
    if (pids.includes(parent.process.pid ?? 0)) parent = await Parent.start(box, ["--session", parent.sessionFile]);
  }
  allowed = Number.POSITIVE_INFINITY;
  serve();
  const told = await until("the parent to be woken", () => box.model.take(PARENT), count * PATIENCE_PER_FILE_MS);
  assert.match(
    told.news.join("\n"),
    new RegExp(`${2 * count} of ${2 * count} steps completed, 0 failed.*"done":${count},"failed":\\[\\]`, "s"),
  );
  assert.doesNotMatch(told.raw, /txt is done/, "no step's report enters the parent's conversation");
  told.say("Migrated.");

  assert.deepEqual(new Set(files.map((file) => readFileSync(join(box.cwd, file), "utf8"))), new Set(["new"]));
  assert.deepEqual(milestones, [...new Set(milestones)], "no step was begun or finished twice");
  await until("Pi's totals to be exact", async () => (await parent.chargedTokens()) === answered * CHILD_TOKENS);
  return `${count} files, ${2 * count} steps, 3 kills: no step repeated, ${answered} model answers and ${answered * CHILD_TOKENS} tokens charged`;
}
