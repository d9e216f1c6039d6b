// Generated from src/protocol. To refresh it: UPDATE_GENERATED=1 cargo test

export const PROTOCOL = 2;

export type Startup = { "socket": string } | { "error": string };

export type Envelope<R> = { 
/**
 * Minted by the client and kept across retries.
 */
id: string, request: R, };

export type Request = { "type": "hello", protocol: number, client: string, session: Session, handleFloor: number, 
/**
 * Sent on reconnecting, for the launches that were queued when the last daemon died.
 */
host?: Host, 
/**
 * It can show the user a child's dialogs.
 */
hasTerminal?: boolean, } | { "type": "call", args: unknown, host: Host | null, 
/**
 * The caller's session entries as JSON lines, once a reply has asked for them.
 */
conversation?: string, fieldNames?: FieldNames, toolset?: ToolsetLaunch, } | { "type": "reconcile", ledger: Ledger, } | { "type": "query", query: Query, } | { "type": "tell", name: string, message: string, mode?: string, } | { "type": "post", message: string, } | { "type": "yield" } | { "type": "cancel", call: string, } | { "type": "record", seen: Ledger, } | { "type": "announce", ids: Array<string>, how: Announcement, } | { "type": "dispose", name: string, how: Disposal, env: Record<string, string>, } | { "type": "expectLaunches", count: number, host: Host, } | { "type": "expectNone" } | { "type": "workflow", control: WorkflowControl, } | { "type": "lossReported" } | { "type": "clear" } | { "type": "stopOwned" } | { "type": "stopAll" } | { "type": "ping" } | { "type": "halt" } | { "type": "drain" } | { "type": "snapshot" } | { "type": "look", subscription: string, subject: Subject, } | { "type": "answer", dialog: string, answer: DialogAnswer, } | { "type": "export", follow: boolean, };

export type ToolsetLaunch = { 
/**
 * The toolset that the caller has.
 */
toolset: Toolset, taskName?: string, 
/**
 * If the child that `resume` names is still running, `prompt` is sent to it as a steer.
 */
orSteer?: boolean, };

export type FieldNames = Record<string, string>;

export type Query = { "of": "agents" } | { "of": "totals" } | { "of": "tasks" } | { "of": "report", name: string, offset: number, };

export type ChildRequest = { "type": "call", args: unknown, conversation?: string, } | { "type": "message", args: unknown, } | { "type": "gate", tool: GateTool, args: unknown, } | { "type": "submitResult", value: unknown, } | { "type": "cancel", call: string, } | { "type": "yield" } | { "type": "collect", ids: Array<string>, } | { "type": "drain" } | { "type": "check" } | { "type": "usageLimit", resetsAt: number | null, } | { "type": "checkpoint", at: Checkpoint, };

export type Checkpoint = "beforeRequest" | "beforeTools" | "afterTools" | "transientFailure" | "lastingFailure" | "switchFailed" | "beforeSettling";

export type Directions = { 
/**
 * For its model.
 */
notes: Array<string>, 
/**
 * `provider/model-id`.
 */
model: string | null, thinking: string | null, pauseMs: number, };

export type ChildSetup = { 
/**
 * No effort was asked for, so the model gets what it would have started with.
 */
defaultThinking: boolean, resultSchema: Record<string, unknown> | null, messaging: boolean, 
/**
 * Whether it must ask before it runs tools.
 */
countsTools: boolean, 
/**
 * Whether it has the schema tools.
 */
gated: boolean, 
/**
 * This is set for a spare that moves into a worktree. It holds the variables that differ there, and `None` for
 * each that must go.
 */
movedEnv: { [key in string]: string | null } | null, 
/**
 * The allowlist.
 */
tools: Array<string>, 
/**
 * The text that takes the place of Pi's own system prompt.
 */
systemPrompt: string | null, contextFiles: ContextFiles, 
/**
 * What `bash` may run. Each list must allow a command.
 */
commands: Array<Array<CommandRule>>, 
/**
 * The only folder in which `edit` and `write` may change files, besides `memory_dir`.
 */
writableDir: string | null, 
/**
 * Where its role keeps notes between runs.
 */
memoryDir: string | null, 
/**
 * Paragraphs for the system prompt.
 */
instructions: Array<string>, 
/**
 * The only skills to show, by path. `None` leaves the child those of its own Pi.
 */
skills: Array<string> | null, 
/**
 * The roles that it may launch.
 */
spawn: Array<Spawnable>, fence: Fence | null, 
/**
 * Whether it must ask for its check to be run before it finishes.
 */
hasCheck: boolean, };

export type Spawnable = { name: string, description: string, };

export type ContextFiles = "all" | "project" | "none";

export type CommandRule = { 
/**
 * A command in which `*` stands for any text, and `?` for any character.
 */
pattern: string, permission: Permission, };

export type Permission = "allow" | "ask" | "deny";

export type CommandVerdict = { permission: Permission, 
/**
 * For the child's model, if the command does not run. Empty if it is allowed.
 */
reason: string, };

export type Interrupter = "input" | "message";

export type Toolset = "native" | "roles" | "delegate" | "codex";

export type Trust = "untrusted" | "byDefault" | "explicit";

export type ParentMessage = { id: string, 
/**
 * With a frame that names the sender.
 */
text: string, 
/**
 * Whether it starts a turn in an idle parent.
 */
wakes: boolean, };

export type Context = "session" | "summary" | "fork";

export type Session = { id: string, cwd: string, file: string | null, };

export type Ledger = { collected: Array<string>, charged: Array<string>, letters?: Array<string>, };

export type Host = { cwd: string, env: Record<string, string>, node: string, cli: string, 
/**
 * Our extension for children.
 */
probeExtension: string, 
/**
 * The extensions given with `-e`.
 */
extensions: Array<string>, 
/**
 * The other words of the parent's command line that bind its children too.
 */
flags: Array<string>, 
/**
 * The value of `--api-key`.
 */
apiKey?: string | null, 
/**
 * `None` under `--no-session`.
 */
sessionFile?: string | null, model?: string | null, thinking?: string | null, models: Array<Model>, 
/**
 * The models that the session is confined to, if it is.
 */
scopedModels?: Array<string> | null, activeTools: Array<string>, 
/**
 * The tools that are not active, and that the parent can still reach through another tool.
 */
callableTools: Array<string>, allTools: Array<string>, 
/**
 * The patterns of `--exclude-tools`.
 */
excludedTools: Array<string>, 
/**
 * The directories that the user has just agreed to trust; `None` where the user cannot be asked.
 */
trustedDirs?: Array<string> | null, 
/**
 * The project whose settings and roles count.
 */
trustedProject?: string | null, 
/**
 * How far Pi trusts that project.
 */
trust?: Trust, 
/**
 * The parent was started with `--no-approve`.
 */
refusesProjects: boolean, 
/**
 * The extensions that the parent has loaded from its project.
 */
projectExtensions: Array<string>, 
/**
 * The toolset whose defaults hold, if the call was not written for the configured one.
 */
defaults?: Toolset | null, };

export type Model = { 
/**
 * `provider/model-id`.
 */
id: string, efforts: Array<string>, };

export type Announcement = "boundary" | "toolResult" | "wake" | "return" | "notification";

export type Message = { "type": "reply", id: string, reply: Reply, } | { "type": "inbox", changes: InboxChanges, } | { "type": "fatal", message: string, };

export type Reply = { "type": "welcome", version: string, pid: number, } | { "type": "result", text: string, details: Details, isError: boolean, } | { "type": "refused", code: RefusalCode, 
/**
 * The field at fault, by its name in the `subagent` tool.
 */
field: string | null, message: string, } | { "type": "confirmTrust", dir: string, } | { "type": "sendConversation" } | { "type": "departed", stopped: Array<string>, working: Array<string>, } | { "type": "cleared", count: number, } | { "type": "snapshot", snapshot: Snapshot, } | { "type": "update", update: ViewUpdate, 
/**
 * It replaces all that the subscription has shown.
 */
isWhole: boolean, } | { "type": "text", text: string, } | { "type": "proceed", directions: Directions, } | { "type": "ended" } | { "type": "done" };

export type RefusalCode = "invalid" | "not_found" | "denied" | "conflict" | "busy" | "exhausted" | "failed" | "unsupported";

export type Command = "run" | "spawn" | "wait" | "status" | "steer" | "stop" | "workflow" | "continue" | "help" | "diff" | "apply" | "discard";

export type Details = { command: Command, results: Array<ChildReport>, workflows?: Array<WorkflowReport>, waitExpired?: boolean, 
/**
 * What ended the wait early.
 */
interruptedBy?: Interrupter, 
/**
 * How many more children were selected than fit.
 */
omittedResults?: number, };

export type InboxChanges = { unread: Changes<Notice>, charges: Changes<Charge>, letters: Changes<ParentMessage>, 
/**
 * All the detached children that were running when this client arrived, and still are.
 */
stillRunning: Array<string>, 
/**
 * All damage to the journal that the user has not been told of.
 */
losses: Array<string>, 
/**
 * All the workflows that wait for the user to agree to their size.
 */
approvals: Array<Approval>, };

export type Changes<T> = { 
/**
 * Items that are new, or replace the one with their id.
 */
put: Array<T>, removed: Array<string>, };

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
whenIdle: WhenIdle, 
/**
 * Whether the model is given the report itself, rather than told how to collect it.
 */
carriesReport: boolean, };

export type Tell = "atBoundary" | "onReturn" | "withPrompt" | "never";

export type WhenIdle = "wake" | "notify" | "nothing";

export type Charge = { id: string, handle: string, provider: string, model: string, usage: Usage, };

export type ChildReport = { id: string, handle: string, 
/**
 * Its task name, with the `codex` toolset.
 */
name?: string, 
/**
 * Its position in a chain of resumes, with the `delegate` toolset.
 */
generation?: number, agent?: string, 
/**
 * The subagent that launched it, if the session did not.
 */
parent?: string, 
/**
 * The call's few words on the task.
 */
description?: string, prompt?: string, cwd?: string, tools?: Array<string>, model: string, thinking?: string, startedAt: number, state: State, output: string, outputTruncation: Truncation, reportFile?: string, result?: unknown, 
/**
 * Holds the result, if that is too long to be given here.
 */
resultFile?: string, errorMessage?: string, errorKind?: ErrorKind, timeoutPhase?: Phase, stderr: string, usage: ChildUsage, unread: boolean, steering: Array<Steering>, sessionFile?: string, resumedFrom?: string, context?: Context, retries?: number, 
/**
 * The model it began on, if `model` is another.
 */
initialModel?: string, detached?: boolean, deadline?: Deadline, 
/**
 * It is waiting for its provider's usage limit, which resets at this time.
 */
waitingUntil?: number, lastActivityAt?: number, activity?: Activity, currentTool?: string, interruption?: Interruption, cleanup?: Cleanup, cleanupMs?: number, workspace?: Workspace, check?: CheckReport, notes?: Array<string>, omittedFields?: Array<OmittedField>, };

export type State = { status: Status, outcome?: Outcome, cause?: Cause, stopReason?: string, finishedAt?: number, };

export type Status = "queued" | "running" | "terminal";

export type Outcome = "completed" | "incomplete" | "failed" | "cancelled" | "timed_out";

export type Cause = "stop" | "abort" | "shutdown" | "parent_lost" | "daemon_lost" | "limit" | "budget";

export type ErrorKind = "startup" | "provider" | "protocol" | "deadline" | "cancelled" | "cleanup";

export type Phase = "startup" | "execution";

export type Activity = "model" | "thinking" | "text" | "tool" | "retry" | "compaction";

export type Truncation = { truncated: boolean, originalBytes: number, retainedBytes: number, };

export type Steering = { number: number, 
/**
 * `user`, `parent` or a handle, unless it is from whoever launched the child.
 */
from?: string, 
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

export type CleanupStatus = "confirmed" | "tracked" | "unconfirmed";

export type Proof = "never_started" | "receipt" | "reboot" | "repair" | "tracked";

export type OmittedField = "prompt" | "tools" | "cwd" | "steering" | "notes" | "sessionFile" | "files" | "result";

export type Workspace = { status: WorkspaceStatus, 
/**
 * Relative to the top of the checkout. A long list is cut; `fileCount` is not.
 */
files: Array<string>, fileCount: number, 
/**
 * Why the work is kept, or what is left to do.
 */
reason?: string, path?: string, patch?: string, };

export type WorkspaceStatus = "active" | "integrated" | "unchanged" | "conflict" | "retained" | "discarded" | "continued" | "lost" | "review";

export type CheckReport = { name: string, status: CheckStatus, failures: number, 
/**
 * How it failed last, with the end of its output.
 */
output?: string, 
/**
 * The first few of those files.
 */
files?: Array<string>, };

export type CheckStatus = "not_run" | "running" | "passed" | "failed";

export type Diff = { files: Array<FileDiff>, 
/**
 * How many more files changed.
 */
omitted: number, };

export type FileDiff = { path: string, 
/**
 * What the lines do not show, such as "new", "moved from a" or "binary, 12 bytes".
 */
remarks: Array<string>, added: number, removed: number, 
/**
 * In the form that Pi draws: `+`, `-` or a space, the line's number, a space, and its text.
 */
lines: string, };

export type Disposal = "apply" | "applyWithMarkers" | "discard" | "undo";

export type GateTool = "hypothesize" | "verify" | "commit" | "abort";

export type Fence = { checkout: string, worktree: string, 
/**
 * The user's own checkout. It differs from `checkout` for the subagent of a lead that has a worktree too.
 */
origin: string, };

export type ChildUsage = { turns: number, input: number, output: number, cacheRead: number, cacheWrite: number, cacheWrite1h?: number, reasoning?: number, imageOutput?: number, totalTokens: number, cost: Cost, };

export type Usage = { input: number, output: number, cacheRead: number, cacheWrite: number, cacheWrite1h?: number, reasoning?: number, imageOutput?: number, totalTokens: number, cost: Cost, };

export type Cost = { input: number, output: number, cacheRead: number, cacheWrite: number, total: number, totalFromProvider?: boolean, };

export type Subject = { "type": "roster" } | { "type": "tasks" } | { "type": "thread", handle: string, } | { "type": "details", handle: string, } | { "type": "journal", handle: string, } | { "type": "diff", handle: string, };

export type ViewUpdate = { "type": "roster", rows: Array<Row>, 
/**
 * All that are open.
 */
dialogs: Array<Dialog>, } | { "type": "tasks", tasks: Array<TaskState>, } | { "type": "thread", cwd: string, 
/**
 * How many items have gone from the start.
 */
dropped: number, 
/**
 * By position.
 */
items: Array<[number, Item]>, } | { "type": "details", child: ChildReport, } | { "type": "journal", lines: Array<JournalLine>, } | { "type": "diff", diff: Diff, 
/**
 * A sentence that says what state the changes are in.
 */
caption: string, };

export type TaskState = { id: string, handle: string, isWorkflow: boolean, status: TaskStatus, title: string, agent?: string, model?: string, startedAt: number, finishedAt?: number, usage?: Usage, };

export type TaskStatus = "queued" | "running" | "paused" | "terminal";

export type Row = { id: string, handle: string, 
/**
 * The request that launched it.
 */
request: string, parent?: string, resumedFrom?: string, agent?: string, name?: string, 
/**
 * The call's description of the task, if it gave one.
 */
description?: string, 
/**
 * The start of its prompt, as one line.
 */
task: string, model: string, thinking?: string, standing: RowStatus, 
/**
 * Its activity; once it has ended, the reason or the start of its report.
 */
doing: string, startedAt: number, finishedAt?: number, lastSeenAt?: number, tokens: number, cost: number, unread: boolean, listed: boolean, canResume: boolean, hasInbox: boolean, 
/**
 * Its worktree holds changes that were not applied.
 */
hasKeptWork: boolean, 
/**
 * What became of the work in its worktree, if it has one.
 */
work?: WorkspaceStatus, check?: CheckStatus, };

export type RowStatus = "queued" | "starting" | "running" | "ending" | "completed" | "incomplete" | "failed" | "cancelled" | "timed_out" | "paused";

export type JournalLine = { seq: number, at: number, kind: string, text: string, tone: Tone, };

export type Tone = "plain" | "strong" | "faint" | "talk" | "good" | "warning" | "bad";

export type Item = { "type": "user", text: string, } | { "type": "assistant", thinking: string, text: string, error: string | null, } | { "type": "tool", name: string, args: unknown, output: string, diff: string | null, state: ToolState, } | { "type": "note", text: string, };

export type ToolState = "running" | "done" | "failed";

export type Dialog = { id: string, handle: string, kind: DialogKind, title: string, message: string, options: Array<string>, 
/**
 * An input's placeholder, or what an editor starts with.
 */
text: string, expiresAt: number, };

export type DialogKind = "confirm" | "select" | "input" | "editor";

export type DialogAnswer = { "type": "confirmed", yes: boolean, } | { "type": "chosen", index: number, } | { "type": "text", text: string, } | { "type": "cancelled" };

export type SessionWork = { 
/**
 * What qualifies its handles, as in `SESSION:sa-3`.
 */
session: string, journal: string, project?: string, sessionFile?: string, work: Array<Work>, };

export type Work = { handle: string, status: WorkStatus, title: string, agent?: string, 
/**
 * The subagent or workflow that launched it, if the session did not.
 */
parent?: string, doing?: string, startedAt: number, finishedAt?: number, cost: number, detached: boolean, 
/**
 * Its worktree holds changes that were not applied.
 */
hasKeptWork: boolean, };

export type WorkStatus = "queued" | "running" | "cut_short" | "kept";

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
uncharged: Array<string>, locks: Array<HeldLock>, intents: Array<PendingIntent>, workflows?: Array<WorkflowReport>, };

export type WorkflowControl = { "action": "reopen", host: Host, } | { "action": "continue", ids: Array<string>, host: Host, } | { "action": "pause", id: string, };

export type Approval = { id: string, handle: string, question: string, };

export type SavedWorkflow = { name: string, description: string, };

export type WorkflowReport = { id: string, handle: string, name: string, state: WorkflowStanding, 
/**
 * What the script returned.
 */
result?: unknown, 
/**
 * Holds the result as JSON, if that is too long to be given here.
 */
resultFile?: string, steps: StepCounts, phases: Array<PhaseProgress>, 
/**
 * The first few steps that failed, and errors that the script swallowed.
 */
problems: Array<string>, 
/**
 * The steps' children whose changes have not been applied.
 */
keptWork: Array<string>, 
/**
 * The script's latest lines.
 */
log: Array<string>, usage: Usage, startedAt: number, resumedFrom?: string, 
/**
 * Stands for this pause or end in the parent's session file.
 */
noticeId?: string, };

export type WorkflowStanding = { status: WorkflowStatus, outcome?: Outcome, 
/**
 * Why it is paused or waits, or did not complete.
 */
reason?: string, 
/**
 * When it paused or ended.
 */
finishedAt?: number, };

export type WorkflowStatus = "running" | "paused" | "terminal";

export type StepCounts = { total: number, running: number, completed: number, failed: number, reused: number, };

export type PhaseProgress = { 
/**
 * Empty for the steps that are in no phase.
 */
title: string, steps: StepCounts, };

export type HeldLock = { handle: string, sessionFile: string, };

export type PendingIntent = { handle: string, kind: string, };
