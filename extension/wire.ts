// Generated from src/daemon/wire.rs. To refresh it: UPDATE_GENERATED=1 cargo test

export const PROTOCOL = 1;

export type Startup = { "socket": string } | { "error": string };

export type Envelope = { 
/**
 * Minted by the client and kept across retries.
 */
id: string, request: Request, };

export type Request = { "type": "hello", protocol: number, client: string, session: Session, handleFloor: number, ledger: Ledger, } | { "type": "call", args: unknown, host: Host | null, } | { "type": "cancel", call: string, } | { "type": "record", seen: Ledger, } | { "type": "announce", ids: Array<string>, how: Announcement, } | { "type": "lossReported" } | { "type": "clear" } | { "type": "stopOwned" } | { "type": "drain" } | { "type": "snapshot" } | { "type": "export", follow: boolean, };

export type Session = { id: string, cwd: string, file: string | null, };

export type Ledger = { collected: Array<string>, charged: Array<string>, };

export type Host = { cwd: string, env: Record<string, string>, node: string, cli: string, probeExtension: string, extensions: Array<string>, sessionFile: string | null, model: string | null, thinking: string | null, models: Array<Model>, activeTools: Array<string>, callableTools: Array<string>, allTools: Array<string>, 
/**
 * The directories that the user has agreed to trust; `None` where the user cannot be asked.
 */
trustedDirs: Array<string> | null, };

export type Model = { 
/**
 * `provider/model-id`.
 */
id: string, efforts: Array<string>, };

export type Announcement = "boundary" | "toolResult" | "wake" | "return" | "notification";

export type Message = { "type": "reply", id: string, reply: Reply, } | { "type": "inbox", inbox: Inbox, } | { "type": "fatal", message: string, };

export type Reply = { "type": "welcome", version: string, pid: number, } | { "type": "result", text: string, details: Details, isError: boolean, } | { "type": "refused", message: string, } | { "type": "confirmTrust", dir: string, } | { "type": "cleared", count: number, } | { "type": "snapshot", snapshot: Snapshot, } | { "type": "done" };

export type Command = "run" | "spawn" | "wait" | "status" | "stop" | "steer";

export type Details = { command: Command, results: Array<ChildReport>, waitExpired?: boolean, 
/**
 * How many more children were selected than fit.
 */
omittedResults?: number, };

export type Inbox = { unread: Array<Notice>, charges: Array<Charge>, 
/**
 * Detached children that were running when this client arrived, and still are.
 */
stillRunning: Array<string>, 
/**
 * Damage to the journal that the user has not been told of.
 */
losses: Array<string>, };

export type Notice = { id: string, handle: string, outcome: Outcome, 
/**
 * The handle and how it ended, for the model.
 */
line: string, title: string, 
/**
 * When the model is to be told during a run.
 */
tell: Tell, 
/**
 * What to do if the parent is idle.
 */
whenIdle: WhenIdle, };

export type Tell = "atBoundary" | "onReturn" | "never";

export type WhenIdle = "wake" | "notify" | "nothing";

export type Charge = { id: string, handle: string, provider: string, model: string, usage: Usage, };

export type ChildReport = { id: string, handle: string, prompt?: string, cwd?: string, tools?: Array<string>, model: string, thinking?: string, startedAt: number, state: State, output: string, outputTruncation: Truncation, reportFile?: string, errorMessage?: string, errorKind?: ErrorKind, timeoutPhase?: Phase, stderr: string, usage: ChildUsage, unread: boolean, steering: Array<Steering>, sessionFile?: string, resumedFrom?: string, detached?: boolean, deadline?: Deadline, lastActivityAt?: number, activity?: Activity, currentTool?: string, interruption?: Interruption, cleanup?: Cleanup, cleanupMs?: number, notes?: Array<string>, omittedFields?: Array<OmittedField>, };

export type State = { status: Status, outcome?: Outcome, cause?: Cause, stopReason?: string, finishedAt?: number, };

export type Status = "queued" | "running" | "terminal";

export type Outcome = "completed" | "incomplete" | "failed" | "cancelled" | "timed_out";

export type Cause = "stop" | "abort" | "shutdown" | "parent_lost" | "daemon_lost";

export type ErrorKind = "startup" | "provider" | "protocol" | "deadline" | "cancelled" | "cleanup";

export type Phase = "startup" | "execution";

export type Activity = "model" | "thinking" | "text" | "tool" | "retry" | "compaction";

export type Truncation = { truncated: boolean, originalBytes: number, retainedBytes: number, };

export type Steering = { number: number, 
/**
 * Its first words.
 */
message: string, status: SteerStatus, };

export type SteerStatus = "queued" | "handled" | "delivered" | "undelivered" | "unknown";

export type Deadline = { phase: Phase, startedAt: number, expiresAt: number, };

export type Interruption = { activity: Activity, activeToolCount: number, currentTool?: string, };

export type Cleanup = { status: CleanupStatus, taskOutcome: Outcome, proof?: Proof, 
/**
 * Processes that outlived Pi and were ended, as `name (pid N)`.
 */
leftovers?: Array<string>, };

export type CleanupStatus = "confirmed" | "unconfirmed";

export type Proof = "never_started" | "receipt" | "reboot" | "repair";

export type OmittedField = "prompt" | "tools" | "cwd" | "steering" | "notes" | "sessionFile";

export type ChildUsage = { turns: number, input: number, output: number, cacheRead: number, cacheWrite: number, cacheWrite1h?: number, reasoning?: number, imageOutput?: number, totalTokens: number, cost: Cost, };

export type Usage = { input: number, output: number, cacheRead: number, cacheWrite: number, cacheWrite1h?: number, reasoning?: number, imageOutput?: number, totalTokens: number, cost: Cost, };

export type Cost = { input: number, output: number, cacheRead: number, cacheWrite: number, total: number, totalFromProvider?: boolean, };

export type Snapshot = { seq: number, 
/**
 * The listed children.
 */
children: Array<ChildReport>, 
/**
 * The handles with an unread report.
 */
inbox: Array<string>, 
/**
 * The handles whose usage is not yet in the parent's totals.
 */
uncharged: Array<string>, locks: Array<HeldLock>, intents: Array<PendingIntent>, };

export type HeldLock = { handle: string, sessionFile: string, };

export type PendingIntent = { handle: string, kind: string, };
