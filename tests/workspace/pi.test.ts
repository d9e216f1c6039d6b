// Worktrees, the writer lease and gated roles, with real Pi as parent and children.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { ModelRequest } from "../../tools/rig/model.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { kill } from "../../tools/rig/processes.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { until } from "../../tools/rig/wait.ts";
import { withParent } from "../support/scenario.ts";
import { collect, spawn, stop, useTool } from "../support/steps.ts";

withParent("an artisan's work arrives, survives a stop, and is applied on command", async (parent, box) => {
  const repository = new Repository(box);
  const first = await spawn(parent, box, "artisan", { agent: "artisan" });
  const worktree = String(first.child.workspace?.path);
  assert.ok(first.request.systemText.includes(`worktree ${worktree}, a copy of the checkout ${box.cwd}`));
  let request = await useTool(box, first.request, "write", { path: join(box.cwd, "new.txt"), content: "one\n" });
  assert.equal(request.news[0], `That is the caller's checkout. Change ${worktree}/new.txt instead.`);
  request = await useTool(box, request, "bash", { command: "echo one > new.txt; git add .; git commit -qm mine" });
  request.say("Written.");
  assert.match((await collect(parent, first.handle)).text, /Changes: applied to the checkout: 1 file \(new.txt\)/);
  assert.equal(repository.sh("git status --short; git log --format=%s"), "?? new.txt\nfirst\n");

  const second = await spawn(parent, box, "artisan", { agent: "artisan", resume: first.handle, prompt: "Add two." });
  assert.deepEqual(second.request.userTexts, ["Task:\n[[artisan]] Work.", "Task:\nAdd two."]);
  request = await useTool(box, second.request, "bash", { command: "echo two >> new.txt; pwd" });
  assert.equal(request.news[0]?.trim(), second.child.workspace?.path);
  assert.match((await stop(parent, second.handle)).text, /NOT applied, and kept: it did not complete/);
  await parent.finish();

  const other = await Parent.start(box, [], "other");
  assert.match(
    await until("a warning", () => other.notifications[0]),
    new RegExp(`1 subagent with changes not applied, for ${box.cwd}\\.`),
  );
  assert.match(await parent.command("/subagents apply"), /^Usage: \/subagents apply HANDLE/);
  assert.equal(repository.read("new.txt"), "one\n");
  assert.match(await parent.command("/subagents apply sa-2"), /were applied/);
  assert.deepEqual([repository.read("new.txt"), repository.traces()], ["one\ntwo\n", []]);
  assert.match(await parent.command("/subagents discard sa-2"), /already applied/);
  assert.match((await parent.turn()).news.join(), /At the user's command: The changes of sa-2 were applied/);
});

const LEAD = { description: "Leads", tools: ["read", "write"], spawn: ["general"] };

withParent(
  "the lease blocks whoever launched its holder, and a lead's children work in its worktree",
  async (parent, box) => {
    const repository = new Repository(box);
    const write = (path: string) => ({ path, content: "text" });
    const writer = await spawn(parent, box, "writer", { tools: ["write"] });
    const blocked = await parent.call("write", write("new/mine"));
    assert.match(blocked.text, /holds the writer lease/);
    assert.equal((await parent.call("write", write(join(box.root, "outside")))).isError, false);
    (await useTool(box, writer.request, "write", write("its"))).say("Done.");
    await collect(parent, writer.handle);
    assert.equal((await parent.call("write", write("new/mine"))).isError, false);

    const lead = await spawn(parent, box, "lead", { agent: "lead", isolation: "worktree" });
    const delegate = (tag: string, fields = {}) => ({
      command: "spawn",
      agent: "general",
      prompt: `[[${tag}]] Go.`,
      ...fields,
    });
    let request = await useTool(box, lead.request, "subagent", delegate("hand"));
    const hand = await useTool(box, await box.model.next("hand"), "write", write("hand"));
    request = await useTool(box, request, "write", write("lead"));
    assert.match(request.news.join(), /holds the writer lease/);
    hand.say("Done.");
    request = await useTool(box, request, "subagent", { command: "wait" });
    request = await useTool(box, request, "subagent", delegate("late", { isolation: "worktree" }));
    await useTool(box, await box.model.next("late"), "write", write("late"));
    request = await useTool(box, request, "subagent", { command: "stop", id: "sa-4" });
    assert.equal(repository.read("hand"), undefined);
    request.say("Done.");
    assert.deepEqual((await collect(parent, lead.handle)).child.workspace?.files, ["hand"]);
    assert.match(await parent.command("/subagents apply sa-4"), /were applied/);
    assert.deepEqual(
      ["its", "hand", "late", "lead"].map((file) => repository.read(file)),
      ["text", "text", "text", undefined],
    );
  },
  { files: { "agent/subagents.json": { writerLease: true, maxDepth: 2, roles: { lead: LEAD } } } },
);

const GATED = {
  roles: { careful: { description: "Gated", tools: ["read", "edit", "write", "bash"], gated: true } },
  trustedCommands: { tidy: ["sh", "-c", "! grep TODO notes"], slow: ["sh", "-c", "touch ../began; exec sleep 600"] },
};

withParent(
  "a gated role changes files only on evidence that still holds, and a crash rolls its commit back",
  async (parent, box) => {
    const repository = new Repository(box, "echo old > notes");
    symlinkSync(box.root, join(box.cwd, "link"));
    const started = await spawn(parent, box, "careful", { agent: "careful" });
    let request: ModelRequest = started.request;
    assert.deepEqual(request.toolNames, [
      "read",
      "schema_abort",
      "schema_commit",
      "schema_hypothesize",
      "schema_verify",
    ]);
    assert.match(request.systemText, /Trusted commands: slow, tidy/);
    const call = async (tool: string, args: object) => {
      request = await useTool(box, request, `schema_${tool}`, args);
      return request.news.join();
    };
    const verify = async (...evidence: object[]) => {
      const hypothesisId = Number(/hypothesisId: (\d+)/.exec(await call("hypothesize", { evidence }))?.[1]);
      const said = await call("verify", { hypothesisId });
      return { hypothesisId, certificate: /^certificate: (\w+)/.exec(said)?.[1] ?? said };
    };
    const contains = (text: string) => ({ kind: "file_contains", path: "notes", text });
    const trusted = (name: string) => ({ kind: "trusted_command", name });
    const writing = (path: string, content: string) => ({ operations: [{ kind: "write", path, content }] });

    assert.match(await call("hypothesize", { evidence: [] }), /evidence must have from 1/);
    const refuted = await verify(contains("absent"), trusted("rm"));
    assert.match(refuted.certificate, /does not contain "absent"\nrm: it is not among the user's trustedCommands/);
    assert.match(await call("commit", { ...refuted, ...writing("notes", "x") }), /has no certificate/);
    for (const path of ["../escaped", "link/escaped"]) {
      assert.match(await call("commit", { ...(await verify(contains("old"))), ...writing(path, "x") }), /^rolled_back/);
    }
    const stale = await verify(contains("old"));
    repository.sh("echo mine >> notes");
    assert.match(await call("commit", { ...stale, ...writing("notes", "x") }), /^void/);
    const failing = {
      ...(await verify(trusted("tidy"))),
      ...writing("notes", "TODO"),
      postconditions: [trusted("tidy")],
    };
    assert.match(await call("commit", failing), /^rolled_back: postcondition tidy: it exited with code 1\nTODO/);
    const aborted = await verify(contains("old"));
    await call("abort", aborted);
    assert.match(await call("commit", { ...aborted, ...writing("notes", "x") }), /was aborted/);
    assert.deepEqual([repository.read("notes"), existsSync(join(box.root, "escaped"))], ["old\nmine\n", false]);

    const sha256 = createHash("sha256").update("old\nmine\n").digest("hex");
    const good = { ...(await verify({ kind: "file_sha256", path: "notes", sha256 })), ...writing("notes", "new") };
    assert.match(await call("commit", { ...good, certificate: stale.certificate }), /has another certificate/);
    assert.equal(await call("commit", good), "committed: notes");
    assert.match(await call("commit", good), /has used up its certificate/);

    const doomed = {
      ...(await verify(contains("new"))),
      ...writing("notes", "torn"),
      postconditions: [trusted("slow")],
    };
    request.call("schema_commit", doomed);
    await until("the postcondition to run", () => existsSync(join(box.root, "began")));
    assert.equal(repository.read("notes"), "torn");
    for (const { pid } of box.daemons()) kill(pid);
    assert.match(
      (await collect(parent, started.handle)).text,
      /commits changed notes.*rolled_back: a crash cut it short/s,
    );
    assert.equal(repository.read("notes"), "new");
    await until("the command to be ended", () => !box.processes().some(({ args }) => args[0] === "sleep"));
  },
  { files: { "agent/subagents.json": GATED } },
);
