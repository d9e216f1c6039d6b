// Carries a session's client across `/reload`. The daemon stops a client's children when its last connection closes,
// so the old extension leaves its connection open until the new one has connected under the same id.

/** If the package was removed or no longer loads, its children are stopped after this long. */
const ADOPTION_LIMIT_MS = 60_000;

/** The two sides can be different versions of this package, so fields are only ever added. */
export interface Handover {
  journalDir: string;
  clientId: string;
  /** When the old extension stopped listening. */
  at: number;
  /** Closes the old connection. */
  release(): void;
}

// Pi evaluates every module again, and only `globalThis` survives.
const KEY = Symbol.for("pi-subagents-journal.handovers");
const shared: typeof globalThis & { [KEY]?: Map<string, { handover: Handover; timer: NodeJS.Timeout }> } = globalThis;

export function leaveHandover(handover: Handover): void {
  const timer = setTimeout(() => takeHandover(handover.journalDir)?.release(), ADOPTION_LIMIT_MS).unref();
  shared[KEY] ??= new Map();
  shared[KEY].set(handover.journalDir, { handover, timer });
}

export function takeHandover(journalDir: string): Handover | undefined {
  const left = shared[KEY]?.get(journalDir);
  shared[KEY]?.delete(journalDir);
  clearTimeout(left?.timer);
  return left?.handover;
}
