// tools/soak-workflows [--kills 1000] [--seed N], or tools/soak-workflows --files 60 for a job with real Pis.

import { isDeepStrictEqual, parseArgs } from "node:util";
import { Sandbox } from "../../rig/sandbox.ts";
import { Random } from "../random.ts";
import { migrate } from "./migration.ts";
import { round } from "./round.ts";

const options = { kills: { type: "string" }, seed: { type: "string" }, files: { type: "string" } } as const;
const { kills = "1000", seed = String(Date.now() % 100_000), files } = parseArgs({ options }).values;

async function inSandbox<T>(work: (box: Sandbox) => Promise<T>): Promise<T> {
  const box = await Sandbox.create();
  return work(box).finally(() => box.close());
}

if (files) {
  console.log(await inSandbox((box) => migrate(box, Number(files))));
} else {
  const [expected, random] = [await inSandbox(round), new Random(seed)];
  const total = {
    runs: 0,
    kills: 0,
    usageWaits: 0,
    stepsRepeated: 0,
    resultsLost: 0,
    resultsDiffering: 0,
    leftBehind: 0,
  };
  while (total.kills < Number(kills)) {
    const tally = await inSandbox((box) => round(box, random));
    for (const key of ["kills", "usageWaits", "stepsRepeated", "resultsLost", "leftBehind"] as const)
      total[key] += tally[key];
    total.runs++;
    total.resultsDiffering += Number(!isDeepStrictEqual(tally.result, expected.result));
    console.error(`run ${total.runs}: ${JSON.stringify(tally)}`);
  }
  console.log(`seed ${seed}: ${JSON.stringify(total)}`);
  const faults =
    expected.resultsLost + total.stepsRepeated + total.resultsLost + total.resultsDiffering + total.leftBehind;
  process.exitCode = faults > 0 ? 1 : 0;
}
