// A spare that moves into a worktree, with real Pi: the child cannot tell, and no other extension is ever moved.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Parent } from "../../tools/rig/parent.ts";
import { Repository } from "../../tools/rig/repository.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { oneReady, wasWarm } from "../../tools/rig/spares.ts";
import { fixture, inSandbox } from "../support/scenario.ts";
import { collect, quitAll, spawn, useTool } from "../support/steps.ts";

const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const LOOK_AROUND = "pwd; readlink /proc/$PPID/cwd; git status --short; env | grep -v -e SESSION -e RUN_ID | sort";

/** Has an artisan describe its surroundings, try the user's checkout, and write a file. */
async function exercise(parent: Parent, box: Sandbox, text: string) {
  const { child, handle, request: first } = await spawn(parent, box, "twin", { agent: "artisan" });
  assert.equal(statSync(child.sessionFile ?? "").mode & 0o777, 0o600);
  const looked = await useTool(box, first, "bash", { command: LOOK_AROUND });
  const fenced = await useTool(box, looked, "write", { path: join(box.cwd, "outside.txt"), content: "" });
  (await useTool(box, fenced, "write", { path: "made.txt", content: text })).say("Done.");
  assert.equal((await collect(parent, handle)).child.state.outcome, "completed");
  assert.equal(readFileSync(join(box.cwd, "made.txt"), "utf8"), text);
  box.write("project/made.txt", "");
  const body = JSON.parse(fenced.raw.replaceAll(/call_\d+/g, "call").replaceAll(UUID, "id"));
  return { isWarm: await wasWarm(box, child), body, seen: looked.news.join() };
}

async function startInProject(box: Sandbox, args: string[] = []): Promise<Parent> {
  new Repository(box);
  box.write("project/AGENTS.md", "The project's rules.");
  box.write("project/bin/tool", "");
  box.write("project/made.txt", "");
  box.env.PATH = `${box.cwd}/bin:${box.env.PATH}`;
  box.env.GIT_INDEX_FILE = join(box.cwd, ".git/index");
  return Parent.start(box, args);
}

inSandbox(
  "a child that starts warm in a worktree sends the same requests and sees the same as a cold one",
  async (box) => {
    const parent = await startInProject(box);
    const cold = await exercise(parent, box, "cold");
    await oneReady(box);
    const warm = await exercise(parent, box, "warm");
    assert.deepEqual([cold.isWarm, warm.isWarm], [false, true]);
    assert.deepEqual(warm.body, cold.body);
    assert.match(warm.seen, /^(\S+\/worktrees\/\S+)\n\1\n.*\nPATH=[^\n]*\1\/bin:/s);
    assert.doesNotMatch(warm.seen, /GIT_INDEX_FILE|PI_SUBAGENT_SPARE/);
    await quitAll(parent, box);
    assert.equal((await box.inspect("audit")).code, 0);
  },
  { warmStart: true },
);

inSandbox(
  "with another extension, a child in a worktree starts cold",
  async (box) => {
    const parent = await startInProject(box, ["-e", fixture("tools")]);
    await exercise(parent, box, "first");
    await oneReady(box);
    assert.equal((await exercise(parent, box, "second")).isWarm, false);
  },
  { warmStart: true },
);
