// Workflows whose steps are fake children.

import assert from "node:assert/strict";
import type { WorkflowReport } from "../../extension/wire.ts";
import type { CallOptions } from "../../tools/rig/client.ts";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { until } from "../../tools/rig/wait.ts";
import type { Bench } from "../support/bench.ts";

/** Put before a script, on its first line: `task(...steps)` and `say(text)` make a fake child's prompt. */
export const HELPERS = "const task = (...steps) => JSON.stringify(steps); const say = (say) => task({ say }); ";

export function only({ details }: { details: { workflows?: WorkflowReport[] } }): WorkflowReport {
  assert.equal(details.workflows?.length, 1);
  return details.workflows[0] as WorkflowReport;
}

export async function start(bench: Bench, body: string, fields: object = {}, options?: CallOptions): Promise<string> {
  return only(await bench.client.call({ command: "workflow", script: HELPERS + body, ...fields }, options)).handle;
}

/** Waits until the workflow has ended or paused. */
export async function wait(bench: Bench, id: string) {
  const result = await bench.client.call({ command: "wait", ids: [id] });
  return { ...only(result), text: result.text, isError: result.isError };
}

export async function run(bench: Bench, body: string, fields: object = {}, options?: CallOptions) {
  return wait(bench, await start(bench, body, fields, options));
}

export async function status(bench: Bench, id: string): Promise<WorkflowReport> {
  return only(await bench.client.call({ command: "status", id }));
}

export function atGate(bench: Bench, gate: string, count = 1) {
  return until(
    `${count} children at ${gate}`,
    () => bench.deeds("gate").filter(({ text }) => text === gate).length >= count,
  );
}

/** What the children have said, in order. */
export function said(bench: Bench): string[] {
  return bench.deeds("say").map(({ text }) => text);
}

/** Comes back as a new Pi on the same session. */
export async function reopen(bench: Bench): Promise<void> {
  bench.client = await bench.connect({ host: fakeHost(bench.box) });
}
