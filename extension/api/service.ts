// What both sets of channels do for another extension. It has the authority of the model, and no more.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { callWithoutModel, type Result } from "../session/by-user.ts";
import { collectedBy } from "../session/ledger.ts";
import type { ParentSession } from "../session/session.ts";
import { subscribe } from "../ui/subscription.ts";
import type { Reply, TaskState } from "../wire.ts";
import { Lifecycle } from "./lifecycle.ts";
import type { V1ErrorCode } from "./types.ts";

export class ApiError extends Error {
  readonly code: V1ErrorCode;

  constructor(code: V1ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function textIn(fields: Fields, name: string): string {
  const value = fields[name];
  if (typeof value !== "string" || !value.trim()) throw new ApiError("invalid_params", `${name} must be a text`);
  return value;
}

export class Service {
  readonly pi: ExtensionAPI;
  readonly #session: ParentSession;
  readonly #started: () => ExtensionContext | undefined;
  readonly #closing: AbortSignal;
  readonly #lifecycle: Lifecycle;
  #isFollowing = false;

  constructor(
    pi: ExtensionAPI,
    session: ParentSession,
    started: () => ExtensionContext | undefined,
    closing: AbortSignal,
  ) {
    this.pi = pi;
    this.#session = session;
    this.#started = started;
    this.#closing = closing;
    this.#lifecycle = new Lifecycle(
      pi,
      session.since,
      () => this.ctx,
      (id) => this.ask({ command: "status", id }),
    );
  }

  get ctx(): ExtensionContext {
    const ctx = this.#started();
    if (!ctx) throw new ApiError("execution_failed", "No active session");
    return ctx;
  }

  /** Emits the lifecycle events until the session closes, or its daemon cannot be had. */
  follow(): void {
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    subscribe(this.#session, { type: "tasks" }, this.#closing, (update) => {
      if (update.type === "tasks") this.#lifecycle.take(update.tasks);
    })
      // The session warns its user of a daemon that fails, and the next connection starts this again.
      .catch(() => {})
      .finally(() => {
        this.#isFollowing = false;
      });
  }

  /** Starts a subagent or a workflow. `args` are those of the tool. */
  async launch(args: Fields): Promise<Result & { id: string; handle: string }> {
    const result = orThrow(await callWithoutModel(this.pi, this.#session, this.#asModel(), args));
    const [started] = [...result.details.results, ...(result.details.workflows ?? [])];
    if (!started) throw new ApiError("execution_failed", result.text);
    return { ...result, id: started.id, handle: started.handle };
  }

  async stop(id: string): Promise<Result> {
    this.#asModel();
    const { details } = await this.ask({ command: "status", id });
    const [target] = [...details.results, ...(details.workflows ?? [])];
    if (target?.state.status === "terminal") throw new ApiError("execution_failed", "Agent is not running");
    return this.ask({ command: "stop", id });
  }

  async steer(id: string, message: string, mode: "steer" | "followUp"): Promise<Result> {
    this.#asModel();
    return this.ask({ command: "steer", id, message, mode });
  }

  /** Marks the report as read, in the session file as a tool result would. */
  async consume(id: string): Promise<void> {
    const known = this.#session.unread.find((notice) => [notice.id, notice.handle].includes(id));
    const ids = known
      ? [known.id]
      : collectedBy({ ...(await this.ask({ command: "status", id })).details, command: "wait" });
    if (ids.length === 0) throw new ApiError("execution_failed", "Agent not found or still running");
    this.#session.markRead(ids);
  }

  async tasks(): Promise<TaskState[]> {
    if (!this.#session.hasJournal) return [];
    const reply = await this.#session.request({ type: "query", query: { of: "tasks" } });
    if (reply.type !== "text") throw failure(reply);
    return JSON.parse(reply.text);
  }

  /** Makes a call that launches nothing. */
  async ask(args: Fields): Promise<Result> {
    if (this.#session.hasJournal) return orThrow(await this.#session.request({ type: "call", args, host: null }));
    if (args.id !== undefined) throw new ApiError("not_found", "Agent not found");
    return { type: "result", text: "No subagents.", details: { command: "status", results: [] }, isError: false };
  }

  /** A user who has taken the tool from the model has not given it to other extensions. */
  #asModel(): ExtensionContext {
    const [{ ctx }, active] = [this, this.pi.getActiveTools()];
    if (this.#session.toolset.tools.some((name) => active.includes(name))) return ctx;
    throw new ApiError("execution_failed", "the subagent tool is switched off in this session");
  }
}

function orThrow(reply: Reply): Result {
  if (reply.type !== "result") throw failure(reply);
  return reply;
}

function failure(reply: Reply): ApiError {
  if (reply.type !== "refused")
    return new ApiError("execution_failed", `the subagent daemon answered with ${reply.type}`);
  const code =
    reply.code === "invalid" ? "invalid_params" : reply.code === "not_found" ? reply.code : "execution_failed";
  return new ApiError(code, reply.message);
}
