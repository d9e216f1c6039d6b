// The Details and Journal tabs.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { ChildReport, JournalLine, Tone } from "../../wire.ts";
import { counted, dollars, duration, hasKeptWork, lookOf, stateOf } from "../rows.ts";
import { fit, joined, wrap } from "../text.ts";

const LABEL_WIDTH = 10;
const TONES: Record<Tone, ThemeColor> = {
  plain: "muted",
  strong: "accent",
  faint: "dim",
  talk: "mdLink",
  good: "success",
  warning: "warning",
  bad: "error",
};

type Fact = [label: string, value: string | false | undefined, color?: ThemeColor];

export function drawDetails(child: ChildReport, width: number, theme: Theme): string[] {
  const { state, usage, cleanup, deadline, workspace, check } = child;
  const { word, color } = lookOf(stateOf(child));
  const amount = (count: number, what: string) => count > 0 && `${count.toLocaleString("en")} ${what}`;
  const groups: Fact[][] = [
    [["Task", child.prompt ?? "Too long to repeat here: see the Thread tab."]],
    [
      ["State", joined([word, child.unread && "unread", child.detached && "detached"]), color],
      ["Reason", child.errorMessage, color],
      ["Started", state.status !== "queued" && new Date(child.startedAt).toLocaleString()],
      ["Took", state.finishedAt !== undefined && duration(state.finishedAt - child.startedAt)],
      ["Deadline", !state.outcome && deadline && `${clock(deadline.expiresAt)} for ${deadline.phase}`],
      ["Cleanup", cleanup && joined([cleanup.status, cleanup.leftovers && `ended ${cleanup.leftovers.join(", ")}`])],
    ],
    [
      ["Role", child.agent],
      ["Under", child.parent],
      ["Continues", child.resumedFrom],
      ["Model", joined([child.model, child.thinking && `effort ${child.thinking}`])],
      ["Tools", child.tools && (child.tools.join(", ") || "none")],
      [
        "Usage",
        usage.turns > 0 &&
          joined([
            counted(usage.turns, "turn"),
            amount(usage.input, "in"),
            amount(usage.output, "out"),
            amount(usage.cacheRead, "cached"),
            dollars(usage.cost.total),
          ]),
      ],
    ],
    [
      ["Worktree", workspace && joined([workspace.status, workspace.reason]), hasKeptWork(child) ? "warning" : "text"],
      [
        "Changed",
        workspace &&
          workspace.fileCount > 0 &&
          `${counted(workspace.fileCount, "file")}: ${workspace.files.join(", ")}`,
      ],
      [
        "Check",
        check && `${check.name}: ${check.status.replace("_", " ")}${check.output ? `\n${check.output}` : ""}`,
        check?.status === "failed" ? "error" : "text",
      ],
      ["Steering", child.steering.map(({ number, status, message }) => `#${number} ${status}: ${message}`).join("\n")],
      ["Notes", child.notes?.join("\n"), "warning"],
      ["Result", child.result !== undefined && JSON.stringify(child.result, null, 2)],
      ["Report", state.outcome && child.output],
      ["Stderr", child.stderr.trim(), "muted"],
    ],
    [
      ["Directory", child.cwd, "muted"],
      ["Kept in", workspace?.path, "muted"],
      ["Patch", workspace?.patch, "muted"],
      ["Session", child.sessionFile ?? "not saved", "muted"],
      ["Full text", child.reportFile, "muted"],
      ["Id", child.id, "muted"],
    ],
  ];
  const draw = ([label, value, color = "text"]: Fact) =>
    (value ? wrap(value, width - LABEL_WIDTH - 3) : []).map(
      (line, at) => ` ${theme.fg("dim", fit(at === 0 ? label : "", LABEL_WIDTH))} ${theme.fg(color, line)}`,
    );
  return groups.map((facts) => facts.flatMap(draw)).flatMap((lines) => (lines.length > 0 ? ["", ...lines] : []));
}

export function drawJournalLine({ seq, at, kind, text, tone }: JournalLine, width: number, theme: Theme): string[] {
  const isWide = width >= 70;
  const when = isWide ? ` ${String(seq).padStart(5)}  ${clock(at)}  ` : ` ${clock(at)}  `;
  const what = isWide ? `${fit(kind, 20)} ` : "";
  const indent = when.length + what.length;
  return wrap(text, width - indent - 1).map((line, at) => {
    const lead = at > 0 ? " ".repeat(indent) : theme.fg("dim", when) + theme.fg(TONES[tone], what);
    return lead + theme.fg(tone === "plain" || tone === "strong" ? "text" : TONES[tone], line);
  });
}

function clock(at: number): string {
  return new Date(at).toTimeString().slice(0, 8);
}
