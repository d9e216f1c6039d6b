// `tools/soak-workspaces`: kills during snapshots, checks, integrations, conflict resolution, undo and gated commits,
// and checks the user's files.

import { parseArgs } from "node:util";
import { Sandbox } from "../../rig/sandbox.ts";
import { Random } from "../random.ts";
import { counted } from "../summary.ts";
import { FIGURES, type Outcome, Round } from "./round.ts";

const KILLS_PER_ROUND = 10;
const USAGE = `usage: tools/soak-workspaces [--kills N] [--seed S]
  --kills N  how many kills in all (default 300)
  --seed S   fixes what each kill is aimed at (default 1)
Exits with 1 unless every figure is 0. KEEP=1 keeps each round's files.`;

function readArguments() {
  try {
    const text = { type: "string" } as const;
    const { values } = parseArgs({ options: { kills: text, seed: text, help: { type: "boolean" } } });
    if (values.help) {
      console.log(USAGE);
      process.exit(0);
    }
    const kills = Number(values.kills ?? 300);
    if (!Number.isInteger(kills) || kills < 1) throw new Error("--kills must be a whole number from 1");
    if (process.platform !== "linux") throw new Error("the soak reads /proc, so it needs Linux");
    return { kills, seed: values.seed ?? "1" };
  } catch (error) {
    console.error(`error: ${(error as Error).message}\n${USAGE}`);
    process.exit(2);
  }
}

const { kills, seed } = readArguments();
const figures = Object.entries(FIGURES) as [keyof typeof FIGURES, string][];
const faultLines = ({ faults }: Outcome) => figures.flatMap(([key, name]) => faults[key].map((it) => `${name}: ${it}`));
const outcomes: Outcome[] = [];
const began = performance.now();
for (let made = 0; made < kills; made += KILLS_PER_ROUND) {
  const [round, count] = [`${seed} ${made}`, Math.min(KILLS_PER_ROUND, kills - made)];
  const box = await Sandbox.create();
  // Some of its processes have left our group, so Ctrl+C does not reach them.
  const abandon = () => void box.close().finally(() => process.exit(130));
  process.once("SIGINT", abandon).once("SIGTERM", abandon);
  const outcome = await new Round(box, new Random(round)).play(count).finally(() => box.close());
  process.off("SIGINT", abandon).off("SIGTERM", abandon);
  outcomes.push(outcome);
  console.error([`${made + count} of ${kills} kills`, ...faultLines(outcome)].join("\n  "));
}

console.log(`${kills} kills, seed ${seed}, ${Math.round((performance.now() - began) / 1000)} s`);
for (const what of ["killed", "during", "recovered", "outcomes"] as const) {
  console.log(`${what}: ${counted(outcomes.flatMap(({ seen }) => seen[what]))}`);
}
console.log(`half applied until recovery: ${outcomes.reduce((sum, { torn }) => sum + torn, 0)}`);
for (const [key, name] of figures) {
  console.log(`${String(outcomes.flatMap(({ faults }) => faults[key]).length).padStart(5)} ${name}`);
}
if (outcomes.flatMap(faultLines).length > 0) process.exitCode = 1;
