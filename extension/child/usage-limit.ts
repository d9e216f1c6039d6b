// Finds out whether a failed request met a usage limit, and when that resets. Pi's failed message says neither, so the
// time is taken from the response's headers, the provider's own event or the error's words.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { isObject } from "../tools/arguments.ts";

export interface UsageLimit {
  /** Unix time in milliseconds, if the provider said. */
  resetsAt: number | null;
}

const SAYS_USAGE_LIMIT = /usage[ _]limit/i;
const SAYS_RATE_LIMIT = /\b429\b|rate[ _]limit|resource_exhausted|quota/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Returns a test of the latest request's error message. */
export function watchUsageLimits(pi: ExtensionAPI): (error: string | undefined) => UsageLimit | undefined {
  let resetsAt: number | undefined;
  pi.on("turn_start", () => {
    resetsAt = undefined;
  });
  pi.on("after_provider_response", ({ status, headers }) => {
    resetsAt = status === 429 ? fromHeaders(headers, Date.now()) : undefined;
  });
  pi.on("provider_stream_event", ({ data }) => {
    if (isObject(data) && isObject(data.error))
      resetsAt = fromWords(JSON.stringify(data.error), Date.now()) ?? resetsAt;
  });
  return (error = "") => {
    const isLimit = SAYS_USAGE_LIMIT.test(error);
    const time = resetsAt ?? (isLimit || SAYS_RATE_LIMIT.test(error) ? fromWords(error, Date.now()) : undefined);
    return isLimit || time !== undefined ? { resetsAt: time === undefined ? null : Math.ceil(time) } : undefined;
  };
}

export function fromHeaders(given: Record<string, string>, now: number): number | undefined {
  const headers = new Headers(given);
  const number = (name: string) => Number(headers.get(name) || Number.NaN);
  const isFull = (window: string) => number(`x-codex-${window}-used-percent`) >= 100;
  const isRejected = headers.get("anthropic-ratelimit-unified-status") === "rejected";
  return [
    isRejected ? number("anthropic-ratelimit-unified-reset") * 1000 : Number.NaN,
    number(`x-codex-${isFull("secondary") ? "secondary" : "primary"}-reset-at`) * 1000,
    now + number("retry-after-ms"),
    now + number("retry-after") * 1000,
    Date.parse(headers.get("retry-after") ?? ""),
  ].find(Number.isFinite);
}

export function fromWords(text: string, now: number): number | undefined {
  const epoch = /"resets_at":\s*(\d{10})\b/.exec(text)?.[1];
  const seconds = /"resets_in_seconds":\s*(\d+)/.exec(text)?.[1];
  if (epoch || seconds) return epoch ? Number(epoch) * 1000 : now + Number(seconds) * 1000;
  const span = /(?:try again|retry|resets?) (?:in|after) ~?((?:[\d.]+ ?[a-z]+ ?){1,3})/i.exec(text)?.[1] ?? "";
  const parts = [...span.toLowerCase().matchAll(/(\d+(?:\.\d+)?) ?(ms|[smhd])/g)];
  const ms = parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
  return parts.length > 0 ? now + ms : undefined;
}
