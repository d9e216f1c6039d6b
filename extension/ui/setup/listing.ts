// The roles as `pi-sub-inspect roles` resolves them.

import { type Project, projectFlag } from "../../client/config.ts";
import { inspectSync } from "../../client/inspect.ts";

export interface RoleValue {
  value: string | number | boolean | string[] | null;
  /** `null` is built in. */
  source: { file: string; line: number | null } | null;
}

export interface ListedRole {
  name: string;
  aliases: string[];
  unusable?: string;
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

export function readRoles(project: Project): RoleListing {
  const listing: { roles: { name: string; aliases: string[]; unusable?: Problem }[]; problems: Problem[] } = JSON.parse(
    list(project, "--json"),
  );
  const inWords = ({ file, line, cause }: Problem) => `${file}${line === null ? "" : `, line ${line}`}: ${cause}`;
  return {
    roles: listing.roles.map(({ name, aliases, unusable, ...values }) => {
      return { name, aliases, unusable: unusable && inWords(unusable), values };
    }),
    problems: listing.problems.map(inWords),
  };
}

export function describeRoles(project: Project): string {
  return list(project)
    .replace(/^hint: --project.*$/m, "")
    .trimEnd();
}

function list(project: Project, ...flags: string[]): string {
  return inspectSync(["roles", ...flags, ...projectFlag(project)], { findingsAreFine: true });
}
