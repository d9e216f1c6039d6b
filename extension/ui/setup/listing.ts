// The roles as `pi-sub-inspect roles` resolves them.

import { inspectInSession, type RoleContext } from "../../client/config.ts";

export interface RoleValue {
  value: string | number | boolean | string[] | null;
  /** `null` is built in. */
  source: { file: string; line: number | null } | null;
}

export interface ListedRole {
  name: string;
  aliases: string[];
  unusable?: string;
  /** The model that its `model` stands for, unless that is the parent's. */
  runsOn?: string;
  values: Partial<Record<string, RoleValue>>;
}

export interface RoleListing {
  roles: ListedRole[];
  problems: string[];
}

interface Problem {
  file: string;
  line: number | null;
  cause: string;
}

export function readRoles(ctx: RoleContext): RoleListing {
  const listing: {
    roles: { name: string; aliases: string[]; unusable?: Problem; runsOn?: string }[];
    problems: Problem[];
  } = JSON.parse(inspectInSession(ctx, ["roles", "--json"]));
  const inWords = ({ file, line, cause }: Problem) => `${file}${line === null ? "" : `, line ${line}`}: ${cause}`;
  return {
    roles: listing.roles.map(({ name, aliases, unusable, runsOn, ...values }) => {
      return { name, aliases, unusable: unusable && inWords(unusable), runsOn, values };
    }),
    problems: listing.problems.map(inWords),
  };
}

export function describeRoles(ctx: RoleContext): string {
  return inspectInSession(ctx, ["roles"])
    .replace(/^hint: --project.*$/m, "")
    .trimEnd();
}
