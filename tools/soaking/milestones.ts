// Work that a soak must have met. On a slow machine, kills at a fixed pace would cut all of it short.

import type { ChildReport } from "../../extension/wire.ts";
import { notesToSession, replies } from "./evidence.ts";

const someChild = (test: (child: ChildReport) => boolean) => (root: string) => replies(root).flat().some(test);

export const MILESTONES = {
  "a completed child": someChild(({ state }) => state.outcome === "completed"),
  "a nested child": someChild(({ parent }) => Boolean(parent)),
  "a message to a child": someChild(({ steering }) => steering.some(({ status }) => status === "delivered")),
  "a message to the session": (root: string) => notesToSession(root).length > 0,
};

export type Milestone = keyof typeof MILESTONES;
