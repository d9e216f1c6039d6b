// Seeded data for every view, full of text that is hard to draw.

import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import type { Fields } from "../../extension/tools/toolsets/bare.ts";
import { LOOKS } from "../../extension/ui/rows.ts";
import type { Sources } from "../../extension/ui/setup/panel.ts";
import type { ChildReport, Details, Dialog, Item, Row, RowStatus, Subject, ViewUpdate } from "../../extension/wire.ts";
import { row } from "../../tools/rig/stage.ts";
import { Random } from "../../tools/soaking/random.ts";

const PIECES = [
  ...["word", " ", " ", "\n", "\r\n", "\r", "\t", "\0", "\x07", "\b", "\x7f", "\u2028", "\u202e", "\ud83d"],
  ...["\x1b[2J", "\x1b[8m", "\x1b]0;title\x07", "\x1b]52;c;eA==\x1b\\", "\x1bP+q\x1b\\", "\x9b1m", "\x1b", "&#27;[8m"],
  ...[
    "漢字かな",
    "한글",
    "e\u0301\u0323",
    "\u0301",
    "👩‍👩‍👧",
    "🇯🇵",
    "🇯",
    "❤️",
    "1️⃣",
    "\u200d",
    "ภาษาไทยน้ำ",
    "हिन्दी",
    "مرحبا",
    "ｆｕｌｌ",
  ],
  ...[
    "**bold**",
    "`code`",
    "\n```ts\nlet 漢 = 1;\n```\n",
    "\n| a | 漢 |\n|---|---|\n| 👩 | b |\n",
    "\n> > > quote\n",
    "\n- - - - list\n",
  ],
  ...["[link](http://x/\x1b]0;t\x07)", "/a/very/long/path".repeat(14)],
];

export class Samples {
  readonly #random: Random;

  constructor(seed: string) {
    this.#random = new Random(seed);
  }

  pick<T>(items: readonly T[]): T {
    return this.#random.pick(items) as T;
  }

  text(): string {
    return this.#some(12, () => this.pick(PIECES)).join("");
  }

  rows(): Row[] {
    return Array.from({ length: this.pick([3, 14, 60]) }, (_, at) =>
      row(at + 1, {
        parent: at > 0 && this.#random.oneIn(2) ? `sa-${at}` : undefined,
        standing: this.pick(Object.keys(LOOKS) as RowStatus[]),
        lastSeenAt: Date.now() - this.pick([0, 5e5, 9e9]),
        startedAt: Date.now() - this.pick([-5000, 1000, 9e9]),
        cost: this.pick([0, 1e-9, 0.5, 1e12]),
        tokens: this.pick([0, 999_999, 1e15]),
        unread: true,
        hasKeptWork: this.#random.oneIn(5),
        work: this.pick([undefined, "review", "conflict", "integrated"] as const),
        check: this.pick([undefined, "failed"] as const),
        ...this.#texts("task", "doing", "agent", "model"),
      }),
    );
  }

  update({ type }: Subject): ViewUpdate {
    if (type === "details") return { type, child: this.#report() };
    if (type === "diff") {
      const file = () => ({
        path: this.text(),
        remarks: [this.text()],
        added: 1,
        removed: 1,
        lines: `-1 ${this.text()}\n+1 ${this.text()}`,
      });
      return { type, diff: { files: this.#some(4, file), omitted: 2 }, caption: this.text() };
    }
    if (type === "journal") {
      return { type, lines: this.#some(9, (seq) => ({ seq, at: 0, kind: "noted", text: this.text(), tone: "bad" })) };
    }
    return { type: "thread", cwd: this.text(), dropped: 2, items: this.#some(9, (at) => [at + 2, this.#item()]) };
  }

  dialog(): Dialog {
    const kind = this.pick(["confirm", "select", "input", "editor"] as const);
    const options = this.#some(30, () => this.text());
    return { id: "", handle: "sa-1", kind, options, expiresAt: 0, ...this.#texts("title", "message", "text") };
  }

  arguments(): Fields {
    const tasks = this.pick([undefined, 7, [null, this.#texts("prompt")]]);
    return { tasks, ids: [this.text(), 4], ...this.#texts("command", "prompt", "agent") };
  }

  result(): AgentToolResult<Details> {
    const command = this.pick(["run", "spawn", "wait", "status", "steer"] as const);
    const details = { command, results: this.#some(4, () => this.#report()), waitExpired: true };
    return { content: [{ type: "text", text: this.text() }], details };
  }

  roles(): Sources {
    const value = () => ({ value: this.text(), source: { file: this.text(), line: 3 } });
    const role = () => ({
      name: this.text(),
      aliases: [this.text()],
      unusable: this.#random.oneIn(5) ? this.text() : undefined,
      values: { model: value(), thinking: value(), description: value(), instructions: value(), tools: value() },
    });
    const listing = { roles: [role(), ...this.#some(40, role)], problems: [this.text()] };
    return {
      cwd: "/a",
      models: this.#some(50, () => ({ efforts: ["off"], ...this.#texts("id", "name") })),
      parent: this.#texts("model", "effort"),
      read: () => listing,
      save: () => {
        if (this.#random.oneIn(2)) throw new Error(this.text());
      },
    };
  }

  #item(): Item {
    const type = this.pick(["user", "assistant", "tool", "tool", "note"] as const);
    if (type === "assistant") return { type, ...this.#texts("thinking", "text", "error") };
    if (type !== "tool") return { type, text: this.text() };
    const name = this.pick([
      "bash",
      "read",
      "edit",
      "write",
      "grep",
      "find",
      "ls",
      "subagent",
      "constructor",
      this.text(),
    ]);
    const args = this.pick([
      null,
      { path: 7, [this.text()]: [this.text()] },
      this.#texts("command", "path", "content", "pattern"),
    ]);
    return {
      type,
      name,
      args,
      state: this.pick(["running", "done", "failed"] as const),
      ...this.#texts("output", "diff"),
    };
  }

  #report(): ChildReport {
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0.25 };
    return {
      id: "id",
      handle: "sa-1",
      startedAt: 0,
      state: this.pick([{ status: "running" }, { status: "terminal", outcome: "failed", finishedAt: 9e9 }] as const),
      outputTruncation: { truncated: true, originalBytes: 9, retainedBytes: 1 },
      usage: { turns: 2, input: 1, output: 1, cacheRead: 0, cacheWrite: 0, totalTokens: 2, cost },
      unread: true,
      steering: [{ number: 1, message: this.text(), status: "queued" }],
      tools: [this.text()],
      notes: [this.text()],
      result: this.#texts("value"),
      ...this.#texts("prompt", "agent", "model", "output", "stderr", "errorMessage", "cwd", "reportFile"),
    };
  }

  #texts<Key extends string>(...keys: Key[]): Record<Key, string> {
    return Object.fromEntries(keys.map((key) => [key, this.text()])) as Record<Key, string>;
  }

  #some<T>(limit: number, make: (at: number) => T): T[] {
    return Array.from({ length: this.#random.below(limit) }, (_, at) => make(at));
  }
}
