// The request channel of `pi-subagents`.

import { messageOf } from "../ui/text.ts";
import { agentOf, tokensOf } from "./lifecycle.ts";
import { ApiError, type Fields, isFields, type Service, textIn } from "./service.ts";
import type { V1Reply, V1Request, V1Status } from "./types.ts";

const SNAPSHOT_KIND = "pi-subagents.async-status-snapshot";

const METHODS: Record<V1Request["method"], (service: Service, params: Fields) => Promise<object>> = {
  ping,
  status,
  spawn,
  async steer(service, params) {
    const mode = params.mode === "follow_up" ? "followUp" : "steer";
    const { text, details, isError } = await service.steer(idIn(params), textIn(params, "message"), mode);
    if (isError) throw new ApiError("execution_failed", text);
    return { text, details };
  },
  async stop(service, params) {
    const { text } = await service.stop(idIn(params));
    return { runId: idIn(params), state: "stopping", message: text };
  },
};

export async function answer(service: Service, payload: unknown): Promise<void> {
  const { version, requestId: id, method: name, params = {} } = isFields(payload) ? payload : ({} as Fields);
  const isAddressed = typeof id === "string" && /^[^\r\n]+$/.test(id);
  const [method, run] = Object.entries(METHODS).find(([known]) => known === name) ?? [];
  const envelope = { version: 1, requestId: isAddressed ? id : "unknown", method } as const;
  let reply: V1Reply;
  try {
    if (!isAddressed) throw new ApiError("invalid_request", "requestId must be one line of text");
    if (version !== 1) throw new ApiError("unsupported_version", "version must be 1");
    if (!run) throw new ApiError("unsupported_method", `method must be one of ${Object.keys(METHODS).join(", ")}`);
    if (!isFields(params)) throw new ApiError("invalid_params", "params must be an object");
    reply = { ...envelope, success: true, data: await run(service, params) };
  } catch (error) {
    const code = error instanceof ApiError ? error.code : "execution_failed";
    reply = { ...envelope, success: false, error: { code, message: messageOf(error) } };
  }
  service.pi.events.emit(`subagents:rpc:v1:reply:${envelope.requestId}`, reply);
}

function idIn(params: Fields): string {
  return textIn(params, params.id === undefined && params.runId !== undefined ? "runId" : "id");
}

async function ping({ ctx }: Service) {
  const { cwd, sessionManager } = ctx;
  return {
    version: 1,
    methods: Object.keys(METHODS),
    capabilities: {
      status: true,
      asyncSpawn: true,
      steer: true,
      nonRecoveringSteer: true,
      stop: true,
      fleetStatus: { version: 1 },
      asyncStatusSnapshot: { kind: SNAPSHOT_KIND, version: 1 },
    },
    events: {
      ready: "subagents:rpc:v1:ready",
      request: "subagents:rpc:v1:request",
      replyPrefix: "subagents:rpc:v1:reply:",
      asyncStarted: "subagent:async-started",
      asyncComplete: "subagent:async-complete",
      jobsChanged: "subagent:jobs-changed",
    },
    session: { cwd, sessionId: sessionManager.getSessionId(), sessionFile: sessionManager.getSessionFile() ?? null },
  };
}

async function status(service: Service, params: Fields): Promise<V1Status> {
  const id = (params.id ?? params.runId) === undefined ? undefined : idIn(params);
  const [{ text, details }, tasks] = await Promise.all([service.ask({ command: "status", id }), service.tasks()]);
  const entries = tasks
    .filter((task) => task.status !== "paused")
    .map((task) => {
      const { id: key, model, title: goal, startedAt, usage } = task;
      return { key, agent: agentOf(task), model, goal, startedAt, tokens: tokensOf(usage) };
    });
  return {
    text,
    details,
    fleet: { version: 1, entries, totalActive: entries.length, omitted: 0 },
    asyncSnapshot: {
      kind: SNAPSHOT_KIND,
      version: 1,
      generatedAt: Date.now(),
      omitted: { runs: 0, children: 0, byteLimitExceeded: false },
      runs: tasks.map(({ id, isWorkflow, title: label, status: state, startedAt }) => {
        return { id, kind: isWorkflow ? "workflow" : "subagent", label, state, startedAt };
      }),
    },
  };
}

/** The other fields go to the daemon, which refuses an unknown one if it may have been meant as a limit. */
async function spawn(service: Service, { async: _async, clarify: _clarify, timeoutMs, worktree, ...params }: Fields) {
  if (params.script !== undefined || params.workflow !== undefined || params.action !== undefined) {
    throw new ApiError(
      "invalid_params",
      "spawn takes agent and task; scripts and actions of pi-subagents do not run here",
    );
  }
  const isolation = worktree ? "worktree" : params.isolation;
  const executionTimeoutMs = timeoutMs ?? params.executionTimeoutMs;
  const { id, text, details } = await service.launch({ ...params, command: "spawn", isolation, executionTimeoutMs });
  return { text, details: { ...details, mode: "single", runId: id, asyncId: id } };
}
