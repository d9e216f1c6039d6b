// The views without a Pi around them: Pi's real renderer, theme and keys, on a terminal that goes nowhere.

import { initTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { getKeybindings, type Terminal, TuiAltScreen } from "@earendil-works/pi-tui";
import type { Stage } from "../../extension/ui/overlay.ts";
import type { Daemon } from "../../extension/ui/subscription.ts";
import type { Reply, Request, Row, Subject, ViewUpdate } from "../../extension/wire.ts";

export function createStage(size: { columns: number; rows: number }, themeName = "dark"): Stage {
  initTheme(themeName);
  // Pi exports the class, and keeps the instance here.
  const theme: Theme = Reflect.get(globalThis, Symbol.for("@earendil-works/pi-coding-agent:theme"));
  const terminal = new Proxy(size, { get: (_, key) => Reflect.get(size, key) ?? ignore }) as Terminal;
  return { tui: new TuiAltScreen(terminal), theme, keys: getKeybindings(), close: ignore };
}

function ignore(): void {}

/** Answers each new subscription with `whole`, and later with whatever is pushed. */
export class ScriptedDaemon implements Daemon {
  readonly #whole: (subject: Subject) => ViewUpdate;
  #subscription = "";
  #answer: (reply: Reply) => void = ignore;

  constructor(whole: (subject: Subject) => ViewUpdate) {
    this.#whole = whole;
  }

  async request(request: Request): Promise<Reply> {
    if (request.type !== "look") throw new Error(`unexpected ${request.type}`);
    if (request.subscription === this.#subscription) return new Promise((answer) => (this.#answer = answer));
    this.#subscription = request.subscription;
    return { type: "update", update: this.#whole(request.subject), isWhole: true };
  }

  push(update: ViewUpdate): void {
    this.#answer({ type: "update", update, isWhole: false });
  }
}

export function row(number: number, fields: Partial<Row> = {}): Row {
  return {
    id: `id-${number}`,
    handle: `sa-${number}`,
    request: "request",
    agent: "scout",
    task: `Module ${number}: find every caller that ignores an error, and list them by file`,
    model: "scripted/plain",
    standing: "running",
    doing: "read src/main.ts",
    startedAt: Date.now() - 5000,
    tokens: 12_000,
    cost: 0.04,
    unread: false,
    listed: true,
    canResume: false,
    hasInbox: false,
    hasKeptWork: false,
    ...fields,
  };
}
