// What the parent's session file shows as collected and charged. It, not the journal, is the authority.

import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Details, Ledger as Seen, Toolset } from "../wire.ts";

export const TOOL_NAME = "subagent";
export const USAGE_KIND = "subagent";
/** A custom entry that stands in when another extension has replaced a result's details. */
export const LEDGER_ENTRY = "subagent-ledger";
export const NOTICE = "subagent-notice";
/** Every entry of interest holds this, so that no other needs parsing. */
const MARK = '"subagent';
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;
const CHUNK_BYTES = 1 << 20;

type Session = ExtensionContext["sessionManager"];

export interface ChargedDetails {
  subagentCharges?: string[];
}

/** Marks the result of a toolset's own tool, whatever its name. */
export interface ToolsetDetails {
  subagentToolset?: Toolset;
}

/** A notice that carries reports has the details of the `wait` that fetched them. */
export interface NoticeDetails extends Partial<Details> {
  letters?: string[];
}

/** The ids of the reports that a result hands over. */
export function collectedBy(details: Partial<Details> | undefined): string[] {
  const collects = details?.command === "run" || details?.command === "wait" || details?.command === "stop";
  if (!collects || !Array.isArray(details.results)) return [];
  const workflows = Array.isArray(details.workflows) ? details.workflows.flatMap((it) => it?.noticeId ?? []) : [];
  return [...details.results.filter((child) => child?.state?.status === "terminal").map(({ id }) => id), ...workflows];
}

export class Ledger {
  readonly collected = new Set<string>();
  readonly charged = new Set<string>();
  readonly letters = new Set<string>();
  readonly #session: Session;
  #bytesRead = 0;
  #entriesRead = 0;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Reads on. From the file where there is one, since another Pi may be writing to it too. */
  refresh(): void {
    const file = this.#session.getSessionFile();
    if (file && existsSync(file)) {
      this.#readFile(file);
    } else {
      const entries = this.#session.getEntries();
      for (const entry of entries.slice(this.#entriesRead)) this.#note(entry);
      this.#entriesRead = entries.length;
    }
  }

  #readFile(file: string): void {
    const descriptor = openSync(file, "r");
    try {
      const { size } = fstatSync(descriptor);
      if (size < this.#bytesRead) this.#bytesRead = 0;
      let length = CHUNK_BYTES;
      while (this.#bytesRead < size) {
        const chunk = Buffer.allocUnsafe(Math.min(length, size - this.#bytesRead));
        const read = chunk.subarray(0, readSync(descriptor, chunk, 0, chunk.length, this.#bytesRead));
        const whole = read.subarray(0, read.lastIndexOf("\n") + 1);
        // No line ends here: it is either still being written, or longer than the chunk.
        if (whole.length === 0 && read.length < length) return;
        if (whole.length === 0) length *= 2;
        this.#bytesRead += whole.length;
        if (whole.includes(MARK)) for (const line of whole.toString().split("\n")) this.#noteLine(line);
      }
    } finally {
      closeSync(descriptor);
    }
  }

  #noteLine(line: string): void {
    try {
      if (line.includes(MARK)) this.#note(JSON.parse(line));
    } catch {
      // Pi skips a torn line too, so what it held is not in the session.
    }
  }

  #note(entry: SessionEntry): void {
    if (entry.type === "usage" && entry.kind === USAGE_KIND) {
      addIds(this.charged, [entry.note]);
    } else if (entry.type === "custom" && entry.customType === LEDGER_ENTRY) {
      const seen = entry.data as Partial<Seen> | undefined;
      addIds(this.collected, seen?.collected);
      addIds(this.charged, seen?.charged);
    } else if (entry.type === "custom_message" && entry.customType === NOTICE) {
      const details = entry.details as NoticeDetails | undefined;
      addIds(this.letters, details?.letters);
      addIds(this.collected, collectedBy(details));
    } else if (entry.type === "message" && entry.message.role === "toolResult") {
      const details = entry.message.details as (Partial<Details> & ChargedDetails & ToolsetDetails) | undefined;
      if (entry.message.toolName === TOOL_NAME || details?.subagentToolset)
        addIds(this.collected, collectedBy(details));
      addIds(this.charged, details?.subagentCharges);
    }
  }
}

/** Other packages have used these names too, so only what holds an id counts. */
function addIds(set: Set<string>, texts: unknown): void {
  for (const text of Array.isArray(texts) ? texts : []) {
    const id = UUID.exec(String(text))?.[0];
    if (id) set.add(id);
  }
}

/** The highest handle in the conversation. A fork inherits handles that mean nothing in its own journal. */
export function highestHandleMentioned(session: Session): number {
  const entries = session.getEntries();
  const last = entries.findLast((entry) => entry.type === "message");
  let highest = 0;
  for (const entry of entries) {
    const role = entry.type === "message" ? entry.message.role : undefined;
    // The message whose calls are running now may well name the handle that it is about to get.
    if (role === "system" || (role === "assistant" && entry === last)) continue;
    for (const [, number] of JSON.stringify(entry).matchAll(/(?:\\[nt]|(?<![\w-]))sa-(\d{1,9})\b/g)) {
      highest = Math.max(highest, Number(number));
    }
  }
  return highest;
}
