// Seeded corruptions. SEED and CORRUPTIONS choose others, and more.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { TestClient } from "../../tools/rig/client.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { Random } from "../../tools/soaking/random.ts";
import { inSandbox } from "../support/scenario.ts";
import { type Entry, fingerprint, log } from "./scenes.ts";
import { edit, flip, leave, Specimen } from "./specimen.ts";

const SEED = process.env.SEED ?? "1";
const COUNT = Number(process.env.CORRUPTIONS ?? 200);
const AT_ONCE = 3;

inSandbox(`${COUNT} corruptions are each harmless or reported, and the daemon keeps what is intact`, async (box) => {
  const specimens = [await Specimen.record(box), await Specimen.record(box, { reopened: true })];
  const verdicts = { harmless: 0, reported: 0 };
  const numbers = Array(COUNT).keys();
  const work = async () => {
    for (const number of numbers) {
      const specimen = specimens[number % 2] ?? assert.fail();
      const journal = specimen.copyTo(join(box.root, `case-${number}`));
      const harm = corrupt(journal, new Random(`${SEED} ${number}`));
      const verdict = await examine(box, specimen, journal).catch((cause) => {
        throw new Error(`seed ${SEED}, case ${number}: ${harm}`, { cause });
      });
      verdicts[verdict]++;
      rmSync(journal, { recursive: true });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  console.log(verdicts);
  assert.ok(verdicts.reported > COUNT / 2, "most of the corruptions must hit something");
});

/** Returns what it did. */
function corrupt(journal: string, random: Random): string {
  const inside = (dir: string) => readdirSync(join(journal, dir)).map((name) => `${dir}/${name}`);
  const others = [["head"], inside("db").filter((name) => name !== "db/blobs"), inside("bodies").sort()];
  const name = (random.oneIn(3) && random.pick(random.pick(others) ?? [])) || "db/db";
  const file = join(journal, name);
  // Most of a small store is padding.
  const used = readFileSync(file).findLastIndex((byte) => byte !== 0) + 1;
  const at = random.below(used);
  const end = Math.min(used, at + 1 + random.below(4096));
  const flipByte = () => edit(file, (bytes) => flip(bytes, at, 1 + random.below(255)));
  const harms = [
    flipByte,
    flipByte,
    flipByte,
    function truncate() {
      truncateSync(file, at);
    },
    function zeroRange() {
      edit(file, (bytes) => bytes.fill(0, at, end));
    },
    function misplaceRange() {
      edit(file, (bytes) => bytes.copy(bytes, random.below(used), at, end));
    },
  ];
  const harm = random.oneIn(20) ? () => rmSync(file) : (random.pick(harms) ?? flipByte);
  harm();
  return `${harm.name || "remove"} in ${name} at ${at}`;
}

async function examine(box: Sandbox, specimen: Specimen, journal: string): Promise<"harmless" | "reported"> {
  const asFound = fingerprint(journal);
  const store = existsSync(join(journal, "db/db")) ? readFileSync(join(journal, "db/db")) : Buffer.alloc(0);
  const intact = specimen.entries.filter((entry) => store.includes(specimen.frame(entry)));

  const { code, stdout, stderr } = await box.inspect("verify", journal, "--json");
  assert.equal(stderr, "");
  const { problems }: { problems: { kind: string }[] } = JSON.parse(stdout);
  assert.equal(code, problems.length > 0 ? 1 : 0);
  assert.deepEqual(fingerprint(journal), asFound);
  const isStoreDamaged = problems.some(({ kind }) => kind !== "body_lost");
  if (!isStoreDamaged) assert.equal(intact.length, specimen.entries.length, "a loss went unreported");
  const bodies = (files: object) => Object.entries(files).filter(([name]) => name.startsWith("bodies/"));
  if (code === 0) assert.deepEqual(bodies(asFound), bodies(fingerprint(specimen.dir)));

  const client = await TestClient.connect(box, { journal });
  const after = await log(box, journal);
  assert.equal(client.inbox.losses.length, isStoreDamaged ? 1 : 0);
  await leave(client);

  // A rebuild numbers and chains the records anew.
  const facts = ({ at, kind, child }: Entry) => [at, kind, child];
  const kept = after.filter(({ kind }) => kind !== "records_lost").slice(0, intact.length);
  assert.deepEqual(kept.map(facts), intact.map(facts));
  const lost = after.filter(({ kind }) => kind === "records_lost").map(({ text }) => Number.parseInt(text, 10));
  assert.equal(intact.length + lost.reduce((sum, count) => sum + count, 0), specimen.entries.length);
  if (isStoreDamaged) {
    const original = Object.entries(asFound).filter(([name]) => /^(db\/|head$)/.test(name));
    assert.deepEqual(fingerprint(join(journal, "damaged-1")), Object.fromEntries(original));
  }
  return code === 0 ? "harmless" : "reported";
}
