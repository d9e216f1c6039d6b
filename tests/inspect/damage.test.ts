// Each kind of damage is reported by name, costs only what it hit, and leaves the original.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Snapshot } from "../../extension/wire.ts";
import { DAEMON, TestClient } from "../../tools/rig/client.ts";
import { script } from "../../tools/rig/fake/script.ts";
import { INSPECT, REPOSITORY, Sandbox } from "../../tools/rig/sandbox.ts";
import { audit, fingerprint, json, log } from "./scenes.ts";
import { edit, flip, leave, Specimen } from "./specimen.ts";

interface Verified {
  problems: { kind: string; message: string }[];
  firstBadRecord: number | null;
  recordedLosses: string[];
}

let box: Sandbox;
let specimen: Specimen;
let journal: string;

const inside = (name: string) => join(journal, name);
const outputs = ({ children }: Snapshot) => children.map(({ output }) => output);
const REPORTS = ["report one", "report two", "report three"];

before(async () => {
  box = await Sandbox.create();
  specimen = await Specimen.record(box);
  journal = join(box.agentDir, "subagents/journals/session_1");
});
beforeEach(() => restore());
after(() => box.close());

function restore(): void {
  rmSync(journal, { recursive: true, force: true });
  specimen.copyTo(journal);
}

/** Checks that every command tells of it, and returns what `verify` said before the repair. */
async function reportAndRepair(message: RegExp): Promise<Verified> {
  const asFound = fingerprint(journal);
  const verified = await json<Verified>(box, 1, "verify");
  assert.match(verified.problems[0]?.message ?? "", message);
  for (const command of ["log", "replay", "timeline", "stats"]) {
    const { code, stderr } = await box.inspect(command);
    assert.equal(code, 1, command);
    assert.match(stderr, /^warning: the journal session_1 is damaged: .*\nhint: .*\n$/);
  }
  const [finding, ...others] = await audit(box);
  assert.deepEqual([finding?.kind, finding?.evidence, others], ["damaged_journal", verified.problems[0]?.message, []]);
  assert.deepEqual(fingerprint(journal), asFound);

  assert.deepEqual(await audit(box, "--repair"), []);
  assert.equal(fingerprint(inside("damaged-1"))["db/db"], asFound["db/db"]);
  assert.match((await json<Verified>(box, 0, "verify")).recordedLosses[0] ?? "", /has been rebuilt/);
  return verified;
}

async function nextHandle(): Promise<number> {
  const client = await TestClient.connect(box, { journal });
  const { child } = await client.call({ command: "run", prompt: script([{ say: "more" }]) });
  await leave(client);
  return Number(child.handle.slice("sa-".length));
}

test("a flipped byte costs the one record that it hit", async () => {
  const hit = specimen.entries.findLast(({ kind }) => kind === "admitted") ?? assert.fail();
  const frame = specimen.frame(hit);
  edit(inside("db/db"), (store) => {
    for (let at = store.indexOf(frame); at >= 0; at = store.indexOf(frame)) flip(store, at + 60);
  });
  assert.deepEqual(
    (await log(box)).map(({ hash }) => hash),
    specimen.entries.filter((entry) => entry !== hit).map(({ hash }) => hash),
  );
  const { firstBadRecord } = await reportAndRepair(/unreadable|truncated/);
  assert.equal(firstBadRecord, hit.seq);
  assert.deepEqual(outputs(await json(box, 0, "replay")), REPORTS.slice(0, 2));
  assert.ok((await nextHandle()) > 3, "the lost child's handle is not used again");
});

test("a truncated store is not taken for a shorter history", async () => {
  const cut = specimen.entries.find(({ child }) => child === "sa-2") ?? assert.fail();
  let length = 0;
  edit(inside("db/db"), (store) => {
    length = store.indexOf(specimen.frame(cut));
  });
  truncateSync(inside("db/db"), length);
  const { firstBadRecord } = await reportAndRepair(/truncated/);
  assert.equal(firstBadRecord, cut.seq);
  assert.deepEqual(outputs(await json(box, 0, "replay")), REPORTS.slice(0, 1));
  assert.ok((await nextHandle()) > 3);
});

test("a missing store is not taken for a new one", async () => {
  rmSync(inside("db"), { recursive: true });
  await reportAndRepair(/^the store is missing$/);
  assert.ok((await nextHandle()) > 3);
});

test("a missing anchor is reported, and costs nothing", async () => {
  rmSync(inside("head"));
  await reportAndRepair(/anchor is missing/);
  assert.deepEqual(outputs(await json(box, 0, "replay")), REPORTS);
});

test("a missing or altered body is named, in its report too", async () => {
  const holding = (text: string) =>
    readdirSync(inside("bodies"))
      .map((name) => inside(`bodies/${name}`))
      .find((file) => readFileSync(file, "utf8") === text) ?? assert.fail();
  rmSync(holding("report one"));
  writeFileSync(holding("report two"), "forged two");
  const { problems } = await json<Verified>(box, 1, "verify");
  assert.deepEqual(
    problems.map(({ message }) => /is (\w+)$/.exec(message)?.[1]),
    ["missing", "altered"],
  );
  assert.match((await box.inspect("show", "sa-1")).stdout, /note .*the stored text is missing/);
  assert.match((await box.inspect("show", "sa-2")).stdout, /note .*the stored text is altered/);
  assert.equal((await audit(box))[0]?.kind, "damaged_journal");
  assert.deepEqual(await audit(box, "--repair"), []);
  assert.equal((await json<Verified>(box, 0, "verify")).recordedLosses.length, 2);
  assert.equal(outputs(await json(box, 0, "replay"))[2], "report three");
});

test("a newer format is reported, and left untouched by a repair and a daemon", async () => {
  cpSync(join(REPOSITORY, "tests/inspect/format-2.head"), inside("head"));
  const asFound = fingerprint(journal);
  const { code, stderr } = await box.inspect("replay");
  assert.equal(code, 2);
  assert.match(stderr, /newer format.*upgrade/);
  assert.match((await audit(box, "--repair"))[0]?.evidence ?? "", /newer format/);
  await assert.rejects(TestClient.connect(box, { journal }), /newer format/);
  // The log and the lock say who came by, and hold no history.
  const { "daemon.log": _now, lock: _holder, ...now } = fingerprint(journal);
  const { "daemon.log": _then, lock: _earlierHolder, ...then } = asFound;
  assert.deepEqual(now, then);
});

test("no room for the temporary copy is not taken for damage", async () => {
  const asFound = fingerprint(journal);
  const limited = (args: string) => box.exec("sh", ["-c", `ulimit -f 1; exec "$0" ${args}`, INSPECT]);
  const { code, stderr } = await limited("verify");
  assert.equal(code, 2);
  assert.match(stderr, /temporary copy.*File too large.*\nhint: .*room/);
  assert.equal((await limited("audit --repair")).code, 1);
  assert.deepEqual(fingerprint(journal), asFound);
});

test("what a kill leaves at each step of an open or a rebuild is no damage", async () => {
  const stage = () => {
    cpSync(inside("db"), inside("installing/new-db"), { recursive: true });
    cpSync(inside("head"), inside("installing/new-head"));
  };
  const move = (from: string, to: string) => () => renameSync(inside(from), inside(to));
  const swap = [
    stage,
    move("db", "installing/db"),
    move("installing/new-db", "db"),
    move("head", "installing/head"),
    move("installing/new-head", "head"),
  ];
  const halfSnapshot = () => writeFileSync(inside("db/snap.00000000FFFFFFFF.generating"), "half");
  for (const steps of [[halfSnapshot], ...swap.map((_, last) => swap.slice(0, last + 1))]) {
    restore();
    for (const step of steps) step();
    assert.deepEqual(outputs(await json(box, 0, "replay")), REPORTS);
    const client = await TestClient.connect(box, { journal });
    assert.deepEqual([outputs(await client.snapshot()), client.inbox.losses], [REPORTS, []]);
    await leave(client);
  }
});

test("a store that was killed half created is started afresh", async () => {
  rmSync(journal, { recursive: true });
  mkdirSync(inside("building/new-db"), { recursive: true });
  writeFileSync(inside("building/new-db/conf"), "segment_si");
  assert.deepEqual(await audit(box), []);
  assert.equal(await nextHandle(), 1);
  assert.deepEqual([existsSync(inside("building")), existsSync(inside("damaged-1"))], [false, false]);
});

test("a daemon killed at any moment of creating, opening or rebuilding loses nothing", async () => {
  const beginnings: [prepare: () => void, expected: string[]][] = [
    [() => rmSync(journal, { recursive: true }), []],
    [() => {}, REPORTS],
    [() => rmSync(inside("head")), REPORTS],
  ];
  const start = () => spawn(DAEMON, ["serve", box.agentDir, journal], { env: box.env });
  for (const [prepare, expected] of beginnings) {
    // The first start is timed, and the others are killed at even steps through that time.
    let startMs = 0;
    for (let step = 0; step <= 8; step++) {
      restore();
      prepare();
      const [began, daemon] = [performance.now(), start()];
      await (step === 0 ? once(daemon.stdout, "data") : sleep((startMs * step) / 9));
      startMs ||= performance.now() - began;
      daemon.kill("SIGKILL");
      await once(daemon, "exit");
      const client = await TestClient.connect(box, { journal });
      assert.deepEqual(outputs(await client.snapshot()), expected);
      await leave(client);
      assert.deepEqual(await log(box, "--kind", "records_lost"), []);
    }
  }
});
