// The marks, words and figures that describe a child.

import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import type { CheckStatus, ChildReport, Row, RowStatus, WorkspaceStatus } from "../wire.ts";
import { joined, oneLine } from "./text.ts";

export interface Look {
  mark: string;
  color: ThemeColor;
  word: string;
}

export const LOOKS: Record<RowStatus, Look> = {
  queued: { mark: "╌", color: "dim", word: "queued" },
  paused: { mark: "‖", color: "warning", word: "paused" },
  starting: { mark: "●", color: "muted", word: "starting" },
  running: { mark: "●", color: "accent", word: "running" },
  ending: { mark: "●", color: "muted", word: "ending" },
  completed: { mark: "✓", color: "success", word: "completed" },
  incomplete: { mark: "!", color: "warning", word: "incomplete" },
  cancelled: { mark: "■", color: "muted", word: "cancelled" },
  failed: { mark: "✗", color: "error", word: "failed" },
  timed_out: { mark: "✗", color: "error", word: "timed out" },
};

const WORK_LOOKS: Partial<Record<WorkspaceStatus, Look>> = {
  review: { mark: "◆", color: "accent", word: "to review" },
  conflict: { mark: "!", color: "error", word: "in conflict" },
  retained: { mark: "!", color: "error", word: "not applied" },
  lost: { mark: "✗", color: "error", word: "changes lost" },
};
const CLOSED_LOOKS: Partial<Record<WorkspaceStatus, Look>> = {
  continued: { mark: "↳", color: "muted", word: "continued" },
  discarded: { mark: "■", color: "muted", word: "discarded" },
};
const FAILED_CHECK: Look = { mark: "✗", color: "error", word: "failed its check" };

/** What is still to be done about a finished child's changes, if anything is. */
export function workLook({ standing, work, check }: Pick<Row, "standing" | "work" | "check">): Look | undefined {
  const isOpen = work === undefined || work === "retained" || work === "unchanged";
  return check === "failed" && standing === "completed" && isOpen ? FAILED_CHECK : work && WORK_LOOKS[work];
}

/** A child that completed does not look like a success unless its changes arrived. */
export function lookOf(state: Pick<Row, "standing" | "work" | "check">): Look {
  if (state.standing !== "completed") return LOOKS[state.standing];
  return workLook(state) ?? CLOSED_LOOKS[state.work ?? "unchanged"] ?? LOOKS.completed;
}

export function stateOf(child: ChildReport): { standing: RowStatus; work?: WorkspaceStatus; check?: CheckStatus } {
  return { standing: standingOf(child), work: child.workspace?.status, check: child.check?.status };
}

export function standingOf({ state }: ChildReport): RowStatus {
  return state.outcome ?? (state.status === "queued" ? "queued" : "running");
}

export function describeChild(child: ChildReport): string {
  const { mark, word } = lookOf(stateOf(child));
  return joined([
    `${mark} ${child.handle} ${word}`,
    child.agent,
    child.parent && `under ${child.parent}`,
    ...figures(child),
    child.currentTool && oneLine(child.currentTool, 40),
    child.unread && "unread",
    oneLine(child.description ?? child.prompt ?? "", 60),
  ]);
}

export function figures(child: ChildReport): (string | false | undefined)[] {
  const { finishedAt } = child.state;
  return [
    finishedAt !== undefined && duration(finishedAt - child.startedAt),
    dollars(child.usage.cost.total),
    child.detached && "detached",
    hasKeptWork(child) && child.state.outcome !== "completed" && "changes not applied",
    child.check?.status === "passed" && `passed ${oneLine(child.check.name, 20)}`,
    child.workspace?.status === "integrated" && `changed ${counted(child.workspace.fileCount, "file")}`,
    child.cleanup?.status === "unconfirmed" && "cleanup unconfirmed",
  ];
}

export function hasKeptWork({ workspace }: ChildReport): boolean {
  return workspace?.status === "conflict" || workspace?.status === "retained" || workspace?.status === "review";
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
