// Holds the product's final account against the evidence.

import { collectedBy, TOOL_NAME, USAGE_KIND } from "../../extension/ledger.ts";
import type { ChildReport } from "../../extension/wire.ts";
import { TestClient } from "../rig/client.ts";
import { readLines } from "../rig/fake/host.ts";
import type { Sandbox } from "../rig/sandbox.ts";
import { answerTo, isTask, replies, type SessionLine, sessionFile, tagIn, type Work } from "./evidence.ts";

export const FIGURES = {
  eventsLost: "acknowledged events lost",
  submittedTwice: "tasks submitted twice",
  reportsLost: "reports lost",
  misCharged: "usage charged twice or lost",
  releasedEarly: "locks released with a writer alive",
  leftBehind: "processes or locks left after audit --repair",
};

/** For each figure, a line on every case. */
export type Faults = Record<keyof typeof FIGURES, string[]>;

export async function tally(box: Sandbox, work: Work) {
  const shown = Map.groupBy(replies(box.root).flat(), ({ id }) => id);
  const session = readLines<SessionLine>(sessionFile(box.root));
  const collected = session.flatMap(({ message }) => {
    const ids = message?.toolName === TOOL_NAME ? collectedBy(message.details) : [];
    return message?.details?.results?.filter(({ id }) => ids.includes(id)) ?? [];
  });
  const damage = await damageIn(box);
  const final = await finalReports(box, [...shown.keys()]);
  const faults = {
    eventsLost: [...new Set([...shown.values()].flat().flatMap((it) => forgotten(it, final.get(it.id)))), ...damage],
    submittedTwice: work.received.filter((tag, at) => work.received.indexOf(tag) !== at),
    reportsLost: missingReports(work, [...shown.keys()], collected, final),
    misCharged: [...shown].flatMap(([id, reports]) => wrongCharge(id, reports, session, work, final.get(id))),
  };
  return { faults, children: [...final.values()] };
}

/** No kill may damage a journal, even in a way that a rebuild makes good. */
async function damageIn(box: Sandbox): Promise<string[]> {
  const damage: string[] = [];
  for (const journal of box.journals()) {
    const { stdout } = await box.inspect("verify", journal, "--json");
    const verified: { problems: { message: string }[]; recordedLosses: string[] } = JSON.parse(stdout);
    damage.push(...verified.problems.map(({ message }) => message), ...verified.recordedLosses);
  }
  return damage;
}

async function finalReports(box: Sandbox, ids: string[]): Promise<Map<string, ChildReport>> {
  const final = new Map<string, ChildReport>();
  for (const journal of box.journals()) {
    const client = await TestClient.connect(box, { journal });
    for (const id of ids) {
      const reply = await client.attempt({ command: "status", id });
      for (const report of reply.type === "result" ? reply.details.results : []) final.set(id, report);
    }
    await client.close();
  }
  return final;
}

/** What a parent was once told of a child, and the journal no longer has. */
function forgotten(told: ChildReport, final: ChildReport | undefined): string[] {
  if (final?.handle !== told.handle) return [`the launch of ${told.handle}`];
  const isSameEnd = JSON.stringify(told.state) === JSON.stringify(final.state);
  const delivered = ({ steering }: ChildReport) => steering.filter(({ status }) => status === "delivered").length;
  const kept = {
    "a model request": told.usage.turns <= final.usage.turns,
    "a steer": told.steering.length <= final.steering.length,
    "a steer's delivery": delivered(told) <= delivered(final),
    "the end": told.state.status !== "terminal" || isSameEnd,
    "the cleanup": told.cleanup?.status !== "confirmed" || final.cleanup?.status === "confirmed",
  };
  return Object.entries(kept).flatMap(([what, isKept]) => (isKept ? [] : [`${what} of ${told.handle}`]));
}

/** Each child that a parent heard of, or that got its task, has its report in the session file. */
function missingReports(work: Work, ids: string[], collected: ChildReport[], final: Map<string, ChildReport>) {
  const tags = new Map([...final].map(([id, { prompt }]) => [id, tagIn(prompt) ?? ""]));
  const isWhole = ({ id, state, output, usage }: ChildReport) =>
    state.outcome === "completed"
      ? output.includes(answerTo(tags.get(id) ?? ""))
      : output === final.get(id)?.output && usage.turns === final.get(id)?.usage.turns;
  const unheardOf = work.received.filter((tag) => isTask(tag) && ![...tags.values()].includes(tag));
  return [...ids.filter((id) => !collected.some((it) => it.id === id && isWhole(it))), ...unheardOf];
}

/** One charge: for all that a completed child spent, and otherwise for no less than a parent was ever told. */
function wrongCharge(id: string, told: ChildReport[], session: SessionLine[], work: Work, final?: ChildReport) {
  const entries = session.filter(
    ({ type, kind, note }) => type === "usage" && kind === USAGE_KIND && note?.includes(id),
  );
  const charges = entries.map(({ usage }) => usage?.input ?? 0);
  const spent = work.tokens.get(tagIn(final?.prompt) ?? "") ?? 0;
  const least = final?.state.outcome === "completed" ? spent : Math.max(...told.map(({ usage }) => usage.input));
  const [charge = 0] = charges;
  const isRight = charges.length <= 1 && charge >= least && charge <= spent;
  return isRight ? [] : [`${id} was charged [${charges}] for ${least} to ${spent} tokens`];
}
