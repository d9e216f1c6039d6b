// Batches, the limits on what runs at once, task files and duplicates.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { fixture, sharingParent } from "../support/scenario.ts";
import { collect, configure, heardOf, processesOf, refusal, run, spawn, standing, stop } from "../support/steps.ts";

const task = (tag: string, fields: object = {}) => ({ prompt: `[[${tag}]] Work.`, ...fields });
const setup = { args: ["-e", fixture("provider")], files: { "project/sub/file.txt": "" } };

sharingParent("a batch", setup, (it) => {
  it("takes defaults from the top, keeps its order, and survives a failure", async (parent, box) => {
    const tasks = [task("a"), task("b", { model: "scripted/plain", cwd: "" }), task("c", { agent: "scout" })];
    const running = parent.subagent({ command: "run", model: "scripted/other", cwd: "sub", tasks });
    const [a, b, c] = [await box.model.next("a"), await box.model.next("b"), await box.model.next("c")];
    assert.deepEqual([a.body.model, b.body.model, c.body.model], ["other", "plain", "other"]);
    assert.deepEqual([a.toolNames, c.toolNames], Array(2).fill(["find", "grep", "ls", "read"]));
    b.fail(401, "bad key");
    await parent.until("the failed child to go", () => box.locks().length === 2);
    c.say("c report");
    await heardOf(parent, "sa-3");
    a.say("a report");

    const { isError, text, details } = await running;
    assert.deepEqual(details.results.map(standing), ["completed", "failed", "completed"]);
    assert.deepEqual(new Set(details.results.map(({ cwd }) => cwd)), new Set([join(box.cwd, "sub")]));
    assert.match(text, /sa-1 completed.*a report.*sa-2 failed.*bad key.*sa-3 completed.*c report/s);
    assert.deepEqual([isError, await parent.finish()], [true, []]);
  });

  it("is refused whole, naming the item at fault", async (parent, box) => {
    const batch = (...tasks: unknown[]) => refusal(parent, { prompt: "", tasks });
    const good = task("refused");
    assert.match(await batch(good, task("refused", { agent: "scuot" })), /^tasks\[1]: .*the nearest is "scout"/s);
    assert.match(await batch(good, good, task("refused", { cwd: "absent" })), /^tasks\[2]: .*absent as cwd/s);
    assert.match(await batch(good, { agent: "scout" }), /^tasks\[1]: .*needs prompt/s);
    assert.match(await batch(good, task("refused", { tasks: [good] })), /^tasks\[1]: .*does not take "tasks"/s);
    assert.match(await batch(...Array(17).fill(good)), /17 items; the limit is 16/);
    const resume = task("refused", { resume: "sa-1" });
    assert.match(await batch(resume, resume), /^tasks\[1]: .*resumes the same session/s);
    configure(box, { maxRunning: 1, maxQueued: 1 });
    assert.match(await batch(good, good, good), /has room for 2, not 3/);
    configure(box, {});
    assert.equal((await parent.subagent({ command: "status" })).details.results.length, 3);
  });

  it("in the background is announced once, when it has drained", async (parent, box) => {
    const { details } = await parent.subagent({ command: "spawn", tasks: [task("quick"), task("slow")] });
    const [quick = "", slow = ""] = details.results.map(({ handle }) => handle);
    const last = await box.model.next("slow");
    (await box.model.next("quick")).say("quick report");
    await heardOf(parent, quick);
    assert.deepEqual(await parent.finish(), []);
    last.say("slow report");
    const told = new RegExp(`finished: ${quick} completed, ${slow} completed.*quick report.*slow report`, "s");
    assert.match((await parent.nextRequest()).news.join(), told);
    assert.deepEqual([await parent.finish(), parent.notifications], [[], []]);
  });

  it("is cancelled whole by Escape, queued tasks too", async (parent, box) => {
    configure(box, { maxRunning: 1 });
    const running = parent.subagent({ command: "run", tasks: [task("first"), task("never")] });
    await box.model.next("first");
    await parent.send("abort");
    const { results } = (await running).details;
    assert.deepEqual(results.map(standing), ["cancelled abort", "cancelled abort"]);
    assert.deepEqual([results.flatMap((child) => processesOf(box, child)), box.model.of("never")], [[], []]);
  });

  it("waits for a busy provider without holding up another", async (parent, box) => {
    configure(box, { maxRunningPerProvider: 1 });
    const tasks = [task("p1"), task("p2", { model: "scripted/other" }), task("p3", { model: "extra/lab/model:v1" })];
    const { details } = await parent.subagent({ command: "spawn", tasks });
    assert.deepEqual(details.results.map(standing), ["running", "queued", "running"]);
    (await box.model.next("p3")).say("done");
    await heardOf(parent, String(details.results[2]?.handle));
    assert.deepEqual(box.model.of("p2"), []);
    for (const tag of ["p1", "p2"]) (await box.model.next(tag)).say("done");
    assert.equal((await parent.subagent({ command: "wait", all: true })).isError, false);
  });

  it("or a single launch reads a task file as people save it, from the workspace only", async (parent, box) => {
    box.write("project/tasks/my task.txt", "\ufeff[[filed]] One\r\n\r\n/two é\r\n");
    const { request } = await run(parent, box, "filed", { prompt: "", taskFile: "tasks/my task.txt", cwd: "sub" });
    assert.deepEqual(request.userTexts, ["Task:\n[[filed]] One\n\n/two é\n"]);

    const outside = box.write("outside.txt", "Work.");
    symlinkSync(outside, join(box.cwd, "link.txt"));
    execFileSync("mkfifo", [join(box.cwd, "pipe")]);
    const cases: [string, RegExp][] = [
      ["absent.txt", /No such file/],
      ["../outside.txt", /outside the workspace/],
      [outside, /outside the workspace/],
      ["link.txt", /outside the workspace/],
      [box.write("project/.secrets/key.txt", "Work."), /hidden/],
      [box.write("project/a/node_modules/b.txt", "Work."), /node_modules/],
      ["tasks", /not a regular file/],
      ["pipe", /not a regular file/],
      [box.write("project/blank.txt", "\ufeff \r\n"), /empty/],
      [box.write("project/latin.txt", Buffer.from("café", "latin1")), /not UTF-8/],
      [box.write("project/big.txt", "x".repeat(2 ** 20 + 1)), /1 MiB/],
    ];
    for (const [taskFile, cause] of cases) assert.match(await refusal(parent, { prompt: "", taskFile }), cause);
    assert.match(await refusal(parent, { taskFile: "tasks/my task.txt" }), /prompt and taskFile conflict/);
  });

  it("or a single launch is refused as a duplicate of a running or completed task, if asked", async (parent, box) => {
    configure(box, { rejectDuplicates: true });
    const again = { prompt: " [[twin]]\n  Work. " };
    const first = await spawn(parent, box, "twin");
    assert.match(await refusal(parent, again), new RegExp(`duplicate of ${first.handle}, which is running`));
    await stop(parent, first.handle);
    const { child } = await run(parent, box, "twin");
    assert.match(await refusal(parent, again), new RegExp(`duplicate of ${child.handle}, which has completed`));
    assert.match(await refusal(parent, { tasks: [task("refused"), task("refused")] }), /^tasks\[1]: .*duplicate/);

    const tasks = [{ agent: "scout" }, { model: "scripted/other" }, { cwd: "sub" }, { resume: child.handle }];
    const { details } = await parent.subagent({ command: "spawn", ...again, tasks });
    assert.equal(details.results.length, 4);
    for (const { handle } of details.results) await stop(parent, handle);
    assert.equal((await collect(parent, child.handle)).child.output, "twin is done");
  });
});
