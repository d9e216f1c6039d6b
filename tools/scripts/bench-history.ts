// `tools/bench-history [CALLS]`: a parent's own `bash` call after many children, with and without this package.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Parent } from "../rig/parent.ts";
import { Sandbox } from "../rig/sandbox.ts";

const CALLS = Number(process.argv[2] ?? 100);
const COUNTS = [1, 500, 5000];
/** The package may add this share of what Pi takes by itself, or `LEAST_MS`, since the clock is no finer than that. */
const MOST_SHARE = 0.15;
const LEAST_MS = 2;

interface Entry {
  type: string;
  id: string;
  parentId?: string | null;
  [field: string]: unknown;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** Returns the session file of a parent that has run one child, and that child's id. */
async function delegateOnce(box: Sandbox): Promise<{ file: string; child: string }> {
  box.model.script = (request) => void (request.conversation === "child" && request.say("Done."));
  const parent = await Parent.start(box);
  const { details } = await parent.subagent({ command: "run", prompt: "[[child]] Work." });
  await parent.finish();
  const { sessionFile } = await parent.send<{ sessionFile: string }>("get_state");
  await parent.quit();
  return { file: sessionFile, child: details.results[0]?.id ?? "" };
}

/** Repeats the one delegation, and then compacts the conversation as Pi would have. */
function repeated(session: string, child: string, count: number): string {
  const [header = "", ...lines] = session.trimEnd().split("\n");
  const launch = lines.findIndex((line) => line.includes('"toolCall"'));
  const copy = () => lines.slice(launch).join("\n").replaceAll(child, randomUUID()).split("\n");
  const copies = Array.from({ length: count - 1 }, copy).flat();
  const entries = [...lines, ...copies].map((line): Entry => JSON.parse(line));
  const [timestamp, firstKeptEntryId] = [new Date().toISOString(), `e${entries.length - 1}`];
  entries.push({ type: "compaction", id: "", timestamp, summary: "Much was done.", firstKeptEntryId, tokensBefore: 1 });
  const chained = entries.map((entry, n) => ({ ...entry, id: `e${n}`, parentId: n > 0 ? `e${n - 1}` : null }));
  return `${[header, ...chained.map((entry) => JSON.stringify(entry))].join("\n")}\n`;
}

/** From the model's last byte to its next request. */
async function bashMs(parent: Parent): Promise<number> {
  const turn = await parent.turn();
  const began = performance.now();
  turn.call("bash", { command: "true" });
  return (await parent.nextRequest()).at - began;
}

async function measure(count: number): Promise<{ count: number; bare: number; ours: number }> {
  const [box, bareBox] = [await Sandbox.create(), await Sandbox.create({ settings: { packages: [] } })];
  try {
    const { file, child } = await delegateOnce(box);
    const history = repeated(readFileSync(file, "utf8"), child, count);
    box.write(file.slice(box.root.length), history);
    const ours = await Parent.start(box, ["--session", file]);
    const bare = await Parent.start(bareBox, ["--session", bareBox.write("session.jsonl", history)]);
    const times = { ours: [] as number[], bare: [] as number[] };
    for (let call = 0; call < CALLS; call++) {
      times.ours.push(await bashMs(ours));
      times.bare.push(await bashMs(bare));
    }
    if (box.daemons().length !== 1) throw new Error("the session's daemon was not running");
    return { count, bare: median(times.bare), ours: median(times.ours) };
  } finally {
    await Promise.all([box.close(), bareBox.close()]);
  }
}

console.log("| Children so far | Bare Pi | With this package |\n|---|---|---|");
for (const children of COUNTS) {
  const { count, bare, ours } = await measure(children);
  console.log(`| ${count.toLocaleString("en-US")} | ${bare.toFixed(1)} ms | ${ours.toFixed(1)} ms |`);
  if (ours - bare <= Math.max(bare * MOST_SHARE, LEAST_MS)) continue;
  console.error(`missed: after ${count} children the package adds ${(ours - bare).toFixed(1)} ms`);
  process.exitCode = 1;
}
