// The verdict on a child is true, whatever its provider, tools and extensions do.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { collect, refusal, run, spawn, status, useTool } from "../support/steps.ts";

const OVERFLOW = "This model's maximum context length is 128000 tokens. However, you requested 200000 tokens.";
const MISBEHAVE = `import { existsSync, writeFileSync } from "node:fs";
export default (pi) => {
  if (!process.env.PI_SUBAGENT_RUN_ID) return;
  if (existsSync("die")) { console.error("no licence found"); process.exit(1); }
  pi.on("input", ({ text }) => (text.includes("SWALLOW") ? { action: "handled" } : undefined));
  pi.on("session_start", async (_event, ctx) => { if (existsSync("ask")) await ctx.ui.confirm("Enable me?", ""); });
  pi.on("session_shutdown", async () => {
    if (existsSync("linger")) await new Promise(() => setInterval(() => {}, 1000));
    writeFileSync("shut-down", "");
  });
};`;
const setup = {
  settings: { compaction: { keepRecentTokens: 1 } },
  files: { "agent/extensions/misbehave.js": MISBEHAVE, "dying/die": "", "lingering/linger": "", "asking/ask": "" },
};

sharingParent("a child", setup, (it) => {
  it("fails on a 401, with the cause ahead of its partial output", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "denied");
    request.stream({ content: "Looking first." });
    (await useTool(box, request, "read", { path: "absent" })).fail(401, "bad key");
    const { isError, text, child } = await collect(parent, handle);
    assert.deepEqual([isError, child.state.outcome, child.errorKind], [true, "failed", "provider"]);
    assert.match(text, /^sa-\d+ failed .*401.*bad key.*Partial output:\nLooking first.$/s);
  });

  it("completes after a 503, a dropped stream and a failed tool, and shuts down in order", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "bumpy");
    request.fail(503, "overloaded");
    const dropped = await box.model.next("bumpy");
    dropped.stream({ content: "Half a thou" });
    await status(parent, handle, ({ activity }) => activity === "text");
    dropped.hangUp();
    (await useTool(box, await box.model.next("bumpy"), "read", { path: "absent" })).say("All well.");
    const { isError, child } = await collect(parent, handle);
    assert.deepEqual([isError, child.state.outcome, child.output], [false, "completed", "All well."]);
    assert.deepEqual([child.errorMessage, child.state.stopReason], [undefined, "stop"]);
    assert.ok(existsSync(join(box.cwd, "shut-down")));
  });

  it("fails when it overflows and the summary fails, rather than passing off an earlier answer", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "overfull");
    await parent.subagent({ command: "steer", id: handle, message: "Now the rest." });
    request.say("Stale answer.");
    const overflowing = await box.model.next("overfull");
    box.model.script = (summary) => summary.conversation !== "parent" && summary.fail(400, "summary refused");
    overflowing.fail(400, OVERFLOW);
    const { child } = await collect(parent, handle);
    box.model.script = () => {};
    assert.deepEqual([child.state.outcome, child.errorKind], ["failed", "provider"]);
    assert.match(String(child.errorMessage), /maximum context length.*summary refused/s);
  });

  it("completes when it overflows and the summary works, which shows and is paid for", async (parent, box) => {
    box.write("project/long.txt", "words ".repeat(500));
    const { handle, request } = await spawn(parent, box, "compact");
    (await useTool(box, request, "read", { path: "long.txt" })).fail(400, OVERFLOW);
    const summary = await box.model.next("compact");
    await status(parent, handle, ({ activity }) => activity === "compaction");
    summary.say("[[compact]] A summary.");
    (await box.model.next("compact")).say("Answer after all.");
    const { child } = await collect(parent, handle);
    assert.deepEqual([child.output, child.usage.input], ["Answer after all.", 3 * CHILD_TOKENS]);
  });

  it("is incomplete when cut at the token limit", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "long");
    request.stream({ content: "The first half" });
    request.finish("length", 16_384);
    const { isError, child } = await collect(parent, handle);
    assert.deepEqual([isError, child.state.outcome, child.state.stopReason], [true, "incomplete", "length"]);
    assert.equal(child.output, "The first half");
  });

  it("is incomplete when it ends without an answer", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "mute");
    request.stream({ content: "Let me look." });
    (await useTool(box, request, "read", { path: "absent" })).say(" \n");
    const { isError, child } = await collect(parent, handle);
    assert.deepEqual([isError, child.state.outcome], [true, "incomplete"]);
    assert.match(child.output, /^Let me look\./);
  });

  it("is incomplete when one of its extensions swallows the task", async (parent) => {
    const { child } = await parent.subagent({ command: "run", prompt: "SWALLOW" });
    assert.equal(child.state.outcome, "incomplete");
    assert.match(String(child.errorMessage), /took over the task/);
  });

  it("fails once, with its stderr, when Pi exits at once", async (parent, box) => {
    const { text, child } = await parent.subagent({ command: "run", prompt: "Work.", cwd: "../dying" });
    assert.deepEqual([child.state.outcome, child.errorKind], ["failed", "startup"]);
    assert.match(text, /exited with .*1.*Stderr:\nno licence found/s);
    assert.deepEqual(box.locks(), []);
    assert.match(await refusal(parent, { resume: child.handle }), /no conversation was saved/);
  });

  it("never begins without the user's settings, which Pi skips while their lock is held", async (parent, box) => {
    const lock = join(box.agentDir, "settings.json.lock");
    const stillFresh = new Date(Date.now() + 600_000);
    mkdirSync(lock);
    utimesSync(lock, stillFresh, stillFresh);
    const { text, child } = await parent.subagent({ command: "run", prompt: "[[unguarded]] Work." });
    assert.deepEqual([child.state.outcome, child.errorKind], ["failed", "startup"]);
    assert.match(text, /Pi started without .*settings\.json.*\nhint: launch it again/);
    assert.deepEqual(box.model.of("unguarded"), []);

    const tenSecondsAgo = new Date(Date.now() - 10_001);
    utimesSync(lock, tenSecondsAgo, tenSecondsAgo);
    await run(parent, box, "again");
  });

  it("starts although an extension asks a question before Pi can hear the answer", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "asked", { cwd: "../asking" });
    request.say("Started.");
    assert.match((await collect(parent, handle)).text, /completed.*its dialog "Enable me\?" was cancelled/s);
  });

  it("that has answered but will not exit is ended, and still counts as completed", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "linger", { cwd: "../lingering" });
    request.say("Answered.");
    const { text, child } = await collect(parent, handle);
    assert.deepEqual([child.state.outcome, child.cleanup?.status], ["completed", "confirmed"]);
    assert.match(text, /did not exit when done/);
    // The grace period is cleanup, not runtime.
    assert.ok(Number(child.cleanupMs) >= 5000, `${child.cleanupMs} ms`);
    assert.ok(Number(child.state.finishedAt) + Number(child.cleanupMs) <= Date.now());
  });
});

const PARTING = `
import { appendFileSync } from "node:fs";
export default function (pi) {
  if (!process.env.PI_SUBAGENT_CHILD) return;
  pi.on("session_shutdown", () => appendFileSync("parting", "hook "));
  process.on("exit", () => appendFileSync("parting", "listener"));
}`;

withParent(
  "a finished child's extensions shut down in full before it is gone",
  async (parent, box) => {
    const { child } = await run(parent, box, "brief");
    assert.equal(readFileSync(join(box.cwd, "parting"), "utf8"), "hook listener");
    assert.doesNotMatch(String(child.notes), /did not exit/);
  },
  { files: { "agent/extensions/parting.ts": PARTING } },
);
