// What a soak prints: what it exercised, so that zeros cannot come from idleness, and what that cost.

import type { Outcome } from "./round.ts";
import { type Faults, FIGURES } from "./tally.ts";

const figures = Object.entries(FIGURES) as [keyof Faults, string][];

export function faultLines({ faults }: Outcome): string[] {
  return figures.flatMap(([key, name]) => faults[key].map((fault) => `${name}: ${fault}`));
}

export function summary(outcomes: Outcome[]): string[] {
  const kills = outcomes.flatMap((outcome) => outcome.kills);
  const children = outcomes.flatMap((outcome) => outcome.children);
  const duringRecovery = kills.filter((kill) => kill.duringRecovery).length;
  const kinds = children.flatMap((it) => [
    it.detached && "detached",
    it.resumedFrom && "resumed",
    it.parent && "nested",
  ]);
  const letters = outcomes.reduce((sum, outcome) => sum + outcome.letters, 0);
  const spares = outcomes.flatMap((outcome) => outcome.spares);
  const total = (key: keyof Faults) => outcomes.flatMap(({ faults }) => faults[key]).length;
  return [
    `killed: ${counted(kills.map(({ target }) => target))}; ${duringRecovery} during recovery`,
    `children: ${children.length}, of which ${counted(kinds)}`,
    `messages: ${letters} to the session; to children ${counted(children.flatMap(({ steering }) => steering.map(({ status }) => status)))}`,
    `spares: ${spares.length}, of which ${spares.filter(({ state }) => state === "adopted").length} became children`,
    `besides the tool: ${counted(outcomes.flatMap(({ reach }) => reach))}`,
    `proofs of cleanup: ${counted(children.map(({ cleanup }) => cleanup?.proof))}`,
    `ended: ${counted(children.map(({ state }) => state.cause ?? state.outcome))}`,
    ...figures.map(([key, name]) => `${String(total(key)).padStart(5)} ${name}`),
  ];
}

/** Such as "3 parent, 1 daemon". */
export function counted(names: (string | false | undefined)[]): string {
  const groups = [...Map.groupBy(names.filter(Boolean), String)].sort(([, a], [, b]) => b.length - a.length);
  return groups.map(([name, { length }]) => `${length} ${name}`).join(", ") || "none";
}
