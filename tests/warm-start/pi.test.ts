// Warm start with real Pi: when spares start, and that a child cannot tell.

import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { ModelRequest } from "../../tools/rig/model.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { oneReady, reaches, ready, spares, wasWarm } from "../../tools/rig/spares.ts";
import { until } from "../../tools/rig/wait.ts";
import { fixture, withParent } from "../support/scenario.ts";
import { collect, quitAll, spawn, useTool } from "../support/steps.ts";

const args = ["-e", fixture("tools"), "-e", join(import.meta.dirname, "meddler.ts")];

/** Leaves the parent's model in the middle of writing these calls. */
async function halfWrite(parent: Parent, ...beginnings: string[]): Promise<ModelRequest> {
  const request = await parent.turn();
  for (const [index, beginning] of beginnings.entries()) request.streamCall(index, beginning, "subagent");
  return request;
}

/** Takes a child through a refused call, a refused nested call and an allowed one. */
async function exercise(parent: Parent, box: Sandbox, fields: object) {
  const { child, handle, request: first } = await spawn(parent, box, "twin", fields);
  assert.equal(statSync(child.sessionFile ?? "").mode & 0o777, 0o600);
  const write = { path: "forbidden", content: "" };
  const direct = await useTool(box, first, "write", write);
  const nested = await useTool(box, direct, "nest", { name: "undeclared" });
  const last = await useTool(box, nested, "bash", { command: "env | grep -v -e SESSION -e RUN_ID | sort" });
  last.say("Done.");
  assert.equal((await collect(parent, handle)).child.state.outcome, "completed");
  assert.equal(existsSync(join(box.cwd, "forbidden")), false);
  assert.match(direct.news.join(), /not found|not among/);
  // Pi's command line refuses the nested call in a cold child and the allowlist in a warm one, each in its own words.
  const alike = (raw: string) =>
    raw
      .replaceAll(/call_\d+/g, "call")
      .replace("Tool undeclared not found", "undeclared is not among this subagent's tools.");
  const bodies = [first, last].map(({ raw }) => JSON.parse(alike(raw)));
  return { isWarm: await wasWarm(box, child), first, nested, bodies };
}

withParent(
  "a warm and a cold child send the same requests and refuse the same tools, also after AGENTS.md changes",
  async (parent, box) => {
    const task = { tools: ["nest", "bash", "read"], model: "scripted/thinker" };
    const cold = await exercise(parent, box, task);
    await oneReady(box);
    const warm = await exercise(parent, box, task);
    assert.deepEqual([cold.isWarm, warm.isWarm], [false, true]);
    assert.deepEqual(warm.bodies, cold.bodies);
    assert.deepEqual(warm.first.toolNames, ["bash", "nest", "read"]);
    assert.match(warm.first.systemText, /Old rules/);
    assert.match(warm.nested.news.join(), /^refused/);

    const stale = await oneReady(box);
    box.write("project/AGENTS.md", "New rules.");
    const role = { agent: "sentinel" };
    const coldAfter = await exercise(parent, box, role);
    assert.match((await reaches(box, stale, "cleanup_confirmed")).reason ?? "", /changed/);
    await oneReady(box);
    const warmAfter = await exercise(parent, box, role);
    assert.deepEqual([coldAfter.isWarm, warmAfter.isWarm], [false, true]);
    assert.deepEqual(warmAfter.bodies, coldAfter.bodies);
    assert.match(warmAfter.first.systemText, /New rules/);
    assert.doesNotMatch(warmAfter.first.systemText, /Old rules/);

    box.write("project/widen", "");
    await oneReady(box);
    const meddled = await exercise(parent, box, task);
    assert.ok(meddled.isWarm);
    assert.deepEqual(meddled.first.body.tools, cold.first.body.tools);
    const listed = ({ systemText }: ModelRequest) => /<tools>.*<\/tools>/s.exec(systemText)?.[0] ?? assert.fail();
    assert.equal(listed(meddled.first), listed(cold.first));
    assert.deepEqual(meddled.nested.toolNames, ["bash", "nest", "read"]);
  },
  { warmStart: true, args, files: { "project/AGENTS.md": "Old rules." } },
);

withParent(
  "spares start while calls are written, call no provider, and go when the calls are aborted",
  async (parent, box) => {
    const status = await halfWrite(parent, '{"command":"status"');
    await parent.record("the call's beginning", (it) => JSON.stringify(it).includes("toolcall_delta"));
    status.streamCall(0, "}");
    status.finish("tool_calls");
    await parent.nextRequest();
    assert.deepEqual([box.daemons(), box.journals()], [[], []]);

    await halfWrite(parent, '{"command":"spawn","prompt":"a', '{"command":"run","tasks":[{"prompt":"b"},{"pr');
    await ready(box, 3);
    await parent.send("abort");
    await ready(box, 0);

    const request = await halfWrite(parent, '{"command":"run","prompt":"[[first]] Wo');
    const spare = await oneReady(box);
    assert.ok(box.model.requests.every(({ conversation }) => conversation === "parent"));
    request.streamCall(0, 'rk."}');
    request.finish("tool_calls");
    (await box.model.next("first")).say("First is done.");
    assert.match((await parent.nextRequest()).news.join(), /First is done/);
    await reaches(box, spare, "adopted");

    await oneReady(box);
    await parent.finish();
    await quitAll(parent, box);
    assert.equal((await box.inspect("audit")).code, 0);
  },
  { warmStart: true },
);

withParent(
  "a spare in which an extension begins a run never reaches the provider",
  async (parent, box) => {
    await halfWrite(parent, '{"command":"run"');
    const gone = await until("it to end", async () =>
      (await spares(box)).find((it) => it.state === "cleanup_confirmed"),
    );
    assert.match(gone.reason ?? "", /began a run/);
    assert.deepEqual(box.model.of("chatter"), []);
  },
  { warmStart: true, args, files: { "project/chatter": "" } },
);
