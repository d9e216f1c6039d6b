// The description of the tool's `agent` field. It is sent with every request, so it is short and bounded.

import type { RoleSummary } from "../client/overview.ts";

const LEAD = "A role, which sets tools, model and instructions. ";
const MAX_BYTES = 3000;
/** Each role gets the most of these that leaves room for all. */
const DESCRIPTION_BYTES = [300, 200, 120, 80, 50, 0];

/** Equal roles give equal text. Call it once a session: any change to a tool empties the provider's cache. */
export function describeRoles(roles: readonly RoleSummary[]): string {
  const fits = (text: string) => Buffer.byteLength(text) <= MAX_BYTES;
  const described = (bytes: number) =>
    roles.map(({ name, description }) => (bytes && description ? `${name}: ${clip(description, bytes)}` : name));
  return DESCRIPTION_BYTES.map((bytes) => LEAD + described(bytes).join("; ")).find(fits) ?? firstNames(roles);
}

function firstNames(roles: readonly RoleSummary[]): string {
  const rest = (count: number) => `and ${count} more`;
  let room = MAX_BYTES - Buffer.byteLength(LEAD + rest(roles.length));
  const shown = roles
    .map(({ name }) => `${name}; `)
    .filter((name) => {
      room -= Buffer.byteLength(name);
      return room >= 0;
    });
  return LEAD + shown.join("") + rest(roles.length - shown.length);
}

function clip(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - Buffer.byteLength("…")));
  return `${text.slice(0, read).trimEnd()}…`;
}
