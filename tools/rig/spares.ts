// Spares, as the journal tells of them.

import type { Sandbox } from "./sandbox.ts";
import { until } from "./wait.ts";

export interface Spare {
  /** The first eight characters of its run id. */
  id: string;
  /** Its latest event's kind, without `spare_`. */
  state: string;
  /** Why it was retired. */
  reason?: string;
}

/** Oldest first. */
export async function spares(box: Sandbox): Promise<Spare[]> {
  const found = new Map<string, Spare>();
  const { stdout } = await box.inspect("log", "--json");
  for (const line of stdout.split("\n").filter(Boolean)) {
    const { kind, text }: { kind: string; text: string } = JSON.parse(line);
    const [, id, said] = /^spare (\w+): (.*)/.exec(text) ?? [];
    if (!id) continue;
    const reason = kind === "spare_retired" ? said : found.get(id)?.reason;
    found.set(id, { id, state: kind.replace("spare_", ""), reason });
  }
  return [...found.values()];
}

/** Waits until exactly `count` are ready and every other has been adopted or is proven gone. */
export function ready(box: Sandbox, count: number): Promise<Spare[]> {
  return until(`${count} ready spares and no other`, async () => {
    const open = (await spares(box)).filter(({ state }) => state !== "adopted" && state !== "cleanup_confirmed");
    return open.length === count && open.every(({ state }) => state === "ready") && open;
  });
}

export async function oneReady(box: Sandbox): Promise<Spare> {
  return (await ready(box, 1))[0] as Spare;
}

/** Waits for the spare to reach `state`. */
export function reaches(box: Sandbox, { id }: Spare, state: string): Promise<Spare> {
  return until(`spare ${id} to reach ${state}`, async () =>
    (await spares(box)).find((spare) => spare.id === id && spare.state === state),
  );
}

export async function wasWarm(box: Sandbox, child: { id: string }): Promise<boolean> {
  return (await spares(box)).some(({ id, state }) => state === "adopted" && child.id.startsWith(id));
}

export function pidsOf(box: Sandbox, { id }: Spare): { pi: number; supervisor: number } {
  const pi = box.processes().find(({ run }) => run?.startsWith(id))?.pid;
  const supervisor = box.supervisors().find(({ args }) => args.some((arg) => arg.startsWith(id)))?.pid;
  if (!pi || !supervisor) throw new Error(`spare ${id} is not running`);
  return { pi, supervisor };
}
