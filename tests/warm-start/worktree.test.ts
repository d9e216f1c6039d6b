// A spare that moves into a worktree, with real Pi: the child cannot tell, and no other extension is ever moved.

import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { ModelRequest } from "../../tools/rig/model.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { kill } from "../../tools/rig/processes.ts";
import { Repository } from "../../tools/rig/repository.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { oneReady, wasWarm } from "../../tools/rig/spares.ts";
import { until } from "../../tools/rig/wait.ts";
import { fixture, inSandbox } from "../support/scenario.ts";
import { collect, processesOf, quitAll, run, spawn, standing, status, stop, useTool } from "../support/steps.ts";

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

inSandbox(
  "a spare that waits for its child's worktree ends with a stop or a crash, and the child can be continued",
  async (box) => {
    const [hold, held] = [join(box.root, "hold"), join(box.root, "held")];
    const filter = `touch ${held}; while [ -e ${hold} ]; do sleep 0.05; done; cat`;
    const repository = new Repository(box, `echo 'lines filter=slow' > .gitattributes`);
    repository.sh(`git config filter.slow.smudge '${filter}'`);
    const parent = await Parent.start(box);
    for (const mishap of ["stop", "crash"]) {
      await run(parent, box, "first");
      await oneReady(box);
      box.write("hold", "");
      rmSync(held, { force: true });
      const { child } = await parent.subagent({ command: "spawn", agent: "artisan", prompt: "[[waiting]] Work." });
      await until("the worktree to be half made", () => existsSync(held));
      assert.ok((await wasWarm(box, child)) && processesOf(box, child).length > 0);
      const stopping = mishap === "stop" && stop(parent, child.handle);
      if (!stopping) for (const { pid } of box.daemons()) kill(pid);
      await until("the spare to end", () => processesOf(box, child).length === 0);
      rmSync(hold);
      const { child: ended } = await (stopping || collect(parent, child.handle));
      assert.deepEqual(
        [ended.state.outcome === "completed", ended.cleanup?.status],
        [false, "confirmed"],
        standing(ended),
      );
      await until("the worktree to go", () => repository.traces().length === 0);
    }
    assert.deepEqual(box.model.of("waiting"), []);

    const { child } = await parent.subagent({ command: "continue" });
    (await useTool(box, await box.model.next("waiting"), "write", { path: "late.txt", content: "late" })).say("Done.");
    assert.deepEqual(
      [standing((await collect(parent, child.handle)).child), repository.read("late.txt")],
      ["completed", "late"],
    );
  },
  { warmStart: true },
);

inSandbox(
  "a child that started warm in a worktree goes on there after a usage limit",
  async (box) => {
    const parent = await startInProject(box);
    await exercise(parent, box, "first");
    await oneReady(box);
    const { handle, child, request } = await spawn(parent, box, "limited", { agent: "artisan" });
    const refuse = (it: ModelRequest) => it.fail(429, "Rate limit reached. Please try again in 59m58.5s.");
    const second = await useTool(box, request, "write", { path: "made.txt", content: "before" });
    box.model.script = (it) => it.conversation === "limited" && refuse(it);
    refuse(second);
    await status(parent, handle, ({ state }) => state.status === "queued");
    box.model.script = () => {};
    await parent.command("/subagents continue");
    const resumed = await box.model.next("limited");
    (await useTool(box, resumed, "bash", { command: "echo ' and after' >> made.txt" })).say("Done.");
    assert.equal(standing((await collect(parent, handle)).child), "completed");
    assert.deepEqual(
      [await wasWarm(box, child), readFileSync(join(box.cwd, "made.txt"), "utf8")],
      [true, "before and after\n"],
    );
  },
  { warmStart: true },
);
