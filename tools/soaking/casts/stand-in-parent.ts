// A parent without Pi: the extension's own client and ledger, around a loop of calls and a session file.

import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../../extension/client/client.ts";
import type { Inbox } from "../../../extension/client/inbox.ts";
import { Ledger, NOTICE, TOOL_NAME, USAGE_KIND } from "../../../extension/session/ledger.ts";
import { type ChildReport, PROTOCOL } from "../../../extension/wire.ts";
import { fakeHost } from "../../rig/fake/host.ts";
import { type Step, script } from "../../rig/fake/script.ts";
import { answerTo, noteFrom, sessionFile, witness } from "../evidence.ts";
import { Random } from "../random.ts";
import { note, throughShell } from "../reach.ts";
import { COLLECT, isLaunch, RELOAD, SHELL, Workload } from "../workload.ts";

const [root = "", seed = "", life = "", mode] = process.argv.slice(2);
const [file, agentDir, id] = [sessionFile(root), join(root, "agent"), randomUUID()];
const host = fakeHost({ root, cwd: process.cwd(), env: process.env as Record<string, string> });
const random = new Random(`${seed} life ${life}`);
const ledger = new Ledger({ getSessionFile: () => file } as ConstructorParameters<typeof Ledger>[0]);

/** Until the daemon has reconciled, it still offers what an earlier life wrote to the file and never recorded. */
let greeting: { inbox?: Inbox } | undefined;

const connect = () =>
  new Client(
    { agentDir, journalDir: join(agentDir, "subagents/journals/stand-in") },
    {
      greeting: () => {
        greeting = {};
        const session = { id: "stand-in", cwd: host.cwd, file };
        return [
          { type: "hello", protocol: PROTOCOL, client: id, session, handleFloor: 0, host },
          { type: "reconcile", ledger: seen() },
        ];
      },
      onGreeted: () => {
        if (greeting?.inbox) takeInbox(greeting.inbox);
        greeting = undefined;
      },
      onInbox: (inbox) => {
        if (greeting) greeting.inbox = inbox;
        else takeInbox(inbox);
      },
      onFailure: (error) => console.error(error.message),
    },
  );
let client = connect();

/** As the extension does, the old connection stays open until the new one has said hello. */
async function reload(): Promise<void> {
  const release = client.retire();
  await sleep(random.below(50));
  client = connect();
  await client.connect().catch(() => {});
  release();
  note(root, { did: "reload" });
}

function seen() {
  ledger.refresh();
  return { collected: [...ledger.collected], charged: [...ledger.charged], letters: [...ledger.letters] };
}

function append(entry: object): void {
  appendFileSync(file, `\n${JSON.stringify(entry)}\n`);
}

/** It goes by the daemon's word and its own memory, not the file, so that what is offered again is seen. */
const taken = new Set<string>();
function takeInbox({ charges, letters }: Inbox): void {
  const isNew = ({ id }: { id: string }) => !taken.has(id) && taken.add(id);
  const entries = [
    ...charges.filter(isNew).map(({ id, usage }) => ({ type: "usage", kind: USAGE_KIND, note: id, usage })),
    ...letters.filter(isNew).map(({ id, text }) => ({
      type: "custom_message",
      customType: NOTICE,
      content: text,
      details: { letters: [id] },
    })),
  ];
  entries.forEach(append);
  if (entries.length > 0) record();
}

/** A moment later, so that some kills fall between the two stores. */
function record(): void {
  setTimeout(() => client.request({ type: "record", seen: seen() }).catch(() => {}), 20).unref();
}

/** Of the tasks at each depth, one in so many is a lead's. */
const LEADS = [5, 4];

function task(tag: string, depth = 0): { agent?: string; prompt: string } {
  const agent = random.oneIn(LEADS[depth] ?? Number.POSITIVE_INFINITY)
    ? "lead"
    : depth > 0 || random.oneIn(2)
      ? "peer"
      : undefined;
  const write = (number: number): Step => {
    const [to, text] = [random.pick(["parent", "sibling"]), noteFrom(tag, number)];
    return { message: { to, text, wait: random.oneIn(3), timeoutMs: 100 } };
  };
  const members = () => [1, 2].map((number) => task(`${tag}-${number}`, depth + 1));
  const pause = (): Step => ({ pauseMs: random.below(150) });
  const stray = random.pick(["", "trap '' TERM;"]);
  const steps: Step[] = [
    { label: `[[${tag}]]` },
    ...(random.oneIn(8) ? [{ ignore: ["term", "eof"] } satisfies Step] : []),
    ...(random.oneIn(2) ? [{ shell: `${stray} echo; exec sleep 600`, setsid: true }] : []),
    { say: `Working on ${tag}.`, stop: "toolUse" },
    { startTool: "bash" },
    pause(),
    ...(agent === "lead" ? [{ call: { command: "run", tasks: members() } }] : []),
    ...(agent ? [write(1), write(2)] : []),
    { endTool: "bash" },
    { checkpoint: "afterTools" },
    "deliver",
    pause(),
    // Otherwise it finishes before its children.
    ...(agent === "lead" && !random.oneIn(4) ? [{ call: { command: "wait", all: true } }, "deliver" as const] : []),
    { ignore: [] },
    { say: answerTo(tag) },
  ];
  return { agent, prompt: script(steps) };
}

async function call(args: object): Promise<ChildReport[]> {
  const reply = await client.request({ type: "call", args, host });
  if (reply.type !== "result") return [];
  witness(root, reply.details.results);
  append({ type: "message", message: { role: "toolResult", toolName: TOOL_NAME, details: reply.details } });
  return reply.details.results;
}

append({ type: "session" });
if (mode === "collect") {
  do await client.request({ type: "record", seen: seen() });
  while ((await call(COLLECT)).length > 0);
  client.close();
} else {
  const workload = new Workload(random, Number(life), 150, task);
  for (;;) {
    const next = workload.next();
    if (next.command === RELOAD) await reload();
    if (next.command === SHELL) await throughShell(root, process.env, next.words as string[]);
    if (next.command === RELOAD || next.command === SHELL) continue;
    const isForeseen = isLaunch(next) && random.oneIn(2);
    if (isForeseen) {
      client.request({ type: "expectLaunches", count: 1 + random.below(2), host }).catch(() => {});
      await sleep(random.below(100));
    }
    // The client gives up on a daemon that dies too often in a row.
    for (const { handle } of workload.learn(await call(next).catch(() => []))) note(root, { did: "lost", handle });
    if (isForeseen) client.request({ type: "expectNone" }).catch(() => {});
    record();
    await sleep(random.below(30));
  }
}
