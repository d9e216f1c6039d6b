// The tool's card: the call, then each child's progress, or its verdict and the start of its report.

import {
  type AgentToolResult,
  getMarkdownTheme,
  keyText,
  renderDiff,
  type Theme,
  type ToolRenderResultOptions,
} from "@earendil-works/pi-coding-agent";
import { type Component, Markdown, visibleWidth } from "@earendil-works/pi-tui";

import type { ChildReport, Command, Details } from "../wire.ts";
import { counted, figures, hasKeptWork, lookOf, reason, stateOf, tokens, workLook } from "./rows.ts";
import { cut, fitted, joined, oneLine, plain, spread, wrap } from "./text.ts";
import { shorten, type Title, titles } from "./titles.ts";
import { drawWorkflow } from "./workflow-card.ts";

const PREVIEW_LINES = 4;
const PREVIEW_CHARACTERS = 2000;
const MAX_EXPANDED_CHARACTERS = 100_000;
const HEADINGS = /^(?:\s*(?:#{1,6} .*|\*\*[^*\n]{1,40}\*\*:?|.*\n[=-]{3,})(?:\n|$))+/;
const DIFF_PREVIEW_LINES = 12;
const BRIEF_FIELDS = ["prompt", "task", "assignment", "taskFile", "message", "text", "script"];
const TARGET_FIELDS = [
  "command",
  "action",
  "task_name",
  "agent",
  "profile",
  "agent_type",
  "id",
  "ids",
  "name",
  "scriptPath",
  "target",
  "resume",
];

/** Which children a call that is still open waits for: those that a request launched, some by name, or all. */
export type Joining = { request: string } | { names: string[] };
export type Progress = Details & { joining?: Joining };

let drawProgress: (joining: Joining, width: number) => string[] = () => [];

/** Called once the live views have loaded. */
export function showProgressWith(draw: typeof drawProgress): void {
  drawProgress = draw;
}

/** The card of a tool of any toolset. */
export function cardOf(tool: string) {
  return {
    renderCall: (args: unknown, theme: Theme, context?: { expanded: boolean }) =>
      renderCall(args, theme, context, tool),
    renderResult,
  };
}

/** Arguments may be half streamed, or of any type. */
export function renderCall(args: unknown, theme: Theme, context?: { expanded: boolean }, tool = "subagent"): Component {
  const values = (of: unknown, names: string[]) => names.flatMap((name) => Object(of)[name]);
  const strings = (of: unknown, names: string[]) => values(of, names).filter((value) => typeof value === "string");
  const tasks = values(args, ["tasks"]).filter(Boolean);
  const briefs = [args, ...tasks].flatMap((it) => strings(it, BRIEF_FIELDS));
  const target = [...strings(args, TARGET_FIELDS), ...strings(Object(args).target, ["id"])].join(" ");
  const head = `${theme.fg("toolTitle", theme.bold(tool))} ${theme.fg("accent", oneLine(target))}`;
  const gist =
    tasks.length > 1
      ? counted(tasks.length, "task")
      : oneLine(strings(args, ["description"]).join(" ") || briefs.join(" "));
  return fitted((width) => {
    if (!context?.expanded) return [`${head} ${theme.fg("muted", gist)}`];
    const lines = wrap(briefs.join("\n\n").slice(0, MAX_EXPANDED_CHARACTERS), width);
    return [head, ...(briefs.length > 0 ? [...lines.map((line) => theme.fg("muted", line)), ""] : [])];
  });
}

export function renderResult(
  result: AgentToolResult<Progress | undefined>,
  { expanded, isPartial }: ToolRenderResultOptions,
  theme: Theme,
): Component {
  const { details } = result;
  const joining = isPartial && details?.joining;
  if (joining) return { render: (width) => drawProgress(joining, width), invalidate() {} };
  if (Array.isArray(details?.workflows) && details.workflows[0]?.steps) {
    const { workflows, ...rest } = details;
    const children =
      rest.results?.length > 0 && renderResult({ ...result, details: rest }, { expanded, isPartial }, theme);
    return fitted((width) => [
      ...workflows.flatMap((workflow) => drawWorkflow(workflow, rest.command, expanded, width, theme)),
      ...(children ? children.render(width) : []),
    ]);
  }
  if (!Array.isArray(details?.results) || !details.results[0]?.state) {
    const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    if (details?.command === "diff") return fitted((width) => diffText(text, expanded, width, theme));
    return fitted((width) => wrap(text, width).map((line) => theme.fg("toolOutput", line)));
  }
  const { command, results, waitExpired, interruptedBy, omittedResults } = details;
  const isAlone = results.length === 1;
  const roles = results.map(({ agent }) => oneLine(agent ?? "", 12));
  const roleWidth = Math.max(...roles.map((role) => role.length && role.length + 2));
  const names = titles(results.map(({ description, prompt }) => description ?? prompt ?? ""));
  const name = (at: number, title: Title | undefined) => (room: number) =>
    theme.fg("muted", (roles[at] ?? "").padEnd(roleWidth)) +
    theme.fg("text", title ? shorten(title, room - roleWidth) : "");
  const remark = joined([
    omittedResults !== undefined && `${omittedResults} more not shown`,
    (waitExpired || interruptedBy !== undefined) && "the wait ended; the work goes on in the background",
  ]);
  return fitted((width) => {
    const blocks = results.map((child, at) => {
      const isOnCallLine = isAlone && (command === "run" || command === "spawn");
      const head = isOnCallLine
        ? verdict(child, command, theme)
        : titled(child, name(at, names[at]), command, width, theme);
      const room = Math.max(width - 2, 8);
      const body = expanded ? whole(child, room, theme) : preview(child, command, isAlone, room, theme);
      return [...(expanded && at > 0 ? [""] : []), head, ...body.map((line) => `  ${line}`)];
    });
    return [...blocks.flat(), ...(remark ? [theme.fg("muted", remark)] : [])];
  });
}

/** What the model was told, less the advice that is meant for it alone. */
export function renderNotice(
  { content, details }: { content: unknown; details?: Partial<Details> & { letters?: unknown[] } },
  { expanded }: { expanded: boolean },
  theme: Theme,
): Component | undefined {
  if (typeof content !== "string") return undefined;
  const bar = theme.fg("customMessageLabel", "┃");
  const { command = "wait", results = [], workflows, letters = [] } = details ?? {};
  // Some toolsets' notices carry the reports. A letter has no place but the text.
  const result = { content: [], details: { command, results, workflows } };
  const hasReports = (results.length > 0 || workflows !== undefined) && letters.length === 0;
  const text = content.replace(/ Use [^.]* to read the reports\./, "");
  return fitted((width) => {
    const lines = hasReports
      ? renderResult(result, { expanded, isPartial: false }, theme).render(Math.max(width - 4, 1))
      : wrap(text, width - 4).map((line) => theme.fg("customMessageText", line));
    return lines.map((line) => ` ${bar} ${line}`);
  });
}

/** A card stays in the conversation, so it says nothing that will soon be untrue. */
function look(child: ChildReport, command: Command) {
  const isStarted = command === "spawn" && !child.state.outcome;
  return isStarted ? ({ mark: "→", color: "accent", word: "in the background" } as const) : lookOf(stateOf(child));
}

function verdict(child: ChildReport, command: Command, theme: Theme): string {
  const { mark, color, word } = look(child, command);
  const facts = joined([...figures(child), tokens(child.usage.totalTokens)]);
  return theme.fg(color, `${mark} ${child.handle} ${word}`) + theme.fg("muted", facts && ` · ${facts}`);
}

function titled(
  child: ChildReport,
  title: (room: number) => string,
  command: Command,
  width: number,
  theme: Theme,
): string {
  const { mark, color, word } = look(child, command);
  const isObvious = mark === "✓" || mark === "→";
  const facts = theme.fg("muted", joined([!isObvious && word, ...figures(child)]));
  const lead = `${theme.fg(color, `${mark} ${child.handle}`)}  `;
  return spread(lead + title(width - visibleWidth(lead + facts) - 1), facts, width);
}

function preview(child: ChildReport, command: Command, isAlone: boolean, width: number, theme: Theme): string[] {
  const steer = command === "steer" && child.steering.at(-1);
  if (steer) return [theme.fg("toolOutput", `steering ${steer.status}`)];
  const lines = troubles(child, theme).map((line) => cut(line, width));
  const report = command === "status" ? "" : reportOf(child);
  if (!report || (!isAlone && lines.length > 0)) return lines;
  // One line of a report should not be its heading.
  const start = report.slice(0, PREVIEW_CHARACTERS);
  const gist = isAlone ? start : start.replace(HEADINGS, "") || start;
  const all = markdown(gist, width, theme).filter((line) => plain(line).trim());
  const shown = all.slice(0, isAlone ? PREVIEW_LINES : 1);
  const hasMore = isAlone && (all.length > shown.length || report.length > PREVIEW_CHARACTERS);
  const hint = theme.fg("dim", `… ${keyText("app.tools.expand")} for the whole report`);
  return [...lines, ...shown, ...(hasMore ? [hint] : [])];
}

function whole(child: ChildReport, width: number, theme: Theme): string[] {
  const painted = (color: "dim" | "error", text: string | undefined) =>
    text ? wrap(text, width).map((line) => theme.fg(color, line)) : [];
  const report = reportOf(child).slice(0, MAX_EXPANDED_CHARACTERS);
  const rest = child.outputTruncation.truncated && (child.reportFile ? `all of it: ${child.reportFile}` : "shortened");
  return [
    ...painted("dim", joined([child.model, child.thinking, counted(child.usage.turns, "turn")])),
    ...painted("error", child.errorMessage),
    ...troubles({ ...child, errorMessage: undefined }, theme),
    ...painted("dim", child.check?.output),
    ...painted("dim", child.notes?.join("\n")),
    ...(report ? ["", ...markdown(report, width, theme)] : []),
    ...painted("dim", rest ? `… ${rest}` : undefined),
  ];
}

function troubles(child: ChildReport, theme: Theme): string[] {
  const color = child.state.outcome === "cancelled" ? "muted" : "error";
  const { handle, workspace, check } = child;
  const look = workLook(stateOf(child));
  const next = hasKeptWork(child) && `/subagents ${workspace?.status === "conflict" ? "resolve" : "diff"} ${handle}`;
  const why = check?.status === "failed" ? `${check.name}: ${check.output}` : workspace?.reason;
  return [
    ...(child.errorMessage ? [theme.fg(color, reason(child.errorMessage))] : []),
    ...(look ? [theme.fg(look.color, joined([next, oneLine(why ?? "")]))] : []),
  ];
}

function diffText(text: string, isExpanded: boolean, width: number, theme: Theme): string[] {
  const lines = plain(text).split("\n");
  const shown = isExpanded ? lines : lines.slice(0, DIFF_PREVIEW_LINES);
  const hint = theme.fg("dim", `… ${keyText("app.tools.expand")} for the whole diff`);
  return [
    ...renderDiff(shown.join("\n"))
      .split("\n")
      .map((line) => cut(line, width)),
    ...(shown.length < lines.length ? [hint] : []),
  ];
}

function reportOf({ output, result }: ChildReport): string {
  const value = result === undefined ? "" : `\`\`\`json\n${JSON.stringify(result, null, 2)}\n\`\`\``;
  return [output.trim(), value].filter(Boolean).join("\n\n");
}

function markdown(text: string, width: number, theme: Theme): readonly string[] {
  const style = { color: (part: string) => theme.fg("toolOutput", part) };
  try {
    return new Markdown(plain(text), 0, 0, getMarkdownTheme(), style).render(width);
  } catch {
    // Quotes nested thousands deep overflow the parser's stack.
    return wrap(text, width).map(style.color);
  }
}
