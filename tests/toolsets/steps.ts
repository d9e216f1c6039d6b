// What the stories of every toolset share.

import assert from "node:assert/strict";

import type { ModelRequest } from "../../tools/rig/model.ts";
import type { Parent } from "../../tools/rig/parent.ts";

import { heardOf } from "../support/steps.ts";

export const PI_TOOLS = ["bash", "edit", "read", "write"];

/** Checks that the call is an error about no child, and returns its text. */
export async function refused(parent: Parent, tool: string, args: object): Promise<string> {
  const { isError, details, text } = await parent.call(tool, args);
  assert.deepEqual({ isError, results: details?.results ?? [] }, { isError: true, results: [] }, text);
  return text;
}

/** Ends the parent's turn once it knows of these children's end. Returns what it is then told, unasked. */
export async function delivered(parent: Parent, ...handles: string[]): Promise<string> {
  await heardOf(parent, ...handles);
  (await parent.turn()).say("Waiting.");
  return (await parent.nextRequest()).news.join("\n");
}

/** Nothing more is announced in this run. */
export async function settles(parent: Parent): Promise<void> {
  const further = await parent.finish();
  assert.deepEqual(
    further.map(({ news }) => news),
    [],
  );
}

export function fieldsOf(request: ModelRequest, tool: string): Record<string, { description?: string }> {
  const declared = request.body.tools?.find((it) => it.function.name === tool)?.function;
  return declared?.parameters.properties as Record<string, { description?: string }>;
}
