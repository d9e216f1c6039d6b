// The description of the tool's `agent` field. It is sent with every request, so it does not grow with the roles.

import type { RoleGroup } from "../client/overview.ts";

export const FIND_ROLES = "find_roles";

export interface DescribedRole {
  name: string;
  description: string;
  group?: RoleGroup;
}

const LEAD = "A role. ";
const MORE = `There are more roles: ${FIND_ROLES} searches them`;
const GROUPS: (RoleGroup | undefined)[] = ["builtIn", "project", "user", "imported", undefined];
const MAX_LISTED = 24;
const MAX_BYTES = 3000;
/** Each role gets the most of these that leaves room for all. */
const DESCRIPTION_BYTES = [300, 200, 120, 80];

/** Whole groups are listed, as far as they fit, so the text is the same however large a group is that does not. */
function listed(roles: readonly DescribedRole[]): DescribedRole[] {
  const groups = new Set<RoleGroup | undefined>();
  const members = () => roles.filter(({ group }) => groups.has(group));
  for (const group of GROUPS) {
    groups.add(group);
    if (members().length > MAX_LISTED) groups.delete(group);
  }
  return members();
}

/** Whether the model needs the tool that searches roles. */
export function hasUnlistedRoles(roles: readonly DescribedRole[]): boolean {
  return roles.length > MAX_LISTED;
}

/** Equal roles give equal text. Call it once a session: any change to a tool empties the provider's cache. */
export function describeRoles(roles: readonly DescribedRole[]): string {
  const shown = listed(roles);
  const described = (bytes: number) => {
    const items = shown.map(({ name, description }) => (description ? `${name}: ${clip(description, bytes)}` : name));
    return LEAD + [...items, ...(hasUnlistedRoles(roles) ? [MORE] : [])].join("; ");
  };
  // A name has at most 64 bytes, so the shortest descriptions always fit.
  return DESCRIPTION_BYTES.map(described).find((text) => Buffer.byteLength(text) <= MAX_BYTES) ?? described(50);
}

function clip(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - Buffer.byteLength("…")));
  return `${text.slice(0, read).trimEnd()}…`;
}
