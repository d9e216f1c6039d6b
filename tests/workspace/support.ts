// Shorthands for tests of fake children in worktrees.

import type { ChildReport, Disposal } from "../../extension/wire.ts";
import type { Step } from "../../tools/rig/fake/script.ts";
import type { Repository } from "../../tools/rig/repository.ts";
import { until } from "../../tools/rig/wait.ts";
import type { Bench } from "../support/bench.ts";

export const ISOLATED = { isolation: "worktree" };
export const DONE = { say: "done" };
export const shell = (command: string): Step => ({ shell: `${command}; echo` });

export async function dispose(bench: Bench, { handle }: ChildReport, how: Disposal): Promise<string> {
  const reply = await bench.client.send({ type: "dispose", name: handle, how, env: bench.box.env });
  return reply.type === "text" ? reply.text : reply.type === "refused" ? `refused: ${reply.message}` : reply.type;
}

export const removed = (repository: Repository) => until("the worktrees to go", () => repository.traces().length === 0);
