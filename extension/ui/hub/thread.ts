// One message of a child's conversation, drawn by Pi's own components or, for the Tools tab, in full.

import {
  AssistantMessageComponent,
  createBashToolDefinition,
  createEditToolDefinition,
  createFindToolDefinition,
  createGrepToolDefinition,
  createLsToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  type Theme,
  ToolExecutionComponent,
  type ToolRenderers,
  UserMessageComponent,
} from "@earendil-works/pi-coding-agent";
import { type Component, visibleWidth } from "@earendil-works/pi-tui";
import type { Item } from "../../wire.ts";
import { renderCall, renderResult } from "../card.ts";
import type { Stage } from "../overlay.ts";
import { cut, oneLine, plain, wrap } from "../text.ts";

type Tool = Extract<Item, { type: "tool" }>;
type AssistantMessage = NonNullable<ConstructorParameters<typeof AssistantMessageComponent>[0]>;

/** Pi marks its prompts for the terminal's scrollback, where a child's do not belong. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const PROMPT_MARKS = /\x1b\]133;.\x07/g;

const RENDERERS = new Map<string, (cwd: string) => unknown>([
  ["bash", createBashToolDefinition],
  ["edit", createEditToolDefinition],
  ["find", createFindToolDefinition],
  ["grep", createGrepToolDefinition],
  ["ls", createLsToolDefinition],
  ["read", createReadToolDefinition],
  ["write", createWriteToolDefinition],
  ["subagent", () => ({ renderCall, renderResult })],
]);

export interface Manner {
  cwd: string;
  isExpanded: boolean;
}

export function drawMessage(item: Item, width: number, stage: Stage, manner: Manner): string[] {
  const muted = (text: string) => ["", ...wrap(text, width - 2).map((line) => ` ${stage.theme.fg("dim", line)}`)];
  if (item.type === "note") return muted(item.text);
  try {
    const lines = componentOf(item, stage, manner).render(width);
    return [...(item.type === "user" ? [""] : []), ...lines.map((line) => line.replace(PROMPT_MARKS, ""))];
  } catch {
    // Quotes nested thousands deep overflow the Markdown parser's stack.
    return muted(item.type === "tool" ? item.output : item.text);
  }
}

function componentOf(item: Exclude<Item, { type: "note" }>, { tui }: Stage, { cwd, isExpanded }: Manner): Component {
  if (item.type === "user") return new UserMessageComponent(plain(item.text));
  if (item.type === "assistant") {
    const content: AssistantMessage["content"] = [
      { type: "thinking", thinking: plain(item.thinking) },
      { type: "text", text: plain(item.text) },
    ];
    const ending =
      item.error === null ? { stopReason: "stop" } : { stopReason: "error", errorMessage: plain(item.error) };
    // It reads nothing else of a message.
    return new AssistantMessageComponent({ role: "assistant", content, ...ending } as AssistantMessage);
  }
  const renderers = (RENDERERS.get(item.name)?.(plain(cwd)) ?? {}) as ToolRenderers;
  // Never marked as started or complete: Pi would then run a timer for it, and read our files for an edit's preview.
  const options = { showImages: false };
  const tool = new ToolExecutionComponent(
    oneLine(item.name),
    "",
    clean(item.args),
    options,
    renderers,
    tui,
    plain(cwd),
  );
  tool.setExpanded(isExpanded);
  if (item.state === "running" && !item.output) return tool;
  const details = item.diff === null ? undefined : { diff: plain(item.diff) };
  const result = { content: [{ type: "text", text: plain(item.output) }], details, isError: item.state === "failed" };
  tool.updateResult(result, item.state === "running");
  return tool;
}

function clean(value: unknown): unknown {
  if (typeof value === "string") return plain(value);
  if (Array.isArray(value)) return value.map(clean);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [plain(key), clean(inner)]));
}

/** Such as `edits.0.oldText`, so that nested text is read as text and not as escaped JSON. */
function leaves(value: unknown, path: string): [string, string][] {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (entries.length > 0) return entries.flatMap(([key, inner]) => leaves(inner, path ? `${path}.${key}` : key));
  return path ? [[path, typeof value === "string" ? value : JSON.stringify(value)]] : [];
}

const TOOL_LOOKS = { running: ["●", "accent"], done: ["✓", "success"], failed: ["✗", "error"] } as const;

export function drawCall({ name, args, output, state }: Tool, width: number, theme: Theme): string[] {
  const [mark, color] = TOOL_LOOKS[state];
  const fields = leaves(args, "").flatMap(([key, value]) => {
    const label = cut(oneLine(key), Math.floor(width / 3));
    const labelWidth = visibleWidth(label);
    const lines = wrap(value, width - labelWidth - 5);
    return lines.map((line, at) => `   ${theme.fg("dim", at === 0 ? label : " ".repeat(labelWidth))} ${line}`);
  });
  const result = output.trim() ? wrap(output.trimEnd(), width - 6) : [];
  return [
    "",
    ` ${theme.fg(color, mark)} ${theme.bold(theme.fg("toolTitle", oneLine(name)))}`,
    ...fields,
    ...result.map((line) => `   ${theme.fg("borderMuted", "│")} ${theme.fg("toolOutput", line)}`),
  ];
}
