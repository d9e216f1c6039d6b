// What each of Pi's command-line flags means for a child. Whatever binds the parent binds the child.

import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import {
  type Args,
  type ExtensionAPI,
  type ExtensionContext,
  getPackageDir,
  parseArgs,
} from "@earendil-works/pi-coding-agent";

/** Gives the values with which a flag is repeated for a child: none, `true` for a bare flag, or one for each use. */
type Forward = (args: Args) => boolean | string[] | undefined;

/** The flag reaches the child in another way: through the environment, the launch's checks or a field of `Host`. */
const INDIRECT = "indirect";
/** The flag is about the parent's own session or screen, or ends Pi at once. */
const PARENT_ONLY = "parentOnly";

/** A child can run in another directory, so a path becomes absolute. A package source or a text stays as it is. */
const absolute = (given: string) => (existsSync(given) ? resolve(given) : given);
/** Pi gives `--api-key` to the provider of the model that it starts on. */
const forApiKey = (args: Args, value: string | undefined) => (args.apiKey && value ? [value] : undefined);

/** A test compares this with Pi's documentation, so that a new flag cannot go unnoticed. */
export const PI_FLAGS: Record<string, Forward | typeof INDIRECT | typeof PARENT_ONLY> = {
  "--no-extensions": (args) => args.noExtensions,
  "--no-mcp": (args) => args.noMcp,
  "--no-skills": (args) => args.noSkills,
  "--no-prompt-templates": (args) => args.noPromptTemplates,
  "--no-themes": (args) => args.noThemes,
  "--no-context-files": (args) => args.noContextFiles,
  "--offline": (args) => args.offline,
  "--skill": (args) => args.skills?.map(absolute),
  "--prompt-template": (args) => args.promptTemplates?.map(absolute),
  "--theme": (args) => args.themes?.map(absolute),
  "--system-prompt": (args) => (args.systemPrompt === undefined ? undefined : [absolute(args.systemPrompt)]),
  "--append-system-prompt": (args) => args.appendSystemPrompt?.map(absolute),
  "--provider": (args) => forApiKey(args, args.provider),
  "--model": (args) => forApiKey(args, args.model),
  "--models": (args) => forApiKey(args, args.models?.join(",")),
  "--api-key": INDIRECT,
  "--thinking": INDIRECT,
  "--extension": INDIRECT,
  "--tools": INDIRECT,
  "--exclude-tools": INDIRECT,
  "--no-tools": INDIRECT,
  "--no-builtin-tools": INDIRECT,
  "--approve": INDIRECT,
  "--no-approve": INDIRECT,
  "--no-session": INDIRECT,
  "--agent-dir": INDIRECT,
  "--print": PARENT_ONLY,
  "--mode": PARENT_ONLY,
  "--export": PARENT_ONLY,
  "--list-models": PARENT_ONLY,
  "--continue": PARENT_ONLY,
  "--resume": PARENT_ONLY,
  "--session": PARENT_ONLY,
  "--session-id": PARENT_ONLY,
  "--session-dir": PARENT_ONLY,
  "--fork": PARENT_ONLY,
  "--name": PARENT_ONLY,
  "--use-theme": PARENT_ONLY,
  "--tui-mode": PARENT_ONLY,
  "--verbose": PARENT_ONLY,
  "--help": PARENT_ONLY,
  "--version": PARENT_ONLY,
};

/** The fields of `Host` that come from the parent's command line. */
export function fromCommandLine(pi: ExtensionAPI, ctx: ExtensionContext) {
  const args = parseArgs(process.argv.slice(2));
  const own = Object.entries(PI_FLAGS).flatMap(([flag, forward]) => {
    const values = typeof forward === "function" && forward(args);
    return values === true ? [flag] : (values || []).flatMap((value) => [flag, value]);
  });
  return {
    flags: [...own, ...extensionFlags(args, pi, ctx)],
    extensions: args.extensions?.map(absolute) ?? [],
    apiKey: args.apiKey,
    excludedTools: args.excludeTools ?? [],
    refusesProjects: args.projectTrustOverride === false,
  };
}

function extensionFlags(args: Args, pi: ExtensionAPI, ctx: ExtensionContext): string[] {
  const flags = new Map(isPisCommandLine() ? args.unknownFlags : []);
  const isPlanning = planMode(pi, ctx);
  if (isPlanning) flags.set("plan", true);
  else if (isPlanning === false) flags.delete("plan");
  return [...flags]
    .filter(([name]) => !(`--${name}` in PI_FLAGS))
    .map(([name, value]) =>
      typeof value === "string" ? `--${name}=${/^\.\.?\//.test(value) ? absolute(value) : value}` : `--${name}`,
    );
}

/** When another program embeds Pi, flags that Pi does not know are that program's, and would stop a child. */
function isPisCommandLine(): boolean {
  const program = process.argv[1];
  return (
    program !== undefined && existsSync(program) && realpathSync(program).startsWith(realpathSync(getPackageDir()))
  );
}

/** Pi's own plan mode can be switched with `/plan` after the start. It then notes its state in the session. */
function planMode(pi: ExtensionAPI, ctx: ExtensionContext): boolean | undefined {
  const entry = ctx.sessionManager.getEntries().findLast((it) => it.type === "custom" && it.customType === "plan-mode");
  const state: { enabled?: unknown; todos?: unknown } = Object(entry?.type === "custom" && entry.data);
  const isPisOwn = Array.isArray(state.todos) && pi.getCommands().some(({ name }) => name === "plan");
  return isPisOwn ? state.enabled === true : undefined;
}
