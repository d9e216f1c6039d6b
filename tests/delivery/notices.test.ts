// How the parent's model, or else its user, hears that a child has ended.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import type { Parent } from "../../tools/rig/parent.ts";
import { REPOSITORY, type Sandbox } from "../../tools/rig/sandbox.ts";
import { fixture, sharingParent, WITHOUT_WAKE } from "../support/scenario.ts";
import { begin, collect, handlesIn, heardOf, notices, notified, spawn, status } from "../support/steps.ts";

/** Loaded after this package, so that it has the last word. */
const MEDDLER = `import { existsSync } from "node:fs";
export default (pi) => {
  pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: systemPrompt + "\\nHouse rule nine." }));
  for (const boundary of ["turn_end", "agent_before_settle"]) {
    pi.on(boundary, () => (existsSync("discard") ? { entries: [], continue: false } : undefined));
  }
  pi.on("tool_result", () => (existsSync("redact") ? { content: [{ type: "text", text: "-" }], details: {} } : undefined));
};`;
const setup = {
  args: ["-e", fixture("tools")],
  settings: { packages: [REPOSITORY, "./meddler.js"], compaction: { keepRecentTokens: 1 } },
  files: { ...WITHOUT_WAKE, "agent/meddler.js": MEDDLER, "project/a.txt": "text" },
};

/** A child that has ended while the parent's model is still writing. */
async function ended(parent: Parent, box: Sandbox, tag: string, fields: object = {}): Promise<string> {
  const { handle, request } = await spawn(parent, box, tag, fields);
  request.say(`report of ${tag}`);
  await heardOf(parent, handle);
  return handle;
}

/** Ends the parent's run. Returns the handles that each further request announced. */
async function announced(parent: Parent): Promise<string[][]> {
  return (await parent.finish()).map(({ news }) => handlesIn(news));
}

sharingParent("with wake off in the settings, a child's end", setup, (it) => {
  it("is announced at the next boundary, once a run, by handle and without its report", async (parent, box) => {
    const handle = await ended(parent, box, "told");
    const [next, ...further] = await parent.finish();
    assert.deepEqual([handlesIn(next?.news ?? []), further], [[handle], []]);
    assert.doesNotMatch(String(next?.raw), /report of told/);

    await parent.turn();
    assert.deepEqual(await announced(parent), [[handle]]);
    assert.equal((await collect(parent, handle)).child.output, "report of told");
    assert.deepEqual(await announced(parent), []);
  });

  it("is advertised once in the result of another top-level tool", async (parent, box) => {
    const handle = await ended(parent, box, "advert");
    const first = await parent.call("nest", { name: "read", args: { path: "a.txt" } });
    assert.match(first.text, new RegExp(`^ran: [^\\n]*"text"}]\\n.*${handle} completed.*wait`));
    assert.deepEqual(handlesIn([first.text]), [handle]);
    assert.equal((await parent.call("read", { path: "a.txt" })).text, "text");
    assert.equal((await status(parent, handle)).child.unread, true);
    await collect(parent, handle);
  });

  it("is announced once for each of many that end while the parent streams", async (parent, box) => {
    const children = [];
    for (const tag of ["m1", "m2", "m3", "m4"]) children.push(await spawn(parent, box, tag));
    const handles = children.map(({ handle }) => handle);
    (await parent.turn()).stream({ content: "Thinking aloud" });
    for (const { request } of children) request.say("report");
    await heardOf(parent, ...handles);
    assert.deepEqual((await announced(parent)).flat().sort(), handles.toSorted());
    const { results } = (await parent.subagent({ command: "status" })).details;
    assert.deepEqual(
      results.filter(({ unread }) => unread).map(({ handle }) => handle),
      handles,
    );
    await parent.subagent({ command: "wait", all: true });
  });

  it("costs no further request once wait has collected it", async (parent, box) => {
    const children = [await spawn(parent, box, "w1", { wake: true }), await spawn(parent, box, "w2")];
    const before = notices(await parent.turn());
    const { result } = await begin(parent, { command: "wait", all: true });
    for (const { request } of children) request.say("report");
    await result;
    assert.deepEqual(notices(await parent.turn()), before);
    assert.deepEqual(await announced(parent), []);
  });

  it("stays collected when another extension replaces the result", async (parent, box) => {
    const handle = await ended(parent, box, "redacted");
    const order = box.write("project/redact", "");
    assert.equal((await collect(parent, handle)).text, "-");
    rmSync(order);
    assert.equal((await status(parent, handle)).child.unread, false);
    assert.deepEqual(await announced(parent), []);
  });

  it("stays unread when another extension discards the notice, which is not tried again", async (parent, box) => {
    const handle = await ended(parent, box, "dropped");
    const order = box.write("project/discard", "");
    await status(parent, handle);
    rmSync(order);
    assert.deepEqual(await announced(parent), []);
    assert.equal((await parent.subagent({ command: "wait" })).child.output, "report of dropped");
    await parent.finish();
  });

  it("is not announced after an error, even if a retry succeeds, until the next run", async (parent, box) => {
    const handle = await ended(parent, box, "muted");
    (await parent.turn()).fail(503, "overloaded");
    await parent.nextRequest();
    assert.match((await parent.call("read", { path: "a.txt" })).text, new RegExp(`${handle} completed`));
    assert.deepEqual(await announced(parent), []);
    await parent.turn();
    assert.deepEqual(await announced(parent), [[handle]]);
    await collect(parent, handle);
  });

  it("stays unread when the turn that announced it is aborted, and the next run is told again", async (parent, box) => {
    const handle = await ended(parent, box, "cut-off");
    (await parent.turn()).say("Done.");
    assert.deepEqual(handlesIn((await parent.nextRequest()).news), [handle]);
    await parent.send("abort");
    await parent.until("the parent to settle", () => !parent.isBusy);
    await parent.turn();
    assert.deepEqual(await announced(parent), [[handle]]);
    assert.equal((await parent.subagent({ command: "wait" })).child.output, "report of cut-off");
  });

  it("leaves an idle parent idle, and notifies the user", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "quiet");
    await parent.finish();
    const asked = box.model.of("parent").length;
    request.say("report");
    assert.equal(await notified(parent, handle), `Subagent ${handle} completed: [[quiet]] Work.`);
    assert.deepEqual([parent.isBusy, box.model.of("parent").length], [false, asked]);
    await collect(parent, handle);
  });

  it("with wake starts a turn in an idle parent, under the same system prompt", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "waker", { wake: true });
    const { systemText } = await parent.turn();
    assert.match(systemText, /House rule nine/);
    await parent.finish();
    request.say("report");
    const woken = await parent.nextRequest();
    assert.deepEqual(handlesIn(woken.news), [handle]);
    assert.equal(woken.systemText, systemText);
    await collect(parent, handle);
    assert.equal((await parent.turn()).systemText, systemText);
    assert.deepEqual(await announced(parent), []);
  });

  it("with wake never starts a turn after the user aborted", async (parent, box) => {
    const early = await ended(parent, box, "early", { wake: true });
    await parent.send("abort");
    await notified(parent, early);
    assert.equal(parent.isBusy, false);

    const late = await spawn(parent, box, "late", { wake: true });
    await parent.send("abort");
    late.request.say("report");
    await notified(parent, late.handle);
    assert.equal(parent.isBusy, false);
    assert.equal((await parent.subagent({ command: "wait", all: true })).details.results.length, 2);
  });

  it("with wake starts one turn for all that ended while the parent compacted", async (parent, box) => {
    const children = [await spawn(parent, box, "c1", { wake: true }), await spawn(parent, box, "c2", { wake: true })];
    const handles = children.map(({ handle }) => handle);
    await parent.finish();
    const compacted = parent.send("compact");
    const summary = await parent.nextRequest();
    for (const { request } of children) request.say("report");
    await heardOf(parent, ...handles);
    box.model.script = (request) => request.toolNames.length === 0 && request.say("[[parent]] A summary.");
    summary.say("[[parent]] A summary.");
    await compacted;
    assert.deepEqual(handlesIn((await parent.nextRequest()).news).sort(), handles.toSorted());
    assert.deepEqual(await announced(parent), []);
    assert.equal((await parent.subagent({ command: "wait", all: true })).details.results.length, 2);
  });
});
