// The tool that searches roles. A model has it only when there are too many roles to list in every request.

import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TUnsafe } from "typebox";
import { type DescribedRole, FIND_ROLES } from "./description.ts";

const PAGE_SIZE = 10;
const MAX_QUERY_WORDS = 32;

type Parameters = TUnsafe<{ query?: string; page?: number }>;

/** `read` gives the roles that the caller may launch now. */
export function findRolesTool(read: (ctx: ExtensionContext) => readonly DescribedRole[]): ToolDefinition<Parameters> {
  const properties = {
    query: { type: "string", description: "Words for the kind of work, or a role's name. Empty lists all" },
    page: { type: "integer", description: "Default 1" },
  };
  return {
    name: FIND_ROLES,
    label: "Find roles",
    description: "Search the installed subagent roles, and read their descriptions.",
    parameters: { type: "object", properties, required: [] } as unknown as Parameters,
    exposure: "model-only",
    prepareArguments(given) {
      const { query, page }: { query?: unknown; page?: unknown } = given ?? {};
      return { query: String(query ?? ""), page: Math.max(1, Math.trunc(Number(page)) || 1) };
    },
    async execute(_id, { query = "", page = 1 }, _signal, _onUpdate, ctx) {
      return { content: [{ type: "text", text: searchRoles(read(ctx), query, page) }], details: undefined };
    },
  };
}

export function searchRoles(roles: readonly DescribedRole[], query: string, page: number): string {
  const found = ranked(roles, query);
  if (found.length === 0)
    return `No role matches.\nhint: try other words, or an empty query to list all ${roles.length}`;
  const pages = Math.ceil(found.length / PAGE_SIZE);
  const at = Math.min(page, pages);
  const lines = found.slice((at - 1) * PAGE_SIZE, at * PAGE_SIZE).map((role) => `${role.name}: ${role.description}`);
  const more = at < pages ? [`Page ${at} of ${pages}. For more, repeat the call with page ${at + 1}.`] : [];
  return [...lines, ...more].join("\n");
}

/** A word counts for more the fewer roles have it, and for more in a name than in a description. */
function ranked(roles: readonly DescribedRole[], query: string): readonly DescribedRole[] {
  const wanted = query.trim().toLowerCase();
  const words = [...new Set(wanted.match(/[\p{L}\p{N}+#]+/gu))].slice(0, MAX_QUERY_WORDS);
  if (words.length === 0) return roles;
  const scored = roles.map((role) => ({ role, score: role.name === wanted ? Number.MAX_SAFE_INTEGER : 0 }));
  for (const pattern of words.map(patternOf)) {
    const weights = roles.map((role) => (pattern.test(role.name) ? 3 : 0) + (pattern.test(role.description) ? 1 : 0));
    const rarity = Math.log(1 + roles.length / Math.max(1, weights.filter(Boolean).length));
    for (const [at, entry] of scored.entries()) entry.score += (weights[at] ?? 0) * rarity;
  }
  const matching = scored.filter(({ score }) => score > 0);
  return matching.sort((a, b) => b.score - a.score).map(({ role }) => role);
}

/** `testing` finds `tests`, but `go` does not find `good`. Other scripts match anywhere, as some have no spaces. */
function patternOf(word: string): RegExp {
  const stem = word.replace(/(?<=[a-z]{4})(ing|ers?|ors?|ions?|ity|ies|ed|es|e|s|y)$/, "").replaceAll("+", "\\+");
  if (!/^[a-z0-9+#]+$/.test(word)) return new RegExp(stem, "i");
  return new RegExp(`(?<![a-z0-9])${stem}${word.length <= 3 ? "s?(?![a-z0-9])" : ""}`, "i");
}
