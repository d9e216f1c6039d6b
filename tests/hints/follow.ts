// Provokes a refusal, reads its hint, and does what that says.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import type { FieldNames, Reply, ToolsetLaunch } from "../../extension/wire.ts";
import type { CallOptions } from "../../tools/rig/client.ts";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { script } from "../../tools/rig/fake/script.ts";
import { type Finished, INSPECT, type Sandbox } from "../../tools/rig/sandbox.ts";
import type { Bench } from "../support/bench.ts";

export const BRIEF = script([{ say: "done" }]);
export const TASK = { prompt: BRIEF };
export const RUN = { command: "run", prompt: BRIEF };
export const ASK_FOR_REPAIR = "have the user run /subagents audit repair (in a shell: `pi-sub-inspect audit --repair`)";

export interface Answer {
  text: string;
  isError: boolean;
}

export type Send = (args: object) => Promise<Answer>;
type Eventually<T> = T | Promise<T>;

/**
 * One alternative of a hint: the fields to change in the refused call, where `undefined` leaves one out. A function gets
 * the values in the hint. It may give several changes to try, none if it has checked the outcome itself, or nothing to
 * repeat the call as it was.
 */
export type Way = Record<string, unknown> | ((...values: string[]) => unknown);
export type Row = [call: object | (() => Eventually<object>), hint: string, ...ways: Way[]];

/** The call is refused anew before each way, so that no way passes on the strength of the one before. */
export async function follow(send: Send, usual: object, rows: Row[]): Promise<void> {
  for (const [provoke, wording, ...ways] of rows) {
    assert.ok(ways.length > 0, `nothing follows: ${wording}`);
    for (const way of ways) {
      const call = { ...usual, ...(typeof provoke === "function" ? await provoke() : provoke) };
      const refused = await send(call);
      assert.ok(refused.isError, `not refused with "${wording}": ${refused.text.slice(0, 400)}`);
      const values = hintOf(refused.text, wording);
      for (const change of [typeof way === "function" ? await way(...values) : way].flat()) {
        await succeeds(
          send(Object.assign({}, call, change)),
          `${refused.text}\nwas followed with ${JSON.stringify(change)}`,
        );
      }
    }
  }
}

/** A call that is refused only once `prepare` has run. */
export function after(prepare: () => unknown, call: object = {}): () => Promise<object> {
  return async () => {
    await prepare();
    return call;
  };
}

/** A way that is no change to the refused call, but another act, which must succeed. */
export function instead(act: (...values: string[]) => Eventually<Answer>): Way {
  return async (...values: string[]) => {
    await succeeds(act(...values), values.join());
    return [];
  };
}

/** A way that prepares something, after which the refused call must succeed as it was. */
export function first(act: (...values: string[]) => unknown): Way {
  return async (...values: string[]) => void (await act(...values));
}

/** Tries each name of a list in the hint as `field`. */
export function eachAs(field: string, list = ""): object[] {
  return namesIn(list).map((name) => ({ [field]: name }));
}

export function namesIn(list = ""): string[] {
  return list.split(/, | or /);
}

export async function succeeds(answer: Eventually<Answer>, context = ""): Promise<string> {
  const { text, isError } = await answer;
  assert.ok(!isError, `${context.slice(0, 1000)}\nand that failed: ${text}`);
  return text;
}

/** Checks that the whole hint reads as `wording`, and returns what stands in place of each `{}`. */
export function hintOf(message: string, wording: string): string[] {
  return adviceIn(message, `hint: ${wording}`);
}

/** Like `hintOf`, for words that end any line. */
export function adviceIn(text: string, wording: string): string[] {
  const pattern = wording.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("\\{\\}", "(.*?)");
  return new RegExp(`${pattern}$`, "m").exec(text)?.slice(1) ?? assert.fail(`"${wording}" is not in:\n${text}`);
}

export function answerOf(reply: Reply): Answer {
  if (reply.type === "refused") return { text: reply.message, isError: true };
  if (reply.type === "result") return reply;
  return { text: reply.type === "text" ? reply.text : reply.type, isError: !["text", "done"].includes(reply.type) };
}

/** The session's `subagent` tool. */
export function toolOf(
  bench: Bench,
  options: CallOptions & { fieldNames?: FieldNames; toolset?: ToolsetLaunch } = {},
): Send {
  const { fieldNames, toolset } = options;
  const usual = fakeHost(bench.box);
  const host = { ...usual, env: { ...usual.env, ...options.env }, ...options.host };
  return async (args) => {
    const request = { type: "call", args, host, conversation: "", fieldNames, toolset } as const;
    return answerOf(await bench.client.send(request));
  };
}

/** Pastes a command into a shell that has our programs on its PATH. */
export async function paste(box: Sandbox, command = ""): Promise<Answer & Finished> {
  const finished = await box.exec("sh", ["-c", command], { PATH: `${dirname(INSPECT)}:${box.env.PATH}` });
  return { ...finished, text: finished.stdout + finished.stderr, isError: finished.code !== 0 };
}

export function role(box: Sandbox, name: string, keys: string): string {
  return box.write(`agent/agents/${name}.md`, `---\ndescription: A role\n${keys}\n---\nYou work.`);
}

/** Reads `resume: "sa-1" with limits: {"requests": 2}` as fields of a call. */
export function fieldsIn(advice = ""): object {
  const pairs = advice.split(/ with | and /).map((pair) => pair.replace(/^\w+/, '"$&"'));
  return JSON.parse(`{${pairs.join(",")}}`);
}
