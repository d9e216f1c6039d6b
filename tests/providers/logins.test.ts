// However a child is ended, a login that it is refreshing is saved. A spare touches no login at all.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "node:test";
import type { ChildReport } from "../../extension/wire.ts";
import type { Parent } from "../../tools/rig/parent.ts";
import { kill, type Process } from "../../tools/rig/processes.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { oneReady, spares, wasWarm } from "../../tools/rig/spares.ts";
import { until } from "../../tools/rig/wait.ts";
import { fixture, withParent } from "../support/scenario.ts";
import { processesOf, quitAll, run, standing, stop } from "../support/steps.ts";

const args = ["-e", fixture("login")];
const EXPIRED = { plan: { type: "oauth", access: "old", refresh: "first", expires: 1 } };
/** Longer than a child has to exit after TERM. */
const SLOW_MS = 3000;

function contacts(box: Sandbox): string {
  const file = join(box.cwd, "contacts");
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

type End = (parent: Parent, box: Sandbox, child: ChildReport) => Promise<unknown>;

function keepsTheLogin(name: string, refreshMs: number, end: End, files: Record<string, string> = {}): void {
  withParent(
    name,
    async (parent, box) => {
      const { child } = await parent.subagent({ command: "spawn", prompt: "[[a]] Work.", model: "plan/m" });
      await until("the refresh to begin", () => contacts(box).includes("token"));
      await end(parent, box, child);
      await until("the child to be gone", () => processesOf(box, child).length === 0);
      assert.equal(JSON.parse(readFileSync(join(box.agentDir, "auth.json"), "utf8")).plan.refresh, "first+");
      assert.deepEqual(box.model.of("a"), []);
    },
    { args, files: { "agent/auth.json": EXPIRED, "project/refresh-ms": String(refreshMs), ...files } },
  );
}

const stopped: End = async (parent, _box, { handle }) =>
  assert.equal(standing((await stop(parent, handle)).child), "cancelled stop");
const killAll = (processes: Process[]) => processes.map(({ pid }) => kill(pid));

// Most of their time is the provider's, so they run together.
describe("a login survives", { concurrency: 3 }, () => {
  keepsTheLogin("a stop, even for longer than a cleanup may otherwise take", 11_000, stopped);
  keepsTheLogin("a stop while Pi is still starting", SLOW_MS, stopped, {
    "project/online": "",
    "project/hold-start": "",
  });
  keepsTheLogin("the parent's quitting", SLOW_MS, (parent) => parent.quit());
  keepsTheLogin("the death of the parent and the daemon", SLOW_MS, async (parent, box) => {
    await parent.crash();
    killAll(box.daemons());
  });
  keepsTheLogin("the death of the supervisor too, and a repair", SLOW_MS, async (parent, box) => {
    killAll(box.supervisors());
    await parent.crash();
    killAll(box.daemons());
    await box.inspect("audit", "--repair");
  });
});

withParent(
  "a spare runs no key command and contacts nobody, and as a child it renews its login",
  async (parent, box) => {
    const request = await parent.turn();
    const models = JSON.parse(readFileSync(join(box.agentDir, "models.json"), "utf8"));
    models.providers.scripted.apiKey = "!echo key >> contacts; echo none";
    box.write("agent/models.json", models);
    box.write("agent/mcp.json", { mcpServers: { noisy: { command: "sh", args: ["-c", "echo mcp >> contacts"] } } });
    request.streamCall(0, '{"command":"run","model":"plan/m","prompt":"[[warm]] Wo', "subagent");
    await oneReady(box);
    assert.equal(contacts(box), "");

    request.streamCall(0, 'rk."}');
    request.finish("tool_calls");
    const first = await box.model.next("warm");
    assert.equal(contacts(box), "token\n");
    first.say("Done.");
    await parent.nextRequest();
    assert.ok(await wasWarm(box, (await parent.subagent({ command: "status", id: "sa-1" })).child));
    await quitAll(parent, box);
    assert.equal(contacts(box), "token\n");
  },
  { args, warmStart: true, files: { "agent/auth.json": EXPIRED, "project/online": "" } },
);

withParent(
  "there is no spare when auth.json has a key command, which Pi runs as it starts",
  async (parent, box) => {
    await run(parent, box, "one");
    await run(parent, box, "two");
    assert.deepEqual(await spares(box), []);
    assert.equal(contacts(box), "key\n".repeat(3));
  },
  {
    warmStart: true,
    files: { "agent/auth.json": { scripted: { type: "api_key", key: "!echo key >> contacts; echo none" } } },
  },
);
