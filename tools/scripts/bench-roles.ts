// `tools/bench-roles [ROUNDS]`: the cost of a library of agent files, with real Pis that take turns.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Parent } from "../rig/parent.ts";
import { Pi } from "../rig/pi.ts";
import { Sandbox } from "../rig/sandbox.ts";

const ROUNDS = Number(process.argv[2] ?? 30);
const COUNTS = [0, 50, 500];
const MOST = { startupShare: 0.1, launchMs: 20 };
/** Time for the spare that follows a launch to start, so that the next launch is warm and has the cores. */
const REST_MS = 2000;

/** 8 KB in Claude Code's form. One in five has a description over several lines, which is parsed twice. */
function agentFile(n: number): string {
  const example = n % 5 === 0 ? `\n<example>\nContext: job ${n}\nuser: "Do it"\nassistant: "At once"\n</example>` : "";
  const keys = `tools: Read, Write, Edit, Bash, Glob, Grep\nmodel: ${["sonnet", "haiku", "inherit"][n % 3]}\ncolor: blue`;
  const description = `Does job ${n}. ${"Use it when that kind of work comes up. ".repeat(6)}${example}`;
  return `---\nname: role-${n}\ndescription: ${description}\n${keys}\n---\n${"- Check the work, and say what was found.\n".repeat(185)}`;
}

async function startupMs(box: Sandbox): Promise<number> {
  const began = performance.now();
  const pi = new Pi(box);
  const answered = new Promise<number>((resolve) => {
    pi.process.stdout.on(
      "data",
      () => pi.records.some(({ type }) => type === "response") && resolve(performance.now()),
    );
  });
  await pi.send("get_state");
  await pi.quit();
  return (await answered) - began;
}

/** From the parent's complete call to the child's first request. */
async function launchMs(box: Sandbox, parent: Parent, tag: string): Promise<number> {
  const turn = await parent.turn();
  await sleep(REST_MS);
  const began = performance.now();
  turn.call("subagent", { command: "run", agent: "scout", prompt: `[[${tag}]] Work.` });
  const request = await box.model.next(tag);
  request.say("Done.");
  await parent.nextRequest();
  return request.at - began;
}

/** The processor time that the daemon has used, which a busy machine inflates far less than it does the clock. */
function daemonMs(box: Sandbox): number {
  const fields = readFileSync(`/proc/${box.daemons()[0]?.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

const libraries = await Promise.all(
  COUNTS.map(async (count) => {
    const box = await Sandbox.create({ warmStart: true });
    for (let n = 0; n < count; n++) box.write(`home/.claude/agents/group-${n % 10}/role-${n}.md`, agentFile(n));
    return { count, box, startups: [] as number[], launches: [] as number[], used: [] as number[] };
  }),
);
try {
  // The first round of each loop fills the caches, and is not counted.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { box, startups } of libraries) startups.push(await startupMs(box));
  }
  const sessions = await Promise.all(
    libraries.map(async (library) => {
      const parent = await Parent.start(library.box);
      return { ...library, parent, bytes: Buffer.byteLength((await parent.turn()).raw) };
    }),
  );
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { box, parent, launches, used } of sessions) {
      launches.push(await launchMs(box, parent, `child-${round}`));
      used.push(daemonMs(box));
    }
  }
  const rows = sessions.map(({ count, startups, launches, used, bytes }) => {
    const daemon = ((used.at(-1) ?? 0) - (used[0] ?? 0)) / ROUNDS;
    return { count, startup: median(startups.slice(1)), launch: median(launches.slice(1)), daemon, bytes };
  });
  console.log(
    "| Agent files | Pi's start-up | A warm launch | The daemon's processor time for it | The parent's request |\n|---|---|---|---|---|",
  );
  for (const { count, startup, launch, daemon, bytes } of rows) {
    console.log(
      `| ${count} | ${startup.toFixed(0)} ms | ${launch.toFixed(0)} ms | ${daemon.toFixed(0)} ms | ${bytes} B |`,
    );
  }
  const [none, some, many] = rows;
  if (!none || !some || !many) throw new Error("a library is missing");
  const misses = [
    many.startup > none.startup * (1 + MOST.startupShare) && `start-up grew by more than ${MOST.startupShare * 100}%`,
    many.launch > none.launch + MOST.launchMs && `a launch grew by more than ${MOST.launchMs} ms`,
    many.bytes !== some.bytes && "the request grew with the library",
  ].filter(Boolean);
  for (const miss of misses) console.error(`missed: ${miss}`);
  process.exitCode = misses.length > 0 ? 1 : 0;
} finally {
  await Promise.all(libraries.map(({ box }) => box.close()));
}
