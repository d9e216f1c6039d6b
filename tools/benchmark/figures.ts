// From samples to the figures that are judged: each is a median, set against bare Pi's in the same run.

import type { Contender, Name } from "./contenders.ts";
import type { Measure, Samples } from "./scenarios.ts";

export interface Row {
  measure: Measure;
  title: string;
  unit: "ms" | "MiB" | "B";
  /** A ratio to bare Pi, or what is added to it. */
  against: "ratio" | "added";
  must: number;
  aim: number;
}

const ratio = (measure: Measure, title: string, must: number, aim: number, unit: Row["unit"] = "ms"): Row => {
  return { measure, title, unit, against: "ratio", must, aim };
};

export const ROWS: Row[] = [
  ratio("first", "Call complete → child's first request, first child", 0.08, 0.04),
  ratio("later", "The same, later children", 0.05, 0.03),
  ratio("cold", "The same, a process started cold", 1.15, 1.05),
  ratio("eight", "Eight calls complete → all have asked", 0.08, 0.05),
  ratio("step", "A workflow step's answer → the next step's request", 0.1, 0.05),
  ratio("worktree", "Call complete → first request, in a new worktree", 0.5, 0.3),
  ratio("beyondWorktree", "The same, less the time to make the worktree", 0.3, 0.1),
  ratio("memory", "Memory with eight children", 1.05, 0.85, "MiB"),
  ratio("return", "Child's answer → parent's next request", 1.3, 0.6),
  ratio("startup", "Pi's start-up with the package installed", 1.07, 1.02),
  { measure: "resident", title: "Added to the parent's memory", unit: "MiB", against: "added", must: 15, aim: 5 },
  { measure: "request", title: "Added to each model request", unit: "B", against: "added", must: 3000, aim: 1500 },
];

export interface Figure {
  median: number;
  least: number;
  most: number;
  /** The ratio to bare Pi, or the difference. */
  score: number;
}

export interface Result {
  row: Row;
  figures: Partial<Record<Name, Figure>>;
}

export interface Run {
  contenders: Contender[];
  results: Result[];
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

export function resultOf(row: Row, samples: Map<Name, Samples[]>): Result {
  const valuesOf = (name: Name) => samples.get(name)?.flatMap((sample) => sample[row.measure] ?? []) ?? [];
  const base = median(valuesOf("bare"));
  const figures: Result["figures"] = {};
  for (const name of samples.keys()) {
    const values = valuesOf(name);
    if (values.length === 0) continue;
    const middle = median(values);
    const score = row.against === "ratio" ? middle / base : middle - base;
    figures[name] = { median: middle, least: Math.min(...values), most: Math.max(...values), score };
  }
  return { row, figures };
}

export function verdict({ row, figures }: Result): "aim met" | "reached" | "missed" | "" {
  if (!figures.ours) return "";
  return figures.ours.score <= row.aim ? "aim met" : figures.ours.score <= row.must ? "reached" : "missed";
}

export function whole(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function scoreText({ against, unit }: Row, score: number): string {
  if (against === "ratio") return `${Number(score.toFixed(score < 0.15 ? 3 : 2))}×`;
  return `${Math.round(score) < 0 ? "−" : "+"}${whole(Math.abs(score))} ${unit}`;
}
