// Workflows and worktrees from a shell, as the recipes in docs/shell.md use them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { kill } from "../../tools/rig/processes.ts";
import { REPOSITORY, type Sandbox, SHELL } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { fixture, inSandbox, withParent } from "../support/scenario.ts";
import { useTool } from "../support/steps.ts";

const TWO_STEPS = `export const meta = { name: "two", description: "Two steps" };
const first = await agent("[[first]] Begin " + args.topic);
return { first, second: await agent("[[second]] Go on.") };`;

/** A Pi with no settings, login or package: its one provider takes the key from the environment. */
function onlyAKey(box: Sandbox): void {
  const provider = { baseUrl: box.model.url, api: "openai-completions", apiKey: "$THE_KEY", models: [{ id: "plain" }] };
  box.write("agent/models.json", { providers: { scripted: provider } });
  box.write("agent/settings.json", {});
  box.env.THE_KEY = "secret";
}

function startShell(box: Sandbox, ...args: string[]) {
  return spawn(SHELL, args, { cwd: box.cwd, env: { ...box.env, PI_SUB_PI: box.pi }, stdio: "ignore" });
}

for (const victim of ["pi-sub", "everything"]) {
  inSandbox(`with only a key, a workflow runs, ${victim} is killed, and continue finishes it`, async (box) => {
    onlyAKey(box);
    const shell = startShell(box, "workflow", box.write("project/two.js", TWO_STEPS), '{"topic": "here"}');
    const first = await box.model.next("first");
    assert.deepEqual([first.authorization, /Begin here/.test(first.raw)], ["Bearer secret", true]);
    first.say("One.");
    await box.model.next("second");
    const others = box
      .processes()
      .filter(({ args, run }) => victim === "everything" && !run && args[1] !== "supervise");
    for (const signal of ["SIGSTOP", "SIGKILL"] as const) for (const { pid } of others) kill(pid, signal);
    shell.kill("SIGKILL");
    await until("every process to exit", () => box.processes().length === 0);
    assert.match((await box.shell("ps", "--all")).stdout, /:wf-1 +cut short .* two\n/);

    const continuing = box.shell("continue");
    const second = await box.model.next("second");
    if (victim === "pi-sub") second.say("Two.");
    else second.fail(400, "no such luck");
    const { code, stdout, stderr } = await continuing;
    const expected =
      victim === "pi-sub" ? [0, { first: "One.", second: "Two." }] : [1, { first: "One.", second: null }];
    assert.deepEqual([code, JSON.parse(stdout)], expected, stderr);
    assert.equal(box.model.of("first").length, 1);
    assert.equal((await box.shell("continue")).code, 2);
  });
}

inSandbox("a workflow from a shell outlives its daemon", async (box) => {
  const running = box.shell("workflow", box.write("project/two.js", TWO_STEPS), "{}");
  (await box.model.next("first")).say("One.");
  await box.model.next("second");
  for (const { pid } of box.daemons()) kill(pid);
  (await box.model.next("second")).say("Two.");
  const { code, stderr } = await running;
  assert.equal(code, 0, stderr);
});

withParent(
  "a workflow outlives a reload",
  async (parent, box) => {
    await parent.subagent({ command: "workflow", script: TWO_STEPS, args: '{"topic": "here"}' });
    const first = await box.model.next("first");
    await parent.finish();
    await parent.command("/do-reload");
    first.say("One.");
    (await box.model.next("second")).say("Two.");
    assert.match((await parent.nextRequest()).news.join(), /wf-1 completed.*Two\./s);
    assert.equal(box.model.of("first").length, 1);
  },
  { args: ["-e", fixture("controls")] },
);

/** The shell text under a heading of the page, with `pi` and `pi-sub` where it expects them. */
function recipe(box: Sandbox, heading: string): string {
  const bin = join(box.root, "home/.local/bin");
  if (!existsSync(bin)) {
    mkdirSync(bin, { recursive: true });
    for (const [name, program] of Object.entries({ pi: box.pi, "pi-sub": SHELL, node: process.execPath }))
      symlinkSync(program, join(bin, name));
    box.env.PATH += `:${bin}`;
  }
  const page = readFileSync(join(REPOSITORY, "docs/shell.md"), "utf8");
  const [, text = ""] = /```\w*\n(.*?)```/s.exec(page.slice(page.indexOf(`# ${heading}\n`))) ?? [];
  return text;
}

async function commit(box: Sandbox, content: string): Promise<void> {
  box.write("project/a.txt", content);
  const script = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm change";
  assert.equal((await box.exec("sh", ["-c", script])).code, 0);
}

inSandbox("the recipe for a review in CI passes and fails with the verdict", async (box) => {
  onlyAKey(box);
  await commit(box, "old\n");
  await commit(box, "new\n");
  for (const approved of [true, false]) {
    const running = box.exec("bash", ["-c", recipe(box, "Review a change")], { BASE: "HEAD~1" });
    const request = await until("the review", () => box.model.requests.find((it) => it.isOpen));
    assert.match(request.userTexts.join(), /^\+new$/m);
    request.call("submit_result", { value: { approved, reason: "Because." } });
    (await until("its last word", () => box.model.requests.find((it) => it.isOpen))).say("Done.");
    const { code, stderr } = await running;
    assert.equal(code, approved ? 0 : 1, stderr);
  }
});

inSandbox("the recipe for cron runs a saved workflow with cron's bare environment", async (box) => {
  box.write(
    "agent/workflows/nightly.js",
    'export const meta = { name: "nightly", description: "x" }; return agent("[[night]] Work.");',
  );
  const lines = recipe(box, "Schedules").trim().split("\n");
  const command = (lines.at(-1) ?? "").split(/\s+/).slice(5).join(" ");
  symlinkSync(box.cwd, join(box.root, "home/project"));
  const running = box.exec("/bin/sh", ["-c", command], { PATH: "/usr/bin:/bin" });
  (await box.model.next("night")).say("All is well.");
  assert.equal((await running).code, 0);
  assert.match(readFileSync(join(box.root, "home/nightly.log"), "utf8"), /All is well\./);
});

inSandbox("work that has not landed exits with 1, and the hints show, discard, apply and undo it", async (box) => {
  await commit(box, "old\n");
  box.write("agent/subagents.json", { apply: "review" });
  for (const [verb, content] of [
    ["discard", "old\n"],
    ["apply", "new\n"],
  ] as const) {
    const running = box.shell("run", "--isolation", "worktree", `[[${verb}]] Change it.`);
    (await useTool(box, await box.model.next(verb), "write", { path: "a.txt", content: "new\n" })).say("Changed.");
    const { code, stderr } = await running;
    const [, handle = ""] = /`pi-sub diff (\S+)`/.exec(stderr) ?? assert.fail(stderr);
    assert.equal(code, 1);
    assert.match((await box.shell("diff", handle)).stdout, /^diff --git a\/a\.txt.*^-old\n\+new\n$/ms);
    assert.equal((await box.shell(verb, "sa-1")).code, 0);
    assert.equal(readFileSync(join(box.cwd, "a.txt"), "utf8"), content);
    if (verb === "discard") continue;
    assert.equal((await box.shell("undo", handle)).code, 0);
    assert.equal(readFileSync(join(box.cwd, "a.txt"), "utf8"), "old\n");
  }
});
