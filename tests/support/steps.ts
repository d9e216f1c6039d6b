// The steps that most stories with a real Pi share. A child's tag names its conversation with the model.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport } from "../../extension/wire.ts";
import type { ModelRequest } from "../../tools/rig/model.ts";
import { Parent, type Result } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";

export interface Started {
  handle: string;
  child: ChildReport;
  /** Its first model request, still open. */
  request: ModelRequest;
}

/** Spawns a child, and waits until it asks its model. */
export async function spawn(parent: Parent, box: Sandbox, tag: string, fields: object = {}): Promise<Started> {
  const { child } = await parent.subagent({ command: "spawn", prompt: `[[${tag}]] Work.`, ...fields });
  return { handle: child.handle, child, request: await box.model.next(tag) };
}

/** Runs a child that answers its first request. */
export async function run(parent: Parent, box: Sandbox, tag: string, fields: object = {}) {
  let result: Result | undefined;
  const running = parent.subagent({ command: "run", prompt: `[[${tag}]] Work.`, ...fields }).then((it) => {
    result = it;
    return it;
  });
  const request = await until(`a model request from ${tag}`, () => {
    assert.equal(result?.text, undefined, "the run ended before any model request");
    return box.model.take(tag);
  });
  request.say(`${tag} is done`);
  const { text, child } = await running;
  assert.equal(child.state.outcome, "completed", text);
  return { text, child, request };
}

/** Saves the user's settings, which the next launch reads. */
export function configure(box: Sandbox, settings: object): void {
  box.write("agent/subagents.json", settings);
}

/** Answers `request` with a tool call. Returns the next request, whose `news` has the result. */
export function useTool(box: Sandbox, request: ModelRequest, name: string, args: object = {}): Promise<ModelRequest> {
  request.call(name, args);
  return box.model.next(request.conversation);
}

export function collect(parent: Parent, handle: string): Promise<Result> {
  return parent.subagent({ command: "wait", ids: [handle] });
}

export function stop(parent: Parent, handle: string): Promise<Result> {
  return parent.subagent({ command: "stop", id: handle });
}

/** The first `status` result that `matches`. */
export function status(parent: Parent, handle: string, matches = (_child: ChildReport) => true): Promise<Result> {
  return until(`${handle} to be such that ${matches}`, async () => {
    const result = await parent.subagent({ command: "status", id: handle });
    return matches(result.child) && result;
  });
}

/** How a child ended, or else where it stands. */
export function standing({ state }: ChildReport): string {
  return [state.outcome ?? state.status, state.cause].filter(Boolean).join(" ");
}

/** Checks that the call is an error that started nothing, and returns its text. */
export async function refusal(parent: Parent, args: object): Promise<string> {
  const { isError, details, text } = await parent.subagent({ command: "run", prompt: "[[refused]] Work.", ...args });
  assert.deepEqual({ isError, results: details.results }, { isError: true, results: [] }, text);
  return text;
}

/** Starts a call that will block, and returns once the daemon has it. */
export async function begin(parent: Parent, args: object): Promise<{ result: Promise<Result> }> {
  const from = parent.records.length;
  const result = parent.subagent(args);
  await parent.record("the call to start", ({ type }) => type === "tool_execution_start", from);
  // The daemon answers one connection's requests in order.
  await parent.command("/subagents list");
  return { result };
}

/** Waits, without a model turn, until the parent knows that these children have ended. Their charges show it. */
export async function heardOf(parent: Parent, ...handles: string[]): Promise<void> {
  for (const handle of handles) {
    const isCharge = (entry: unknown) => (entry as { note?: string }).note?.startsWith(`${handle} `) === true;
    await parent.record(`news of ${handle}`, ({ type, entry }) => type === "entry_appended" && isCharge(entry));
  }
}

/** The notification that tells an idle parent's user of a child's end. */
export function notified(parent: Parent, handle: string): Promise<string> {
  return parent.until(`a notification of ${handle}`, () =>
    parent.notifications.find((text) => text.includes(`Subagent ${handle} `)),
  );
}

/** The notices in a request's whole conversation, oldest first. */
export function notices(request: ModelRequest): string[] {
  return request.userTexts.filter((text) => text.includes("wait command"));
}

export function handlesIn(texts: string[]): string[] {
  return texts.flatMap((text) => text.match(/sa-\d+/g) ?? []);
}

/** Has the `gates` fixture hold children in the project at `point`. */
export function hold(box: Sandbox, point: "load" | "preflight" | "settled" | "shutdown") {
  const [order, sign] = [box.write(`project/hold-${point}`, ""), join(box.cwd, `held-${point}`)];
  return {
    reached: () => until(`a child to reach ${point}`, () => existsSync(sign)),
    release: () => {
      for (const file of [order, sign]) rmSync(file, { force: true });
    },
  };
}

export function processesOf(box: Sandbox, child: ChildReport) {
  return box.processes().filter(({ run }) => run === child.id);
}

export function filesUnder(dir: string): string[] {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/** The files under `dir` that contain `text`. */
export function filesHolding(dir: string, text: string): string[] {
  return filesUnder(dir).filter((file) => readFileSync(file).includes(text));
}

/** Quits, and waits until everything that the parent started has gone by itself. */
export async function quitAll(parent: Parent, box: Sandbox): Promise<void> {
  await parent.quit();
  await until("every process to exit", () => box.processes().length === 0);
}

/** Another Pi on the same session. */
export function reopen(parent: Parent, box: Sandbox): Promise<Parent> {
  return Parent.start(box, ["--session", parent.sessionFile]);
}
