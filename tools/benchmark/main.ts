// `tools/bench`: plays every scenario with every contender, in interleaved rounds.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { REPOSITORY, Sandbox } from "../rig/sandbox.ts";
import { chart } from "./chart.ts";
import { CONTENDERS, type Contender, installOurs, installPeers, NAMES, type Name } from "./contenders.ts";
import { ROWS, type Run, resultOf, verdict } from "./figures.ts";
import { fillCaches, type Samples, SCENARIOS, type Scenario } from "./scenarios.ts";
import { goals, table } from "./table.ts";

const MEASURES = ROWS.map(({ measure }) => measure);
const USAGE = `usage: tools/bench [--rows A,B] [--only A,B] [--rounds N] [--peers DIR] [--docs]
  --rows A,B   of ${MEASURES.join(", ")} (default all)
  --only A,B   of ${NAMES.join(", ")} (default all; bare always runs)
  --rounds N   default 3
  --peers DIR  installs the peers there and keeps them (default a temporary folder)
  --docs       puts the tables and the chart of a full run into the docs
The chart and every sample go to target/bench. Exits with 1 if a "must reach" is missed.`;

function pick(list: string | undefined, known: readonly string[]): readonly string[] {
  const names = list?.split(",").map((name) => name.trim()) ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`"${unknown}" is not one of ${known.join(", ")}`);
  return names;
}

function readArguments() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
  try {
    const { values } = parseArgs({
      options: { rows: text, only: text, rounds: text, peers: text, docs: flag, help: flag },
    });
    if (values.help) {
      console.log(USAGE);
      process.exit(0);
    }
    const [measures, names, rounds] = [
      pick(values.rows, MEASURES),
      pick(values.only, NAMES),
      Number(values.rounds ?? 3),
    ];
    if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds must be a whole number from 1");
    if (values.docs && (values.rows || values.only))
      throw new Error("--docs needs a full run, without --rows or --only");
    if (process.platform !== "linux") throw new Error("the benchmark reads /proc, so it needs Linux");
    const rows = ROWS.filter(({ measure }) => measures.includes(measure));
    const contenders = CONTENDERS.filter(({ name }) => name === "bare" || names.includes(name));
    return { rows, contenders, rounds, keptPeers: values.peers, forDocs: values.docs };
  } catch (error) {
    console.error(`error: ${(error as Error).message}\n${USAGE}`);
    process.exit(2);
  }
}

async function inSandbox({ label, product }: Contender, play: Scenario["play"]): Promise<Samples> {
  const box = await Sandbox.create({ settings: { packages: product ? [product.dir(peers)] : [] }, warmStart: true });
  // Some of its processes have left our group, so Ctrl+C does not reach them.
  const abandon = () => void box.close().finally(() => process.exit(130));
  process.once("SIGINT", abandon).once("SIGTERM", abandon);
  try {
    return await play(box, product);
  } catch (cause) {
    throw new Error(`${label} did not get through a scenario`, { cause });
  } finally {
    process.off("SIGINT", abandon).off("SIGTERM", abandon);
    await box.close();
  }
}

function conditions(load: number, seconds: number): string {
  const manifest = join(REPOSITORY, "node_modules/@earendil-works/pi-coding-agent/package.json");
  const { version }: { version: string } = JSON.parse(readFileSync(manifest, "utf8"));
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, Linux`;
  const run = `Rounds: ${rounds}, in ${Math.round(seconds)} s. Load average before the run: ${load.toFixed(1)}.`;
  return `Pi ${version}, Node ${process.versions.node}, ${machine}. ${run}`;
}

/** Replaces what lies between the page's markers. */
function publish(name: string, content: string): void {
  const page = join(REPOSITORY, "docs", name);
  const marked = /<!-- tools\/bench -->.*<!-- \/tools\/bench -->/s;
  const before = readFileSync(page, "utf8");
  if (!marked.test(before)) throw new Error(`${page} has lost its <!-- tools/bench --> markers`);
  const section = `<!-- tools/bench -->\n${content}\n<!-- /tools/bench -->`;
  writeFileSync(
    page,
    before.replace(marked, () => section),
  );
}

const { rows, contenders, rounds, keptPeers, forDocs } = readArguments();
const [load = 0, began] = [loadavg()[0], performance.now()];
const peers = keptPeers ? resolve(keptPeers) : mkdtempSync(join(tmpdir(), "pi-bench-peers-"));
if (!keptPeers) process.on("exit", () => rmSync(peers, { recursive: true, force: true }));
await installOurs(peers);
installPeers(contenders, peers);
console.error("filling the compile caches");
for (const contender of contenders) await inSandbox(contender, fillCaches);

const samples = new Map<Name, Samples[]>(contenders.map(({ name }) => [name, []]));
for (const { name, play, measures, repeats } of SCENARIOS) {
  if (!rows.some(({ measure }) => measures.includes(measure))) continue;
  for (let round = 0; round < rounds * repeats; round++) {
    console.error(`${name}: ${round + 1} of ${rounds * repeats}`);
    for (const contender of round % 2 ? contenders.toReversed() : contenders) {
      samples.get(contender.name)?.push(await inSandbox(contender, play));
    }
  }
}

const run: Run = { contenders, results: rows.map((row) => resultOf(row, samples)) };
const report = `${table(run)}\n\n${conditions(load, (performance.now() - began) / 1000)}`;
const output = join(REPOSITORY, "target/bench");
mkdirSync(output, { recursive: true });
writeFileSync(join(output, "chart.svg"), chart(run));
writeFileSync(join(output, "samples.json"), `${JSON.stringify(Object.fromEntries(samples))}\n`);
console.log(`${report}\n\n${goals(run)}\n\nChart and samples: ${output}`);
if (forDocs) {
  publish("performance.md", `${report}\n\n![The table as a bar chart](performance.svg)`);
  publish("development.md", goals(run));
  writeFileSync(join(REPOSITORY, "docs/performance.svg"), chart(run));
}
if (run.results.some((result) => verdict(result) === "missed")) process.exitCode = 1;
