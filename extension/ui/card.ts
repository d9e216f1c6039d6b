// The tool's card: the call in one line, then each child's verdict and the start of its report.

import type { AgentToolResult, Theme, ToolRenderResultOptions } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Arguments } from "../schema.ts";
import type { ChildReport, Details } from "../wire.ts";
import { describeChild } from "./rows.ts";
import { oneLine, plain } from "./text.ts";

const PREVIEW_LINES = 4;

/** Arguments may be half streamed, or of any type. */
export function renderCall(args: Arguments, theme: Theme): Component {
  const words = (...values: unknown[]) =>
    oneLine(
      values
        .flat()
        .filter((value) => typeof value === "string")
        .join(" "),
    );
  const title = theme.fg("toolTitle", theme.bold("subagent"));
  const target = theme.fg("accent", words(args?.command, args?.id, args?.ids, args?.resume));
  return fitted(() => [`${title} ${target} ${theme.fg("muted", words(args?.prompt, args?.message))}`]);
}

export function renderResult(
  result: AgentToolResult<Details | undefined>,
  { expanded }: ToolRenderResultOptions,
  theme: Theme,
): Component {
  const children = result.details?.results;
  if (expanded || !Array.isArray(children) || !children[0]?.state) {
    const text = plain(result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n"));
    return fitted((width) => wrapTextWithAnsi(text, width).map((line) => theme.fg("toolOutput", line)));
  }
  const command = result.details?.command;
  return fitted(() => children.flatMap((child) => summarize(child, command, children.length, theme)));
}

function summarize(child: ChildReport, command: Details["command"] | undefined, count: number, theme: Theme): string[] {
  const isOnCallLine = command === "run" || command === "spawn";
  const lines = [describeChild(child, (color, text) => theme.fg(color, text), !isOnCallLine)];
  const steer = command === "steer" && child.steering.at(-1);
  if (steer) return [...lines, theme.fg("toolOutput", `  steering ${steer.status}`)];
  if (child.errorMessage) lines.push(theme.fg("error", `  ${oneLine(child.errorMessage)}`));
  const output = command === "status" ? [] : child.output.split("\n").filter((line) => line.trim());
  const shown = output.slice(0, count === 1 ? PREVIEW_LINES : 1);
  lines.push(...shown.map((line) => theme.fg("toolOutput", `  ${plain(line.slice(0, 1000))}`)));
  if (output.length > shown.length) lines.push(theme.fg("muted", `  … ${output.length - shown.length} more lines`));
  return lines;
}

/** Pi stops at a line that is wider than the terminal, so every line is cut to fit. */
function fitted(lines: (width: number) => string[]): Component {
  let drawn: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (drawn?.width !== width)
        drawn = { width, lines: lines(width).map((line) => truncateToWidth(line, width, "…")) };
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}
