// Holds the product's final account against the evidence.

import { collectedBy, NOTICE, TOOL_NAME, USAGE_KIND } from "../../extension/session/ledger.ts";
import type { ChildReport } from "../../extension/wire.ts";
import { TestClient } from "../rig/client.ts";
import { readLines } from "../rig/fake/host.ts";
import type { Sandbox } from "../rig/sandbox.ts";
import { spares } from "../rig/spares.ts";
import {
  answerTo,
  isTask,
  notesToSession,
  replies,
  type SessionLine,
  sessionFile,
  tagIn,
  type Work,
} from "./evidence.ts";
import { happenings } from "./reach.ts";

export const FIGURES = {
  eventsLost: "acknowledged events lost",
  submittedTwice: "tasks submitted twice",
  reportsLost: "reports lost",
  misCharged: "usage charged twice or lost",
  messagesLost: "messages lost",
  deliveredTwice: "messages delivered twice",
  lostToReload: "children ended while their parent lived",
  releasedEarly: "locks released with a writer alive",
  leftBehind: "processes or locks left after audit --repair",
};

/** For each figure, a line on every case. */
export type Faults = Record<keyof typeof FIGURES, string[]>;

export async function tally(box: Sandbox, work: Work) {
  const shown = Map.groupBy(replies(box.root).flat(), ({ id }) => id);
  const session = readLines<SessionLine>(sessionFile(box.root));
  const collected = session.flatMap(({ message, customType, details: inNotice }) => {
    // A report reaches the model in a tool's result, or in the notice of the child's end.
    const details = message?.toolName === TOOL_NAME ? message.details : customType === NOTICE ? inNotice : undefined;
    const ids = collectedBy(details);
    return details?.results?.filter(({ id }) => ids.includes(id)) ?? [];
  });
  const damage = await damageIn(box);
  const final = await finalReports(box);
  const children = [...final.values()];
  const notes = notesToSession(box.root);
  const faults = {
    eventsLost: [...new Set([...shown.values()].flat().flatMap((it) => forgotten(it, final.get(it.id)))), ...damage],
    submittedTwice: repeated(work.received.filter(isTask)),
    reportsLost: missingReports(work, collected, final),
    misCharged: children.flatMap((child) => wrongCharge(child, shown.get(child.id) ?? [], session, work)),
    messagesLost: lostMessages(work, notes, children),
    deliveredTwice: repeated([...work.received.filter((tag) => !isTask(tag)), ...notes]),
    lostToReload: [...new Set(happenings(box.root).flatMap(({ handle }) => handle ?? []))],
  };
  return {
    faults,
    reach: happenings(box.root).map(({ did }) => did),
    children,
    letters: notes.length,
    spares: await spares(box),
  };
}

function repeated(tags: string[]): string[] {
  return tags.filter((tag, at) => tags.indexOf(tag) !== at);
}

/** A message for the session is in its file. One for a child has a final receipt, which is true. */
function lostMessages(work: Work, letters: string[], children: ChildReport[]): string[] {
  const receipts = children.flatMap(({ steering, state }) =>
    steering.map(({ message, status }) => ({ tag: tagIn(message) ?? message, status, state })),
  );
  const vanished = work.sent.filter((tag) => !letters.includes(tag) && !receipts.some((it) => it.tag === tag));
  const untrue = receipts.filter(({ tag, status, state }) => {
    if (work.heard.includes(tag)) return status === "undelivered" || status === "queued";
    // A real child can be killed between taking a message in and showing it to the model.
    return status === "queued" || (status === "delivered" && state.outcome === "completed");
  });
  return [...vanished, ...untrue.map(({ tag, status }) => `${tag} is wrongly ${status}`)];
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

async function finalReports(box: Sandbox): Promise<Map<string, ChildReport>> {
  const final = new Map<string, ChildReport>();
  for (const journal of box.journals()) {
    const client = await TestClient.connect(box, { journal });
    for (let number = 1; ; number++) {
      const reply = await client.attempt({ command: "status", id: `sa-${number}` });
      if (reply.type !== "result") break;
      for (const report of reply.details.results) final.set(report.id, report);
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

/** Each child that got a task is in the journal, and each of the session's own has its report in the session file. */
function missingReports(work: Work, collected: ChildReport[], final: Map<string, ChildReport>) {
  const ids = [...final.values()].flatMap(({ id, parent }) => (parent ? [] : [id]));
  const tags = new Map([...final].map(([id, { prompt }]) => [id, tagIn(prompt) ?? ""]));
  const isWhole = ({ id, state, output, usage }: ChildReport) =>
    state.outcome === "completed"
      ? output.includes(answerTo(tags.get(id) ?? ""))
      : output === final.get(id)?.output && usage.turns === final.get(id)?.usage.turns;
  const unheardOf = work.received.filter((tag) => isTask(tag) && ![...tags.values()].includes(tag));
  return [...ids.filter((id) => !collected.some((it) => it.id === id && isWhole(it))), ...unheardOf];
}

/** One charge: for all that a completed child spent, and otherwise for no less than a parent was ever told. */
function wrongCharge(final: ChildReport, told: ChildReport[], session: SessionLine[], work: Work) {
  const { id, prompt, state } = final;
  const entries = session.filter(
    ({ type, kind, note }) => type === "usage" && kind === USAGE_KIND && note?.includes(id),
  );
  const charges = entries.map(({ usage }) => usage?.input ?? 0);
  const spent = work.tokens.get(tagIn(prompt) ?? "") ?? 0;
  const least = state.outcome === "completed" ? spent : Math.max(...[final, ...told].map(({ usage }) => usage.input));
  const [charge = 0] = charges;
  const isRight = charges.length <= 1 && charge >= least && charge <= spent;
  return isRight ? [] : [`${id} was charged [${charges}] for ${least} to ${spent} tokens`];
}
