// `tools/soak`: plays rounds until it has made the kills asked for, and prints the six figures.

import { parseArgs } from "node:util";
import { type Outcome, playRound, TARGETS } from "./round.ts";
import { type Faults, FIGURES } from "./tally.ts";

const KILLS_PER_ROUND = 10;
const USAGE = `usage: tools/soak [--kills N] [--real N] [--seed S]
  --kills N  how many kills in all (default 1000)
  --real N   how many of them with real Pi as parent and children (default a tenth)
  --seed S   fixes the kills and the work (default 1)
Exits with 1 unless every figure is 0. KEEP=1 keeps each round's files.`;

function readArguments() {
  const text = { type: "string" } as const;
  try {
    const { values } = parseArgs({ options: { kills: text, real: text, seed: text, help: { type: "boolean" } } });
    if (values.help) {
      console.log(USAGE);
      process.exit(0);
    }
    const kills = Number(values.kills ?? 1000);
    const real = Number(values.real ?? Math.floor(kills / 10));
    if (!Number.isInteger(kills) || kills < 1) throw new Error("--kills must be a whole number from 1");
    if (!Number.isInteger(real) || real < 0 || real > kills) throw new Error(`--real must be from 0 to ${kills}`);
    if (process.platform !== "linux") throw new Error("the soak reads /proc, so it needs Linux");
    return { kills, real, seed: values.seed ?? "1" };
  } catch (error) {
    console.error(`error: ${(error as Error).message}\n${USAGE}`);
    process.exit(2);
  }
}

const { kills, real, seed } = readArguments();
const figures = Object.entries(FIGURES) as [keyof Faults, string][];
const outcomes: Outcome[] = [];
const began = performance.now();
for (const [kind, share] of Object.entries({ "stand-in": kills - real, real })) {
  for (let made = 0; made < share; made += KILLS_PER_ROUND) {
    const round = `${seed} ${kind} ${made}`;
    const outcome = await playRound(round, Math.min(KILLS_PER_ROUND, share - made), kind === "real");
    outcomes.push(outcome);
    console.error(`${kind}: ${made + outcome.kills.length} of ${share} kills`);
    for (const [key, name] of figures) for (const fault of outcome.faults[key]) console.error(`  ${name}: ${fault}`);
  }
}

const sum = (count: (outcome: Outcome) => number) => outcomes.reduce((total, outcome) => total + count(outcome), 0);
const made = outcomes.flatMap((outcome) => outcome.kills);
const byTarget = TARGETS.map((target) => `${made.filter((kill) => kill.target === target).length} ${target}`);
console.log(
  `${made.length} kills, ${real} with real Pi, seed ${seed}, ${Math.round((performance.now() - began) / 1000)} s`,
);
console.log(`${byTarget.join(", ")}; ${made.filter((kill) => kill.duringRecovery).length} during recovery`);
console.log(`${sum((it) => it.children)} children, of which ${sum((it) => it.completed)} completed`);
for (const [key, name] of figures) {
  const count = sum(({ faults }) => faults[key].length);
  console.log(`${String(count).padStart(5)} ${name}`);
  if (count > 0) process.exitCode = 1;
}
