// `tools/soak`: plays rounds until it has made the kills asked for, and prints the figures.
//
// A feature joins the soak as a move in workload.ts, its acting in casts/, and a check in tally.ts.

import { availableParallelism } from "node:os";
import { inspect, parseArgs } from "node:util";
import { Sandbox } from "../rig/sandbox.ts";
import type { Cast as Playing } from "./casts/cast.ts";
import { RealPis } from "./casts/real-pis.ts";
import { StandIns } from "./casts/stand-ins.ts";
import { type Outcome, playRound } from "./round.ts";
import { faultLines, summary } from "./summary.ts";

const KILLS_PER_ROUND = 10;
const USAGE = `usage: tools/soak [--kills N] [--real N] [--seed S] [--jobs N]
  --kills N  how many kills in all (default 1000)
  --real N   how many of them with real Pi as parent and children (default a tenth)
  --seed S   fixes the kills and the work (default 1)
  --jobs N   how many rounds of ten kills are played at once (default one more than there are cores)
Exits with 1 unless every figure is 0. KEEP=1 keeps each round's files.`;

function readArguments() {
  const text = { type: "string" } as const;
  try {
    const options = { kills: text, real: text, seed: text, jobs: text, help: { type: "boolean" } } as const;
    const { values } = parseArgs({ options });
    if (values.help) {
      console.log(USAGE);
      process.exit(0);
    }
    const kills = Number(values.kills ?? 1000);
    const real = Number(values.real ?? Math.floor(kills / 10));
    const jobs = Number(values.jobs ?? availableParallelism() + 1);
    if (!Number.isInteger(jobs) || jobs < 1) throw new Error("--jobs must be a whole number from 1");
    if (!Number.isInteger(kills) || kills < 1) throw new Error("--kills must be a whole number from 1");
    if (!Number.isInteger(real) || real < 0 || real > kills) throw new Error(`--real must be from 0 to ${kills}`);
    if (process.platform !== "linux") throw new Error("the soak reads /proc, so it needs Linux");
    return { kills, real, jobs, seed: values.seed ?? "1" };
  } catch (error) {
    console.error(`error: ${(error as Error).message}\n${USAGE}`);
    process.exit(2);
  }
}

const { kills, real, seed, jobs } = readArguments();
// The slow rounds go first, so that none is left to finish alone.
const rounds = [
  { name: "real", Cast: RealPis, share: real },
  { name: "stand-in", Cast: StandIns, share: kills - real },
].flatMap(({ name, Cast, share }) =>
  Array.from({ length: Math.ceil(share / KILLS_PER_ROUND) }, (_, index) => {
    const made = index * KILLS_PER_ROUND;
    return {
      Cast,
      seed: `${seed} ${name} ${made}`,
      kills: Math.min(KILLS_PER_ROUND, share - made),
      isFirst: made === 0,
    };
  }),
);
const boxes = new Set<Sandbox>();
const outcomes: Outcome[] = [];
let unfinished = 0;

async function playRounds(): Promise<void> {
  for (let round = rounds.shift(); round; round = rounds.shift()) {
    const { seed: name, Cast } = round;
    const box = await Sandbox.create({ warmStart: true });
    boxes.add(box);
    const cast: Playing = new Cast(box, name);
    try {
      const outcome = await playRound(box, cast, round);
      outcomes.push(outcome);
      const made = outcomes.flatMap((it) => it.kills).length;
      console.error([`${made} of ${kills} kills, after the round "${name}"`, ...faultLines(outcome)].join("\n  "));
    } catch (error) {
      unfinished++;
      console.error(
        `the round "${name}" could not be played to its end: ${inspect(error)}\n${cast.lastWords?.() ?? ""}`,
      );
    }
    await box.close();
    boxes.delete(box);
  }
}

// Some of a sandbox's processes have left our group, so Ctrl+C does not reach them.
function abandon(): void {
  rounds.length = 0;
  void Promise.allSettled([...boxes].map((box) => box.close())).then(() => process.exit(130));
}
process.once("SIGINT", abandon).once("SIGTERM", abandon);

const began = performance.now();
await Promise.all(Array.from({ length: jobs }, playRounds));
console.log(`${kills} kills, ${real} with real Pi, seed ${seed}, ${Math.round((performance.now() - began) / 1000)} s`);
console.log(summary(outcomes).join("\n"));
if (unfinished > 0) console.log(`These figures leave out the rounds that could not be played: ${unfinished}`);
if (unfinished > 0 || outcomes.flatMap(faultLines).length > 0) process.exitCode = 1;
