// The daemon's roster, as last received, arranged as a tree.

import type { Dialog, Row, RowStatus } from "../wire.ts";
import { titles } from "./rows.ts";

export interface Member {
  row: Row;
  /** Its task, shortened to what tells it from the others. */
  title: string;
  lead: Member | undefined;
  depth: number;
}

const WORKING: RowStatus[] = ["starting", "running", "ending"];
const FAILED: RowStatus[] = ["failed", "timed_out", "incomplete"];

export const isWorking = ({ standing }: Row) => WORKING.includes(standing);
export const isUnfinished = (row: Row) => row.standing === "queued" || isWorking(row);
export const hasFailed = ({ standing }: Row) => FAILED.includes(standing);

export class Roster {
  /** In order of launch, each followed by its descendants. A new array whenever one is added. */
  members: Member[] = [];
  dialogs: Dialog[] = [];
  /** Rises when anything changes but a child's activity and figures. */
  shape = 0;
  /** Why the rows may be out of date. */
  problem: string | undefined;
  readonly #byHandle = new Map<string, Member>();

  get(handle: string | undefined): Member | undefined {
    return this.#byHandle.get(handle ?? "");
  }

  /** `rows` are those that changed, oldest first. */
  update(rows: Row[], dialogs: Dialog[], isWhole: boolean): void {
    if (isWhole) this.#byHandle.clear();
    const known = this.#byHandle.size;
    for (const row of rows) {
      const [member, lead] = [this.get(row.handle), this.get(row.parent)];
      if (member && shapeOf(member.row) !== shapeOf(row)) this.shape++;
      if (member) member.row = row;
      else this.#byHandle.set(row.handle, { row, title: "", lead, depth: lead ? lead.depth + 1 : 0 });
    }
    if (isWhole || this.#byHandle.size > known) this.#arrange();
    this.dialogs = dialogs;
    this.problem = undefined;
  }

  #arrange(): void {
    const all = [...this.#byHandle.values()];
    const names = titles(all.map(({ row }) => row.task));
    for (const [at, member] of all.entries()) member.title = names[at] ?? "";
    const teams = Map.groupBy(all, ({ lead }) => lead);
    const below = (lead?: Member): Member[] => (teams.get(lead) ?? []).flatMap((it) => [it, ...below(it)]);
    this.members = below();
    this.shape++;
  }
}

function shapeOf({ standing, unread, listed, hasKeptWork }: Row): string {
  return `${standing} ${unread} ${listed} ${hasKeptWork}`;
}
