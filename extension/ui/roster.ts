// The daemon's roster, as last received, arranged as a tree.

import type { Dialog, Row, RowStatus } from "../wire.ts";
import type { Joining } from "./card.ts";
import { type Title, titles } from "./titles.ts";

export interface Member {
  row: Row;
  title: Title;
  lead: Member | undefined;
  depth: number;
}

const WORKING: RowStatus[] = ["starting", "running", "ending"];
const FAILED: RowStatus[] = ["failed", "timed_out", "incomplete"];

export const isWorking = ({ standing }: Row) => WORKING.includes(standing);
export const isUnfinished = (row: Row) => row.standing === "queued" || isWorking(row);
export const isWorkflow = ({ handle }: Row) => handle.startsWith("wf-");
/** A workflow's row already holds the cost of its steps. */
export const totalCost = (members: Member[]) =>
  members.reduce((sum, { row }) => sum + (isWorkflow(row) ? 0 : row.cost), 0);
export const hasFailed = ({ standing }: Row) => FAILED.includes(standing);

export class Roster {
  /** In order of launch, each followed by its descendants. A new array whenever one is added. */
  members: Member[] = [];
  dialogs: Dialog[] = [];
  /** Rises when anything changes but a child's activity and figures. */
  shape = 0;
  /** Why the rows may be out of date. */
  problem: string | undefined;
  /** The calls that are open, by their ids. Their cards show the children that they wait for. */
  readonly #openCalls = new Map<string, Joining>();
  readonly #byHandle = new Map<string, Member>();

  get(handle: string | undefined): Member | undefined {
    return this.#byHandle.get(handle ?? "");
  }

  /** Without `joining`, the call has ended. */
  setOpenCall(id: string, joining?: Joining): void {
    if (joining) this.#openCalls.set(id, joining);
    else if (!this.#openCalls.delete(id)) return;
    this.shape++;
  }

  /** The children that a call waits for. */
  joinedBy(joining: Joining): Member[] {
    return this.members.filter(({ row, lead }) => {
      if ("request" in joining) return row.request === joining.request;
      if (joining.names.length === 0) return !lead && (isUnfinished(row) || row.unread);
      const names = joining.names.map((name) => name.split("@")[0]);
      return names.some((name) => name === row.handle || name === row.id || name === row.name);
    });
  }

  get inOpenCalls(): Set<Member> {
    return new Set([...this.#openCalls.values()].flatMap((joining) => this.joinedBy(joining)));
  }

  /** `rows` are those that changed, oldest first. */
  update(rows: Row[], dialogs: Dialog[], isWhole: boolean): void {
    if (isWhole) this.#byHandle.clear();
    const known = this.#byHandle.size;
    for (const row of rows) {
      const [member, lead] = [this.get(row.handle), this.get(row.parent)];
      if (member && shapeOf(member.row) !== shapeOf(row)) this.shape++;
      if (member) member.row = row;
      else
        this.#byHandle.set(row.handle, {
          row,
          title: { text: "", differsAt: 0 },
          lead,
          depth: lead ? lead.depth + 1 : 0,
        });
    }
    if (isWhole || this.#byHandle.size > known) this.#arrange();
    this.dialogs = dialogs;
    this.problem = undefined;
  }

  #arrange(): void {
    const all = [...this.#byHandle.values()];
    const names = titles(all.map(({ row }) => row.description ?? row.task));
    for (const [at, member] of all.entries()) member.title = names[at] ?? member.title;
    const teams = Map.groupBy(all, ({ lead }) => lead);
    const below = (lead?: Member): Member[] => (teams.get(lead) ?? []).flatMap((it) => [it, ...below(it)]);
    this.members = below();
    this.shape++;
  }
}

function shapeOf({ standing, unread, listed, work, check }: Row): string {
  return `${standing} ${unread} ${listed} ${work} ${check}`;
}
