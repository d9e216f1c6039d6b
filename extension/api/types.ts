// What other extensions send and receive on `pi.events`. These shapes are public: fields may be added, never changed.
//
//   import type { SubagentEvents, SubagentRequests } from "pi-subagents-journal";

import type { ChildReport, Details, TaskState, Usage, WorkflowReport } from "../wire.ts";

export type { ChildReport, Details, TaskState, Usage, WorkflowReport };

/** Each is sent with a `requestId`, and answered on `<channel>:reply:<requestId>` with an `RpcReply` of its `data`. */
export interface SubagentRequests {
  "subagents:rpc:ping": { params: object; data: { version: 2 } };
  "subagents:rpc:spawn": {
    params: { type?: string; prompt: string; options?: SpawnOptions };
    data: { id: string; handle: string };
  };
  "subagents:rpc:stop": { params: { agentId: string }; data: undefined };
  /** The caller has shown the model this report, so no notice of it follows. */
  "subagents:rpc:consume": { params: { agentId: string }; data: undefined };
  /** The session's own subagents and workflows that have not ended. */
  "subagents:rpc:snapshot": { params: object; data: { tasks: TaskState[] } };
}

export type RpcReply<Data> = { success: true; data?: Data } | { success: false; error: string };

export interface SpawnOptions {
  description?: string;
  model?: string | { provider: string; id: string } | null;
  thinkingLevel?: string;
  maxTurns?: number;
  tools?: string[];
  inheritContext?: boolean;
  isolation?: "shared" | "worktree" | "auto";
  cwd?: string;
  structuredOutput?: { schema: object };
  /** `false`: its end starts no turn of the model. */
  wake?: boolean;
  /** Aborting it stops the subagent. */
  signal?: AbortSignal;
}

export interface SubagentEvents {
  "subagents:ready": object;
  "subagents:created": Started & { isBackground: true };
  "subagents:started": Started;
  "subagents:completed": Ended;
  "subagents:failed": Ended;
  "subagents:rpc:v1:ready": object;
  "subagent:async-started": AsyncStarted;
  "subagent:async-complete": AsyncComplete;
  "subagent:jobs-changed": { version: 1 };
}

export interface Started {
  id: string;
  handle: string;
  /** Its role. */
  type: string;
  description: string;
}

export interface Ended extends Started {
  /** `error` also stands for a subagent that completed, but whose changes could not be applied. */
  status: "completed" | "stopped" | "aborted" | "error";
  result: string;
  error?: string;
  durationMs: number;
  tokens: Tokens;
  usage: Usage;
  report: ChildReport;
}

export interface Tokens {
  input: number;
  output: number;
  total: number;
}

export interface AsyncStarted {
  id: string;
  handle: string;
  /** The session's file, or its id if it has none. */
  sessionId: string;
  mode: "single" | "workflow";
  agent: string;
  cwd: string;
}

export interface AsyncComplete extends AsyncStarted {
  runId: string;
  success: boolean;
  state: "complete" | "failed" | "stopped";
  summary: string;
  exitCode: 0 | 1;
  timestamp: number;
  durationMs: number;
  results: { agent: string; output: string; success: boolean; error?: string }[];
}

/** Sent on `subagents:rpc:v1:request`, and answered on `subagents:rpc:v1:reply:<requestId>`. */
export interface V1Request {
  version: 1;
  requestId: string;
  method: "ping" | "status" | "spawn" | "steer" | "stop";
  params?: Record<string, unknown>;
}

export type V1Reply<Data = unknown> = { version: 1; requestId: string; method?: string } & (
  | { success: true; data: Data }
  | { success: false; error: { code: V1ErrorCode; message: string } }
);

export type V1ErrorCode =
  | "invalid_request"
  | "invalid_params"
  | "unsupported_version"
  | "unsupported_method"
  | "not_found"
  | "execution_failed";

export interface V1Status {
  text: string;
  details: Details;
  fleet: {
    version: 1;
    entries: { key: string; agent: string; model?: string; goal: string; startedAt: number; tokens: Tokens }[];
    totalActive: number;
    omitted: 0;
  };
  asyncSnapshot: {
    kind: "pi-subagents.async-status-snapshot";
    version: 1;
    generatedAt: number;
    omitted: { runs: 0; children: 0; byteLimitExceeded: false };
    runs: { id: string; kind: "subagent" | "workflow"; label: string; state: string; startedAt: number }[];
  };
}
