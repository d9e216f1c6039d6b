// Turns changes of the session's tasks into events, each once and in order.

import { readFile } from "node:fs/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Result } from "../session/by-user.ts";
import type { ChildReport, TaskState, Usage, WorkflowReport } from "../wire.ts";
import type { AsyncStarted, Ended, Started, SubagentEvents, Tokens } from "./types.ts";

export const agentOf = ({ agent, isWorkflow }: TaskState) => agent ?? (isWorkflow ? "workflow" : "subagent");

export function tokensOf(usage: Usage | undefined): Tokens {
  return { input: usage?.input ?? 0, output: usage?.output ?? 0, total: usage?.totalTokens ?? 0 };
}

export function sessionIdOf({ sessionManager }: ExtensionContext): string {
  return sessionManager.getSessionFile() ?? sessionManager.getSessionId();
}

export class Lifecycle {
  readonly #pi: ExtensionAPI;
  readonly #since: number;
  readonly #ctx: () => ExtensionContext;
  readonly #status: (id: string) => Promise<Result>;
  /** How far each task has been announced. A new daemon sends them all again. */
  readonly #announced = new Map<string, "created" | "started" | "ended">();
  #emitting = Promise.resolve();

  /** What ended before `since` is history, and gets no event. */
  constructor(pi: ExtensionAPI, since: number, ctx: () => ExtensionContext, status: (id: string) => Promise<Result>) {
    this.#pi = pi;
    this.#since = since;
    this.#ctx = ctx;
    this.#status = status;
  }

  take(tasks: TaskState[]): void {
    const current = tasks.filter(
      ({ id, finishedAt = this.#since }) => this.#announced.has(id) || finishedAt >= this.#since,
    );
    // An event is lost only if the session closes or its daemon fails, and the snapshot then tells the truth.
    for (const task of current) this.#emitting = this.#emitting.then(() => this.#announce(task)).catch(() => {});
  }

  async #announce(task: TaskState): Promise<void> {
    const { id, handle, status, isWorkflow } = task;
    const [ctx, before] = [this.#ctx(), this.#announced.get(id)];
    if (before === "ended") return;
    const started: Started = { id, handle, type: agentOf(task), description: task.title };
    const mode = isWorkflow ? "workflow" : "single";
    const job: AsyncStarted = { id, handle, sessionId: sessionIdOf(ctx), mode, agent: started.type, cwd: ctx.cwd };
    if (!before) {
      this.#announced.set(id, "created");
      if (!isWorkflow) this.#emit("subagents:created", { ...started, isBackground: true });
      this.#emit("subagent:async-started", job);
    }
    if (before !== "started" && status !== "queued") {
      this.#announced.set(id, "started");
      if (!isWorkflow) this.#emit("subagents:started", started);
    }
    if (status === "terminal") await this.#announceEnd(task, started, job);
    this.#emit("subagent:jobs-changed", { version: 1 });
  }

  async #announceEnd({ id, startedAt, finishedAt = startedAt }: TaskState, started: Started, job: AsyncStarted) {
    const { details, text } = await this.#status(id);
    const [[child], [workflow]] = [details.results, details.workflows ?? []];
    const ending = child ? await endOfChild(child) : workflow && endOfWorkflow(workflow, text);
    if (!ending) return;
    this.#announced.set(id, "ended");
    const { status, result, error } = ending;
    const [success, durationMs] = [status === "completed", finishedAt - startedAt];
    if (child) {
      const ended = {
        ...started,
        ...ending,
        durationMs,
        tokens: tokensOf(child.usage),
        usage: child.usage,
        report: child,
      };
      this.#emit(success ? "subagents:completed" : "subagents:failed", ended);
    }
    this.#emit("subagent:async-complete", {
      ...job,
      runId: id,
      success,
      state: success ? "complete" : status === "stopped" ? "stopped" : "failed",
      summary: error ?? result,
      exitCode: success ? 0 : 1,
      timestamp: finishedAt,
      durationMs,
      results: [{ agent: job.agent, output: result, success, error }],
    });
  }

  #emit<Name extends keyof SubagentEvents>(name: Name, payload: SubagentEvents[Name]): void {
    this.#pi.events.emit(name, payload);
  }
}

type Ending = Pick<Ended, "status" | "result" | "error">;

async function endOfChild({ state, output, reportFile, errorMessage, workspace }: ChildReport): Promise<Ending> {
  const result = reportFile ? await readFile(reportFile, "utf8").catch(() => output) : output;
  if (state.outcome === "completed") {
    const isStuck = workspace && ["conflict", "retained", "lost"].includes(workspace.status);
    return isStuck
      ? { status: "error", result, error: `its changes were not applied: ${workspace.reason}` }
      : { status: "completed", result };
  }
  const isOverLimit = state.cause === "limit" || state.cause === "budget";
  const status = isOverLimit ? "aborted" : state.outcome === "cancelled" ? "stopped" : "error";
  return { status, result, error: errorMessage ?? state.outcome };
}

function endOfWorkflow({ state, steps }: WorkflowReport, result: string): Ending {
  if (state.outcome === "completed" && steps.failed === 0) return { status: "completed", result };
  const error = state.reason ?? `${steps.failed} of ${steps.total} steps failed`;
  return { status: state.outcome === "cancelled" ? "stopped" : "error", result, error };
}
