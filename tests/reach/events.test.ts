// What another extension can see and do on `pi.events`.

import assert from "node:assert/strict";
import type { RpcReply, SubagentEvents, SubagentRequests, V1Reply, V1Status } from "../../extension/api/types.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { fixture, withParent } from "../support/scenario.ts";
import { spawn, standing, status } from "../support/steps.ts";

const args = ["-e", fixture("bus"), "-e", fixture("controls")];

function seen<Data>(parent: Parent, channel: string): Data[] {
  const shown = parent.notifications.filter((text) => text.startsWith("{")).map((text) => JSON.parse(text));
  return shown.filter((it) => it.channel === channel).map(({ data }) => data);
}

function event<Name extends keyof SubagentEvents>(parent: Parent, name: Name, index = 0) {
  return parent.until(name, () => seen<SubagentEvents[Name]>(parent, name)[index]);
}

async function emit<Reply>(parent: Parent, channel: string, payload: unknown, replyChannel: string): Promise<Reply> {
  await parent.command(`/emit ${JSON.stringify([channel, payload, replyChannel])}`);
  return seen<Reply>(parent, "reply").at(-1) ?? assert.fail("no reply");
}

function rpc<Channel extends keyof SubagentRequests>(parent: Parent, channel: Channel, params: object = {}) {
  type Reply = RpcReply<SubagentRequests[Channel]["data"]>;
  return emit<Reply>(parent, channel, { requestId: "r", ...params }, `${channel}:reply:r`);
}

function v1<Data>(parent: Parent, method: string, params?: unknown) {
  const request = { version: 1, requestId: "r", method, params };
  return emit<V1Reply<Data>>(parent, "subagents:rpc:v1:request", request, "subagents:rpc:v1:reply:r");
}

function dataOf<Data>(reply: RpcReply<Data> | V1Reply<Data>): Data {
  return (reply.success && reply.data) || assert.fail(JSON.stringify(reply));
}

withParent(
  "an extension spawns, hears of the end once across a reload, and consumes the report",
  async (parent, box) => {
    assert.deepEqual(await rpc(parent, "subagents:rpc:ping"), { success: true, data: { version: 2 } });
    const options = { description: "consumed", isBackground: true, model: { provider: "scripted", id: "other" } };
    const { id } = dataOf(
      await rpc(parent, "subagents:rpc:spawn", { type: "Explore", prompt: "[[child]] Look.", options }),
    );
    const request = await box.model.next("child");
    assert.equal((await event(parent, "subagents:started")).id, id);
    await parent.command("/do-reload");
    const { tasks } = dataOf(await rpc(parent, "subagents:rpc:snapshot"));
    assert.deepEqual(
      tasks.map((it) => [it.id, it.status, it.agent, it.model]),
      [[id, "running", "scout", "scripted/other"]],
    );

    request.say("Found it.");
    const ended = await event(parent, "subagents:completed");
    assert.deepEqual([ended.id, ended.status, ended.result], [id, "completed", "Found it."]);
    assert.equal((await event(parent, "subagent:async-complete")).success, true);
    assert.equal((await status(parent, "sa-1")).child.unread, false);
    assert.doesNotMatch(box.model.of("parent")[0]?.raw ?? "", /Found it/);
    assert.equal(seen(parent, "subagents:completed").length, 1);
  },
  { args },
);

withParent(
  "the status of pi-subagents shows what a reopened session has running, and its steer and stop work",
  async (first, box) => {
    const { child, request } = await spawn(first, box, "child", { detach: true });
    await first.finish();
    await first.quit();
    const parent = await Parent.start(box, ["--session", first.sessionFile, ...args]);
    const { fleet, asyncSnapshot } = dataOf(await v1<V1Status>(parent, "status"));
    assert.deepEqual([fleet.totalActive, asyncSnapshot.runs[0]?.id], [1, child.id]);
    assert.ok((await v1(parent, "steer", { id: child.id, message: "Be brief." })).success);
    request.say("Working.");
    assert.match((await box.model.next("child")).userTexts.join(), /Be brief/);
    assert.ok((await v1(parent, "stop", { runId: child.id })).success);
    assert.equal((await event(parent, "subagents:failed")).status, "stopped");
    assert.equal((await event(parent, "subagent:async-complete")).state, "stopped");
    assert.deepEqual(await rpc(parent, "subagents:rpc:stop", { agentId: child.id }), {
      success: false,
      error: "Agent is not running",
    });

    const { details } = dataOf(
      await v1<{ details: { asyncId: string } }>(parent, "spawn", {
        agent: "scout",
        task: "[[next]] Look.",
        async: true,
      }),
    );
    assert.equal((await event(parent, "subagent:async-started", 1)).id, details.asyncId);
  },
);

withParent(
  "a malformed request, or one beyond the model's authority, gets an error and ends nothing",
  async (parent, box) => {
    const { handle } = await spawn(parent, box, "bystander");
    await parent.finish();
    for (const payload of [null, 7, [], { prompt: "No id." }]) {
      const reply = await emit<RpcReply<void>>(
        parent,
        "subagents:rpc:spawn",
        payload,
        "subagents:rpc:spawn:reply:undefined",
      );
      assert.deepEqual(reply, { success: false, error: "requestId must be a text" });
    }
    const spawns: [object, RegExp][] = [
      [{ prompt: 7 }, /prompt must be a text/],
      [{ prompt: "Work.", options: [] }, /options must be an object/],
      [{ prompt: "Work.", type: "nobody" }, /nobody/],
      [{ prompt: "Work.", options: { isolated: true } }, /isolated/],
      [{ prompt: "Work.", options: { tools: ["bash"] } }, /bash/],
    ];
    for (const [params, reason] of spawns) {
      const reply = await rpc(parent, "subagents:rpc:spawn", params);
      assert.match(reply.success ? "it started" : reply.error, reason);
    }
    assert.equal((await rpc(parent, "subagents:rpc:stop")).success, false);
    const calls: [string, unknown, string][] = [
      ["toString", {}, "unsupported_method"],
      ["stop", {}, "invalid_params"],
      ["stop", { id: "sa-9" }, "not_found"],
      ["spawn", "text", "invalid_params"],
    ];
    for (const [method, params, code] of calls) {
      const reply = await v1(parent, method, params);
      assert.equal(reply.success || reply.error.code, code);
    }
    const { results } = (await parent.subagent({ command: "status" })).details;
    assert.deepEqual(
      results.map((child) => [child.handle, standing(child)]),
      [[handle, "running"]],
    );
  },
  { args: [...args, "--tools", "read,grep,find,ls,subagent"] },
);

withParent(
  "without the subagent tool, an extension cannot spawn either",
  async (parent) => {
    const reply = await rpc(parent, "subagents:rpc:spawn", { prompt: "Work." });
    assert.match(reply.success ? "it started" : reply.error, /switched off/);
  },
  { args: [...args, "--tools", "read"] },
);

withParent(
  "a workflow is one job for other extensions, and its steps are none",
  async (parent, box) => {
    await parent.subagent({ command: "workflow", script: 'return agent("[[step]] Look.")' });
    const request = await box.model.next("step");
    const started = await event(parent, "subagent:async-started");
    const { tasks } = dataOf(await rpc(parent, "subagents:rpc:snapshot"));
    assert.deepEqual([started.mode, tasks.find(({ id }) => id === started.id)?.handle], ["workflow", "wf-1"]);
    request.say("Found it.");
    const ended = await event(parent, "subagent:async-complete");
    assert.deepEqual([ended.id, ended.success], [started.id, true]);
    assert.deepEqual([seen(parent, "subagent:async-started").length, seen(parent, "subagents:completed")], [1, []]);
  },
  { args },
);
