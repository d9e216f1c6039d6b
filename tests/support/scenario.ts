// Tests in sandboxes of their own.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { Parent } from "../../tools/rig/parent.ts";
import { type Options, Sandbox } from "../../tools/rig/sandbox.ts";
import { NoTmux } from "../../tools/rig/terminal.ts";

const TIMEOUT_MS = 180_000;

export interface Setup extends Options {
  /** Written before Pi starts. Paths are relative to the sandbox's root. */
  files?: Record<string, string | object>;
  /** The parent's command line. */
  args?: string[];
}

/** With this setting a notice only names the children that have ended, and their reports wait for `wait`. */
export const WITHOUT_WAKE = { "agent/subagents.json": { wake: false } };

type Body = (parent: Parent, box: Sandbox) => Promise<void>;

export function inSandbox(name: string, body: (box: Sandbox) => Promise<void>, setup: Setup = {}): void {
  test(name, { timeout: TIMEOUT_MS }, async (context) => {
    const box = await create(setup);
    context.after(() => box.close());
    await body(box).catch((error: unknown) => {
      if (!(error instanceof NoTmux)) throw error;
      context.skip(error.message);
    });
  });
}

/** With a real parent Pi already started, in which no extension may throw. */
export function withParent(name: string, body: Body, setup: Setup = {}): void {
  inSandbox(name, async (box) => check(body, await Parent.start(box, setup.args), box), setup);
}

/** Tests that take turns with one parent, which saves a start each. Each must leave no child running or unread. */
export function sharingParent(
  topic: string,
  setup: Setup,
  define: (it: (name: string, body: Body) => void) => void,
): void {
  describe(topic, () => {
    let box: Sandbox;
    let parent: Parent;
    before(async () => {
      box = await create(setup);
      parent = await Parent.start(box, setup.args);
    });
    after(() => box.close());
    define((name, body) => void test(name, { timeout: TIMEOUT_MS }, () => check(body, parent, box)));
  });
}

/** The path of one of the tests' own Pi extensions. */
export function fixture(
  name: "bus" | "controls" | "gates" | "login" | "provider" | "questions" | "timers" | "tools",
): string {
  return join(import.meta.dirname, "extensions", `${name}.ts`);
}

async function create(setup: Setup): Promise<Sandbox> {
  const box = await Sandbox.create(setup);
  for (const [path, content] of Object.entries(setup.files ?? {})) box.write(path, content);
  return box;
}

async function check(body: Body, parent: Parent, box: Sandbox): Promise<void> {
  await body(parent, box);
  const errors = parent.records.filter(({ type }) => type === "extension_error");
  assert.deepEqual(errors, []);
}
