// `tools/soak`: plays rounds until it has made the kills asked for, and prints the six figures.
//
// A feature joins the soak as a move in workload.ts, its acting in casts/, and a check in tally.ts.

import { parseArgs } from "node:util";
import { Sandbox } from "../rig/sandbox.ts";
import { RealPis } from "./casts/real-pis.ts";
import { StandIns } from "./casts/stand-ins.ts";
import { type Outcome, playRound } from "./round.ts";
import { faultLines, summary } from "./summary.ts";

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

async function inSandbox(round: string, play: (box: Sandbox) => Promise<Outcome>): Promise<Outcome> {
  const box = await Sandbox.create();
  // Some of its processes have left our group, so Ctrl+C does not reach them.
  const abandon = () => void box.close().finally(() => process.exit(130));
  process.once("SIGINT", abandon).once("SIGTERM", abandon);
  try {
    return await play(box);
  } catch (cause) {
    throw new Error(`the round "${round}" could not be played to its end`, { cause });
  } finally {
    process.off("SIGINT", abandon).off("SIGTERM", abandon);
    await box.close();
  }
}

const { kills, real, seed } = readArguments();
const casts = [
  { name: "stand-in", Cast: StandIns, share: kills - real },
  { name: "real", Cast: RealPis, share: real },
];
const outcomes: Outcome[] = [];
const began = performance.now();
for (const { name, Cast, share } of casts) {
  for (let made = 0; made < share; made += KILLS_PER_ROUND) {
    const [round, count] = [`${seed} ${name} ${made}`, Math.min(KILLS_PER_ROUND, share - made)];
    const outcome = await inSandbox(round, (box) => playRound(box, new Cast(box, round), round, count));
    outcomes.push(outcome);
    console.error([`${name}: ${made + count} of ${share} kills`, ...faultLines(outcome)].join("\n  "));
  }
}

console.log(`${kills} kills, ${real} with real Pi, seed ${seed}, ${Math.round((performance.now() - began) / 1000)} s`);
console.log(summary(outcomes).join("\n"));
if (outcomes.flatMap(faultLines).length > 0) process.exitCode = 1;
