// A role's values, each with where it came from.

import { homedir } from "node:os";
import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { fit, oneLine, spread, wrap } from "../text.ts";
import type { ListedRole, RoleValue } from "./listing.ts";

export const EFFORTS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const LABEL_WIDTH = 14;
const USUALLY_ON = ["advertise", "extensions", "inheritProjectContext", "inheritGlobalContext"];

export interface Catalog {
  cwd: string;
  models: { id: string; name: string; efforts: string[] }[];
  parent: { model: string | undefined; effort: string };
}

const LABELS: Record<string, string> = {
  tools: "Tools",
  disallowedTools: "Never",
  commands: "Commands",
  workspaceOnly: "Own folder",
  readonly: "Read-only",
  extensions: "Extensions",
  isolation: "Isolation",
  fallbackModels: "Fallbacks",
  prewalk: "Prewalk",
  requests: "Requests",
  toolCalls: "Tool calls",
  costUsd: "Cost, USD",
  timeoutMs: "Timeout, ms",
  skills: "Skills",
  spawn: "May spawn",
  messaging: "Messaging",
  gated: "Gated",
  systemPromptMode: "Pi's prompt",
  inheritProjectContext: "AGENTS.md",
  inheritGlobalContext: "Global rules",
  defaultContext: "Context",
  defaultReads: "Reads first",
  output: "Output",
  memory: "Memory",
  advertise: "Advertised",
  description: "Description",
  instructions: "Instructions",
};

export function written(role: ListedRole, key: "model" | "thinking"): string | undefined {
  const value = role.values[key]?.value;
  return typeof value === "string" ? value : undefined;
}

/** What a launch would use now. For display: the daemon decides again when it launches. */
export function effective(role: ListedRole, { models, parent }: Catalog) {
  const model = models.find(({ id }) => id === (role.runsOn ?? (role.unusable ? undefined : parent.model)));
  const name = written(role, "model") ?? "";
  const suffix = model?.id.endsWith(name) ? undefined : EFFORTS.find((it) => name.split(/[:#]/).slice(1).at(-1) === it);
  const asked = written(role, "thinking") ?? suffix ?? (model?.id === parent.model ? parent.effort : undefined);
  const at = EFFORTS.indexOf(asked ?? "");
  const nearest = [...EFFORTS.slice(at), ...EFFORTS.slice(0, at).reverse()].find((it) => model?.efforts.includes(it));
  return { model, asked, effort: at < 0 ? asked : (nearest ?? asked) };
}

export function sourceOf(value: RoleValue | undefined, cwd: string): string {
  if (!value?.source) return "built in";
  const { file, line } = value.source;
  const within = (dir: string, as: string) =>
    dir.length > 1 && file.startsWith(`${dir}/`) && as + file.slice(dir.length + 1);
  const path = oneLine(within(cwd, "") || within(homedir(), "~/") || file) + (line === null ? "" : `:${line}`);
  return path.length > 34 ? `…${path.slice(-33).toWellFormed()}` : path;
}

/** The source stands at the right of the first line where that leaves room, and else under the value. */
export function drawValue(label: string, text: string, source: string, width: number, theme: Theme): string[] {
  const room = width - LABEL_WIDTH;
  const isBeside = room - source.length >= Math.min(24, visibleWidth(text) + 2);
  const lines = wrap(text, isBeside ? room - source.length - 2 : room).map((line) => theme.fg("text", line));
  if (isBeside) lines[0] = spread(lines[0] ?? "", theme.fg("dim", source), room);
  else lines.push(theme.fg("dim", source));
  return lines.map((line, at) => theme.fg("muted", fit(at === 0 ? label : "", LABEL_WIDTH)) + line);
}

/** Leaves out what is at its usual value and that no file mentions. */
export function drawValues(role: ListedRole, cwd: string, width: number, theme: Theme): string[] {
  return Object.entries(LABELS).flatMap(([key, label]) => {
    const shown = role.values[key];
    const usual = [null, "", "inherit", "append", "fresh", USUALLY_ON.includes(key)];
    const value = Array.isArray(shown?.value) ? shown.value.join(", ") : shown?.value;
    if (!shown || (!shown.source && key !== "tools" && usual.some((it) => it === value))) return [];
    const text =
      typeof value === "boolean"
        ? value
          ? "yes"
          : "no"
        : String(value ?? "")
            .trim()
            .slice(0, 20_000) || "none";
    const isProse = key === "description" || key === "instructions";
    return [...(isProse ? [""] : []), ...drawValue(label, text, sourceOf(shown, cwd), width, theme)];
  });
}
