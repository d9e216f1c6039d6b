// What parents and children saw for themselves. None of it passes through the journal.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport, Details } from "../../extension/wire.ts";
import { readLines } from "../rig/fake/host.ts";

/** Every task and message has a tag of its own. */
const TAG = /\[\[((?:task|steer|note)-[\d-]+)\]\]/g;

/** Leads launch leads and peers, and both write to their parents and siblings. */
export const SETTINGS = {
  maxDepth: 3,
  roles: {
    lead: { description: "Leads", messaging: true, spawn: ["lead", "peer"] },
    peer: { description: "Talks", messaging: true },
  },
};

export function tagsIn(text = ""): string[] {
  return [...text.matchAll(TAG)].map(([, tag = ""]) => tag);
}

export function tagIn(text = ""): string | undefined {
  return tagsIn(text)[0];
}

/** The text of a task's message with this number. */
export function noteFrom(task: string, number: number): string {
  return `[[${task.replace("task", "note")}-${number}]] For your information.`;
}

export function isTask(tag: string): boolean {
  return tag.startsWith("task-");
}

export function answerTo(tag: string): string {
  return `This is the report on ${tag}.`;
}

/** What reached the children, and what they spent, by tag. */
export interface Work {
  received: string[];
  /** The messages that their senders were told are on their way. */
  sent: string[];
  /** The messages that entered a child's conversation. */
  heard: string[];
  tokens: Map<string, number>;
}

export function noWork(): Work {
  return { received: [], sent: [], heard: [], tokens: new Map() };
}

export function spend({ tokens }: Work, tag: string, amount: number): void {
  tokens.set(tag, (tokens.get(tag) ?? 0) + amount);
}

/** The parts of Pi's session format that collect and charge. */
export interface SessionLine {
  type: string;
  kind?: string;
  note?: string;
  content?: string;
  customType?: string;
  details?: Partial<Details>;
  usage?: { input: number };
  message?: { role: string; toolName: string; details?: Partial<Details> };
}

export function sessionFile(root: string): string {
  return join(root, "parent.jsonl");
}

/** Notes a reply the moment that it arrives. */
export function witness(root: string, reports: ChildReport[]): void {
  appendFileSync(join(root, "replies.jsonl"), `\n${JSON.stringify(reports)}\n`);
}

export function replies(root: string): ChildReport[][] {
  return readLines(join(root, "replies.jsonl"));
}

/** The tags of the children's messages in the session file. */
export function notesToSession(root: string): string[] {
  return readLines<SessionLine>(sessionFile(root))
    .flatMap(({ type, content }) => (type === "custom_message" ? tagsIn(content) : []))
    .filter((tag) => !isTask(tag));
}
