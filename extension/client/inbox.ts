// A connection's copy of its inbox, which the daemon keeps current by sending changes.

import type { Approval, Changes, Charge, InboxChanges, Notice, ParentMessage } from "../wire.ts";

/** What this client has yet to pass on to its model, its user and Pi's totals. */
export class Inbox {
  readonly #unread = new Map<string, Notice>();
  readonly #charges = new Map<string, Charge>();
  readonly #letters = new Map<string, ParentMessage>();
  stillRunning: string[] = [];
  losses: string[] = [];
  approvals: Approval[] = [];

  apply(changes: InboxChanges): void {
    update(this.#unread, changes.unread);
    update(this.#charges, changes.charges);
    update(this.#letters, changes.letters);
    this.stillRunning = changes.stillRunning;
    this.losses = changes.losses;
    this.approvals = changes.approvals;
  }

  get unread(): Notice[] {
    return [...this.#unread.values()].sort(byHandle);
  }

  get charges(): Charge[] {
    return [...this.#charges.values()].sort(byHandle);
  }

  /** Oldest first. */
  get letters(): ParentMessage[] {
    return [...this.#letters.values()];
  }
}

function update<T extends { id: string }>(items: Map<string, T>, { put, removed }: Changes<T>): void {
  for (const id of removed) items.delete(id);
  for (const item of put) items.set(item.id, item);
}

function byHandle({ handle: a }: { handle: string }, { handle: b }: { handle: string }): number {
  return a.length - b.length || (a < b ? -1 : 1);
}
