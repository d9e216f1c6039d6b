// `tools/soak-power`: fake children work on a virtual disk, whose power is cut again and again.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Snapshot } from "../../../extension/wire.ts";
import { TestClient } from "../../rig/client.ts";
import { script } from "../../rig/fake/script.ts";
import { Sandbox } from "../../rig/sandbox.ts";
import { Random } from "../random.ts";
import { Disk } from "./disk.ts";

const CUTS_PER_ROUND = 20;
const JOURNAL = "agent/subagents/journals/main";
const USAGE = `usage: tools/soak-power [--cuts N] [--seed S] [--without fsync|fdatasync]
  --cuts N        how many power cuts in all (default 200)
  --seed S        fixes the pauses between them (default 1)
  --without CALL  makes that system call do nothing, with strace, to show that the soak can fail
Exits with 1 unless every figure is 0.`;

/** What the daemon has told its client. */
interface Acknowledged {
  seq: number;
  reports: Map<string, string>;
  /** Each file that was integrated into the checkout holds its own name. */
  files: string[];
}

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { cuts: text, seed: text, without: text, help: { type: "boolean" } } });
const [cuts, seed] = [Number(values.cuts ?? 200), values.seed ?? "1"];
if (values.help || !Number.isInteger(cuts) || cuts < 1) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

const lost = { "damaged journals": 0, "events lost": 0, "reports lost": 0, "integrated files lost": 0 };
const checked = { events: 0, reports: 0, "integrated files": 0 };

async function work(client: TestClient, cwd: string, told: Acknowledged, lane: number, isOver: () => boolean) {
  for (let count = 0; !isOver(); count++) {
    const name = `work-${lane}-${count}`;
    const writes = lane === 0;
    const steps = [...(writes ? [{ shell: `printf ${name} > ${name}; echo` }] : []), { say: name, times: 200 }];
    const fields = writes ? { isolation: "worktree", tools: ["bash"] } : {};
    const { child } = await client.call({ command: "run", prompt: script(steps), ...fields }, { host: { cwd } });
    told.reports.set(child.handle, child.output);
    if (writes && existsSync(join(cwd, name))) told.files.push(name);
    told.seq = Math.max(told.seq, (await client.snapshot()).seq);
  }
}

async function check(box: Sandbox, dir: string, { seq, reports, files }: Acknowledged): Promise<void> {
  const journal = join(dir, JOURNAL);
  if ((await box.inspect("verify", journal)).code !== 0) lost["damaged journals"]++;
  const replayed = (await box.inspect("replay", journal, "--json")).stdout;
  const found: Pick<Snapshot, "seq" | "children"> = replayed ? JSON.parse(replayed) : { seq: 0, children: [] };
  const outputs = new Map(found.children.map(({ handle, output }) => [handle, output]));
  const read = (file: string) => existsSync(file) && readFileSync(file, "utf8");
  lost["events lost"] += Math.max(0, seq - found.seq);
  lost["reports lost"] += [...reports].filter(([handle, output]) => outputs.get(handle) !== output).length;
  lost["integrated files lost"] += files.filter((name) => read(join(dir, "project", name)) !== name).length;
  checked.events += seq;
  checked.reports += reports.size;
  checked["integrated files"] += files.length;
}

async function round(box: Sandbox, disk: Disk, random: Random, count: number): Promise<void> {
  const [agentDir, cwd] = [join(disk.dir, "agent"), join(disk.dir, "project")];
  for (const dir of [agentDir, cwd]) mkdirSync(dir);
  box.write("home/.gitconfig", "[user]\nname=u\nemail=u@localhost\n");
  execFileSync("sh", ["-ec", "git init -q; echo > a; git add a; git commit -qm a; sync -f ."], { cwd, env: box.env });
  const call = values.without;
  const wrapper = call ? ["strace", "-fqq", "-o/dev/null", `-etrace=${call}`, `-einject=${call}:retval=0`, "-D"] : [];
  const client = await TestClient.connect(box, { journal: join(disk.dir, JOURNAL), agentDir, wrapper });
  const told: Acknowledged = { seq: 0, reports: new Map(), files: [] };
  let made = 0;
  const lanes = [0, 1].map((lane) => work(client, cwd, told, lane, () => made === count));
  for (; made < count; made++) {
    await sleep(random.below(200));
    const before = structuredClone(told);
    await disk.cutPower((dir) => check(box, dir, before));
  }
  await Promise.all(lanes);
  await client.close();
}

for (let made = 0; made < cuts; made += CUTS_PER_ROUND) {
  const [box, count] = [await Sandbox.create(), Math.min(CUTS_PER_ROUND, cuts - made)];
  const disk = new Disk(box);
  await round(box, disk, new Random(`${seed} ${made}`), count).finally(() => {
    disk.unmount();
    return box.close();
  });
  console.error(`${made + count} of ${cuts} cuts`);
}
const totals = Object.entries(checked).map(([name, count]) => `${count} ${name}`);
console.log(`${cuts} power cuts, seed ${seed}. Summed over the cuts, it looked for ${totals.join(", ")}.`);
for (const [name, count] of Object.entries(lost)) console.log(`${String(count).padStart(5)} ${name}`);
if (Object.values(lost).some((count) => count > 0)) process.exitCode = 1;
