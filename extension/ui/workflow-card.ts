// A workflow's card: its verdict, a bar for each phase, and the start of its result.

import { keyText, type Theme } from "@earendil-works/pi-coding-agent";
import type { Command, PhaseProgress, WorkflowReport } from "../wire.ts";
import { counted, dollars, duration, LOOKS, type Look } from "./rows.ts";
import { cut, joined, oneLine, wrap } from "./text.ts";

const BAR_CELLS = 16;
const PREVIEW_LINES = 4;
const MAX_TITLE_WIDTH = 20;
const STARTED: Look = { mark: "→", color: "accent", word: "in the background" };

export function drawWorkflow(
  report: WorkflowReport,
  command: Command,
  isExpanded: boolean,
  width: number,
  theme: Theme,
) {
  const { handle, name, state, steps } = report;
  // A card stays in the conversation, so it says nothing that will soon be untrue.
  const isStarted = state.status === "running" && (command === "workflow" || command === "continue");
  const look = isStarted ? STARTED : LOOKS[state.outcome ?? (state.status === "paused" ? "paused" : "running")];
  const { mark, color } = state.outcome === "completed" && steps.failed > 0 ? LOOKS.incomplete : look;
  const figures = [
    counted(steps.total, "step"),
    steps.failed > 0 && `${steps.failed} failed`,
    steps.reused > 0 && `${steps.reused} reused`,
    state.finishedAt !== undefined && duration(state.finishedAt - report.startedAt),
    dollars(report.usage.cost.total),
  ];
  const facts = joined([oneLine(name, 40), ...(isStarted ? [] : figures)]);
  const head = theme.fg(color, `${mark} ${handle} ${look.word}`) + theme.fg("muted", ` · ${facts}`);
  const body = isStarted
    ? []
    : [...bars(report.phases, theme), ...outcome(report, isExpanded, Math.max(width - 2, 8), theme)];
  return [head, ...body.map((line) => `  ${line}`)].map((line) => cut(line, width));
}

function bars(phases: PhaseProgress[], theme: Theme): string[] {
  const titles = phases.map(({ title }) => oneLine(title, MAX_TITLE_WIDTH));
  const titleWidth = Math.max(0, ...titles.map((title) => title.length && title.length + 1));
  return phases.map(({ steps: { total, completed, failed } }, at) => {
    const bad = Math.ceil((BAR_CELLS * failed) / Math.max(total, 1));
    const good = Math.max(Math.floor((BAR_CELLS * (completed + failed)) / Math.max(total, 1)) - bad, 0);
    const bar =
      theme.fg("success", "█".repeat(good)) +
      theme.fg("error", "█".repeat(bad)) +
      theme.fg("dim", "░".repeat(BAR_CELLS - good - bad));
    return `${theme.fg("muted", (titles[at] ?? "").padEnd(titleWidth))}${bar} ${theme.fg("muted", `${completed}/${total}`)}`;
  });
}

function outcome(report: WorkflowReport, isExpanded: boolean, width: number, theme: Theme): string[] {
  const { handle, state, result, resultFile, problems, keptWork } = report;
  const next = state.status === "paused" && `/subagents continue ${handle}`;
  const kept = keptWork.length > 0 && `${keptWork.length} not applied: /subagents diff ${keptWork[0]}`;
  const troubles = [joined([next, state.reason]), kept || "", ...problems.slice(0, isExpanded ? undefined : 2)];
  const value = typeof result === "string" ? result : JSON.stringify(result ?? undefined, null, isExpanded ? 2 : 0);
  const text = value ?? (resultFile && `The result is in ${resultFile}`);
  const all = text ? wrap(text, width) : [];
  const shown = isExpanded ? all : all.slice(0, PREVIEW_LINES);
  return [
    ...troubles
      .filter(Boolean)
      .map((line) => theme.fg(state.outcome === "failed" ? "error" : "warning", oneLine(line))),
    ...shown.map((line) => theme.fg("toolOutput", line)),
    ...(shown.length < all.length ? [theme.fg("dim", `… ${keyText("app.tools.expand")} for the whole result`)] : []),
  ];
}
