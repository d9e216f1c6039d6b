// The marks, words and figures that describe a child.

import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import type { ChildReport, RowStatus } from "../wire.ts";
import { joined, oneLine } from "./text.ts";

export const LOOKS: Record<RowStatus, { mark: string; color: ThemeColor; word: string }> = {
  queued: { mark: "╌", color: "dim", word: "queued" },
  starting: { mark: "●", color: "muted", word: "starting" },
  running: { mark: "●", color: "accent", word: "running" },
  ending: { mark: "●", color: "muted", word: "ending" },
  completed: { mark: "✓", color: "success", word: "completed" },
  incomplete: { mark: "!", color: "warning", word: "incomplete" },
  cancelled: { mark: "■", color: "muted", word: "cancelled" },
  failed: { mark: "✗", color: "error", word: "failed" },
  timed_out: { mark: "✗", color: "error", word: "timed out" },
};

/** How much of their start two tasks may share before they look alike in a row. */
const ALIKE_CHARACTERS = 20;

export function standingOf({ state }: ChildReport): RowStatus {
  return state.outcome ?? (state.status === "queued" ? "queued" : "running");
}

export function describeChild(child: ChildReport): string {
  const { mark, word } = LOOKS[standingOf(child)];
  return joined([
    `${mark} ${child.handle} ${word}`,
    child.agent,
    child.parent && `under ${child.parent}`,
    ...figures(child),
    child.currentTool && oneLine(child.currentTool, 40),
    child.unread && "unread",
    child.prompt && oneLine(child.prompt, 60),
  ]);
}

export function figures(child: ChildReport): (string | false | undefined)[] {
  const { finishedAt } = child.state;
  return [
    finishedAt !== undefined && duration(finishedAt - child.startedAt),
    dollars(child.usage.cost.total),
    child.detached && "detached",
    hasKeptWork(child) && "changes not applied",
    child.workspace?.status === "integrated" && `changed ${counted(child.workspace.fileCount, "file")}`,
    child.cleanup?.status === "unconfirmed" && "cleanup unconfirmed",
  ];
}

export function hasKeptWork({ workspace }: ChildReport): boolean {
  return workspace?.status === "conflict" || workspace?.status === "retained";
}

export function duration(ms: number): string {
  const seconds = Math.floor(Math.max(ms, 0) / 1000);
  const pair = (count: number, big: string, small: string) =>
    `${Math.floor(count / 60)}${big} ${String(count % 60).padStart(2, "0")}${small}`;
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600 ? pair(seconds, "m", "s") : pair(Math.floor(seconds / 60), "h", "m");
}

/** Empty for nothing. */
export function dollars(cost: number): string {
  if (cost <= 0) return "";
  return cost < 0.0005 ? "<$0.001" : `$${cost.toFixed(cost < 0.9995 ? 3 : 2)}`;
}

export function tokens(count: number): string {
  if (count < 1000) return count > 0 ? `${count} tokens` : "";
  const [value, unit] = count < 999_500 ? [count / 1000, "k"] : [count / 1e6, "M"];
  return `${value.toFixed(value < 9.95 ? 1 : 0)}${unit} tokens`;
}

/** Providers wrap their reason in JSON, which would fill a row before saying anything. */
export function reason(error: string): string {
  return oneLine(error).replace(/\{.*?"message": ?"((?:[^"\\]|\\.)+).*/, "$1");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Briefs written from one template begin alike, so each title skips to where its task differs from the others. */
export function titles(tasks: string[]): string[] {
  const sorted = [...new Set(tasks.map((task) => oneLine(task, 2000)))].sort();
  const shortened = sorted.map((task, at): [string, string] => {
    const shared = Math.max(sharedLength(task, sorted[at - 1]), sharedLength(task, sorted[at + 1]));
    if (shared < ALIKE_CHARACTERS) return [task, oneLine(task, 200)];
    const word = task.lastIndexOf(" ", shared - 1) + 1;
    const from = shared - word < ALIKE_CHARACTERS ? word : shared - ALIKE_CHARACTERS / 2;
    const opening = /^\S{1,10}(?= )/u.exec(task)?.[0] ?? "";
    return [task, oneLine(from > opening.length + 1 ? `${opening} … ${task.slice(from)}` : task, 200)];
  });
  const byTask = new Map(shortened);
  return tasks.map((task) => byTask.get(oneLine(task, 2000)) ?? "");
}

function sharedLength(text: string, other = ""): number {
  let length = 0;
  while (length < text.length && text[length] === other[length]) length++;
  return length;
}
