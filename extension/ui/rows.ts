// A child in one line.

import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import type { ChildReport, Outcome, Status } from "../wire.ts";
import { oneLine } from "./text.ts";

const LOOKS: Record<Outcome | Status, [mark: string, color: ThemeColor]> = {
  queued: ["○", "muted"],
  running: ["●", "accent"],
  terminal: ["■", "muted"],
  completed: ["✓", "success"],
  incomplete: ["!", "warning"],
  cancelled: ["■", "warning"],
  failed: ["✗", "error"],
  timed_out: ["✗", "error"],
};

type Paint = (color: ThemeColor, text: string) => string;

export function describeChild(child: ChildReport, paint: Paint = (_color, text) => text, withTask = true): string {
  const { status, outcome, finishedAt } = child.state;
  const [mark, color] = LOOKS[outcome ?? status];
  const cost = child.usage.cost.total;
  const facts = [
    finishedAt !== undefined && seconds(finishedAt - child.startedAt),
    cost > 0 && `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`,
    child.currentTool && oneLine(child.currentTool, 40),
    child.detached && "detached",
    child.unread && "unread",
    (child.workspace?.status === "conflict" || child.workspace?.status === "retained") && "changes not applied",
    child.cleanup?.status === "unconfirmed" && "cleanup unconfirmed",
    withTask && child.prompt && oneLine(child.prompt, 60),
  ];
  const verdict = paint(color, `${mark} ${child.handle} ${(outcome ?? status).replace("_", " ")}`);
  return verdict + paint("muted", facts.map((fact) => (fact ? ` · ${fact}` : "")).join(""));
}

function seconds(ms: number): string {
  const whole = Math.floor(ms / 1000);
  return ms < 60_000 ? `${(Math.max(ms, 0) / 1000).toFixed(1)} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}
