// What parents and children saw for themselves. None of it passes through the journal.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport, Details } from "../../extension/wire.ts";
import { readLines } from "../rig/fake/host.ts";

/** Every task and steer has a tag of its own. */
const TAG = /\[\[((?:task|steer)-[\d-]+)\]\]/;

export function tagIn(text = ""): string | undefined {
  return TAG.exec(text)?.[1];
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
  tokens: Map<string, number>;
}

export function spend({ tokens }: Work, tag: string, amount: number): void {
  tokens.set(tag, (tokens.get(tag) ?? 0) + amount);
}

/** The parts of Pi's session format that collect and charge. */
export interface SessionLine {
  type: string;
  kind?: string;
  note?: string;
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
