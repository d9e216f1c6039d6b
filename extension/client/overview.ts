// Generated from src/roles/overview.rs. To refresh it: UPDATE_GENERATED=1 cargo test
// biome-ignore-all format: generated

export type Overview = { toolset: Toolset, waitAgentEnabled: boolean, userInputRouting: InputRouting, haltOnEscape: boolean, warmStart: boolean, writerLease: boolean, 
/**
 * Whether any role has an inbox.
 */
hasMessaging: boolean, 
/**
 * Those that are advertised and can be launched, by name.
 */
roles: Array<RoleSummary>, 
/**
 * A settings file is broken. The values here are then the defaults, and no launch succeeds.
 */
isBroken: boolean, problems: Array<string>, ignored: Array<string>, 
/**
 * What the project may change only once the user has trusted it, after a line that says how.
 */
heldBack: Array<string>, };

export type RoleSummary = { name: string, 
/**
 * One line.
 */
description: string, group: RoleGroup, };

export type RoleGroup = "builtIn" | "project" | "user" | "imported";

export type SessionFacts = { cwd: string | null, 
/**
 * Each is `provider/model-id`.
 */
models: Array<string> | null, scopedModels: Array<string> | null, model: string | null, };

export type Toolset = "native" | "roles" | "delegate" | "codex";

export type InputRouting = "host" | "mailbox";
