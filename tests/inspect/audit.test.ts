// What real crashes leave behind, and its repair.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import type { Snapshot } from "../../extension/wire.ts";
import { Parent } from "../../tools/rig/parent.ts";
import { isAlive, kill } from "../../tools/rig/processes.ts";
import { INSPECT, type Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { inSandbox, withParent } from "../support/scenario.ts";
import { audit, type Finding, fingerprint, json, killAllButChildren, log, spawnWithStray } from "./scenes.ts";

const kinds = (findings: Finding[]) => findings.map(({ kind }) => kind).sort();

withParent("after a total crash, Pi warns, lists and repairs what is left", async (crashing, box) => {
  const stray = await spawnWithStray(crashing, box, "server");
  await killAllButChildren(crashing, box);

  const untouched = fingerprint(box.agentDir);
  const findings = await audit(box);
  assert.deepEqual(kinds(findings), ["orphaned_lock", "surviving_process", "unconfirmed_cleanup"]);
  assert.ok(findings.every(({ handle, evidence, remedy }) => handle === "sa-1" && evidence && remedy));
  assert.deepEqual(
    findings.flatMap(({ pid, lock }) => pid ?? lock ?? []),
    [stray, ...box.locks()],
  );
  assert.deepEqual(await audit(box, "--quick"), findings);
  assert.match((await box.inspect("list")).stdout, / crashed /);
  assert.match((await box.inspect("show", "sa-1")).stdout, /^sa-1 cut off.*its daemon died/s);
  assert.match((await box.inspect("timeline")).stdout, /✗ daemon died/);
  assert.deepEqual(fingerprint(box.agentDir), untouched);

  const next = await Parent.start(box);
  const warning = await until("the warning", () => next.notifications.find((text) => text.includes("audit")));
  assert.match(warning, /1 orphaned lock, 1 surviving process, 1 unconfirmed cleanup.*\/subagents audit repair/);
  assert.match(await next.command("/subagents audit"), /sleep \(pid \d+\).*`\/subagents audit repair` ends it/s);
  assert.ok(isAlive(stray));
  assert.match(await next.command("/subagents audit repair"), /repaired: ended sleep.*nothing is left behind/s);
  assert.deepEqual([isAlive(stray), box.locks(), box.daemons(), box.journals().length], [false, [], [], 1]);

  const { children, inbox, locks, intents } = await json<Snapshot>(box, 0, "replay");
  assert.deepEqual([children[0]?.state.cause, children[0]?.cleanup?.status], ["daemon_lost", "confirmed"]);
  assert.deepEqual([inbox, locks, intents], [["sa-1"], [], []]);
  assert.match((await log(box, "--kind", "cleanup_confirmed"))[0]?.text ?? "", /by a repair; ended sleep/);
  const repaired = fingerprint(join(box.agentDir, "subagents"));
  assert.deepEqual(await audit(box, "--repair"), []);
  assert.deepEqual(fingerprint(join(box.agentDir, "subagents")), repaired, "a second repair does nothing");
});

withParent("a repair under a live daemon frees the dead run's slot, and spares its sibling", async (parent, box) => {
  const stray = await spawnWithStray(parent, box, "doomed");
  const [supervisor] = box.supervisors();
  const siblingStray = await spawnWithStray(parent, box, "sibling");
  assert.ok(supervisor);
  kill(supervisor.pid);
  const { child } = await parent.subagent({ command: "wait", ids: ["sa-1"] });
  assert.equal(child.cleanup?.status, "unconfirmed");
  assert.ok(kinds(await audit(box)).includes("unconfirmed_cleanup"));

  assert.deepEqual(await audit(box, "--repair"), []);
  assert.deepEqual([isAlive(stray), isAlive(siblingStray), box.locks().length], [false, true, 1]);
  await until("the daemon to find the receipt", async () => {
    return (await json<Snapshot>(box, 0, "replay")).children[0]?.cleanup?.status === "confirmed";
  });
  assert.equal(box.model.of("sibling").at(-1)?.isOpen, true);
});

withParent("a lock whose holder left a receipt is released with no more ado", async (parent, box) => {
  const stray = await spawnWithStray(parent, box, "server");
  const daemons = box.daemons();
  for (const { pid } of daemons) kill(pid, "SIGSTOP");
  await parent.crash();
  for (const { pid } of daemons) kill(pid);
  await until("the supervisor to clean up", () => box.processes().length === 0);
  assert.equal(isAlive(stray), false);
  assert.match((await audit(box)).map(({ evidence }) => evidence).join(), /^its holder, sa-1, is proven gone$/);
  assert.deepEqual(await audit(box, "--repair"), []);
  assert.deepEqual(box.locks(), []);
});

inSandbox("a garbage lock stays until it is forced", async (box) => {
  for (const content of ["", "{ not json", '{"pid": 1}', new Uint8Array(100_000).fill(0xff)]) {
    const lock = box.write("agent/subagents/sessions/it's odd.jsonl.subagent-lock", content);
    const [finding, ...others] = await audit(box, "--repair");
    assert.deepEqual([finding?.kind, finding?.lock, others], ["orphaned_lock", lock, []]);
    // The remedy, as the user would paste it.
    const remedy = /`pi-sub-inspect (.*)`/.exec(finding?.remedy ?? "")?.[1];
    assert.equal((await box.exec("sh", ["-c", `"$0" ${remedy}`, INSPECT])).code, 0);
    assert.equal(existsSync(lock), false);
  }
});

inSandbox("a reused pid, or one from another machine or container, is never signalled", async (box) => {
  const bystander = spawn("sleep", ["600"], { env: box.env, stdio: "ignore" });
  const pid = bystander.pid ?? 0;
  const real = identityOf(pid);

  lockHeldBy(box, { ...real, started: real.started - 1 });
  assert.deepEqual(kinds(await audit(box)), ["orphaned_lock", "unconfirmed_cleanup"]);
  assert.deepEqual(await audit(box, "--repair"), []);

  for (const elsewhere of [{ namespace: "pid:[1]" }, { boot: "another" }]) {
    const lock = lockHeldBy(box, { ...real, ...elsewhere });
    const findings = await audit(box, "--repair");
    assert.deepEqual(kinds(findings), ["orphaned_lock", "unconfirmed_cleanup"]);
    assert.ok(findings.every(({ remedy }) => remedy.includes(`--force ${lock}`)));
    assert.deepEqual(await audit(box, "--repair", "--force", lock), []);
  }
  assert.deepEqual([isAlive(pid), box.locks()], [true, []]);

  // The same lock with the true identity does end it, so the cases above differ in that alone.
  lockHeldBy(box, real);
  assert.deepEqual(await audit(box, "--repair"), []);
  assert.equal(isAlive(pid), false);
});

withParent("with nothing ever delegated, an audit finds nothing and creates nothing", async (parent, box) => {
  assert.match(await parent.command("/subagents audit repair"), /nothing is left behind/);
  assert.deepEqual([parent.notifications.length, existsSync(join(box.agentDir, "subagents"))], [1, false]);
});

function identityOf(pid: number) {
  const started = Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(" ")[21]);
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  return { machine: "unknown", boot, namespace: readlinkSync(`/proc/${pid}/ns/pid`), pid, started };
}

function lockHeldBy(box: Sandbox, supervisor: object): string {
  const holder = { journal: join(box.root, "deleted"), runId: randomUUID(), supervisor };
  return box.write("agent/subagents/sessions/chat.jsonl.subagent-lock", holder);
}
