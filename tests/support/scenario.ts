// One test in a sandbox of its own.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Parent } from "../../tools/rig/parent.ts";
import { type Options, Sandbox } from "../../tools/rig/sandbox.ts";

const TIMEOUT_MS = 180_000;

export function inSandbox(name: string, body: (box: Sandbox) => Promise<void>, options: Options = {}): void {
  test(name, { timeout: TIMEOUT_MS }, async (context) => {
    const box = await Sandbox.create(options);
    context.after(() => box.close());
    await body(box);
  });
}

/** With a real parent Pi already started, in which no extension may throw. */
export function withParent(
  name: string,
  body: (parent: Parent, box: Sandbox) => Promise<void>,
  options?: Options,
): void {
  const run = async (box: Sandbox) => {
    const parent = await Parent.start(box);
    await body(parent, box);
    assert.deepEqual(
      parent.records.filter(({ type }) => type === "extension_error"),
      [],
    );
  };
  inSandbox(name, run, options);
}
