// Who is measured, and how each spells a launch.

import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PLATFORM_PACKAGE } from "../../extension/client/binary.js";
import type { ToolCall } from "../rig/model.ts";
import { installMain, stagePlatform } from "../rig/packages.ts";

export const NAMES = ["bare", "ours", "nicobailon", "tintinweb"] as const;
export type Name = (typeof NAMES)[number];

export interface Product {
  /** `peers` is the folder that the peers are installed in. */
  dir(peers: string): string;
  foreground(task: string): ToolCall;
  background(task: string): ToolCall;
  /** Runs the tasks one after another. This and `isolated` are measured only for this package. */
  workflow?(tasks: string[]): ToolCall;
  isolated?(task: string): ToolCall;
  /** How it starts a process of its own for a child, from nothing. Absent if it never does. */
  cold?: { call(task: string): ToolCall; files: Record<string, object> };
}

export interface Contender {
  name: Name;
  label: string;
  /** Absent for bare Pi, whose children the benchmark starts itself. */
  product?: Product;
}

const PEERS = {
  nicobailon: { name: "pi-subagents", version: "0.88.1" },
  tintinweb: { name: "@tintinweb/pi-subagents", version: "0.19.0" },
};

/** The tools that the peers' children have by default. */
const tools = ["read", "bash", "edit", "write"];
const ours =
  (command: string) =>
  (prompt: string): ToolCall => ["subagent", { command, prompt, tools }];
const delegate =
  (async: boolean) =>
  (task: string): ToolCall => ["subagent", { agent: "delegate", task, async }];
const agent =
  (run_in_background: boolean) =>
  (prompt: string): ToolCall => [
    "Agent",
    { subagent_type: "general-purpose", description: "Bench task", prompt, run_in_background },
  ];

export const CONTENDERS: Contender[] = [
  { name: "bare", label: "Bare Pi" },
  {
    name: "ours",
    label: "This package",
    product: {
      dir: (peers) => join(peers, "ours/node_modules/pi-subagents-journal"),
      foreground: ours("run"),
      background: ours("spawn"),
      workflow: (args) => [
        "subagent",
        { command: "workflow", script: "for (const task of args) await agent(task)", args },
      ],
      isolated: (prompt) => ["subagent", { command: "spawn", prompt, tools, isolation: "worktree" }],
      cold: { call: ours("spawn"), files: { "agent/subagents.json": { warmStart: false } } },
    },
  },
  {
    name: "nicobailon",
    label: `${PEERS.nicobailon.name} ${PEERS.nicobailon.version}`,
    product: {
      dir: (peers) => join(peers, "node_modules", PEERS.nicobailon.name),
      foreground: delegate(false),
      background: delegate(true),
      cold: { call: delegate(true), files: {} },
    },
  },
  {
    name: "tintinweb",
    label: `${PEERS.tintinweb.name} ${PEERS.tintinweb.version}`,
    product: {
      dir: (peers) => join(peers, "node_modules", PEERS.tintinweb.name),
      foreground: agent(false),
      background: agent(true),
    },
  },
];

/** This package is measured as its npm packages hold it, like the peers. */
export async function installOurs(dir: string): Promise<void> {
  rmSync(join(dir, "ours"), { recursive: true, force: true });
  await installMain(join(dir, "ours/node_modules/pi-subagents-journal"));
  await stagePlatform(join(dir, "ours/node_modules", PLATFORM_PACKAGE));
}

/** With the flag that `pi install` uses. Outside this checkout, a peer cannot borrow its `node_modules`. */
export function installPeers(contenders: Contender[], dir: string): void {
  if (contenders.every(({ product }) => !product || existsSync(product.dir(dir)))) return;
  const packages = Object.values(PEERS).map(({ name, version }) => `${name}@${version}`);
  const flags = ["--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", "--prefix", dir, ...flags, ...packages], { stdio: ["ignore", "ignore", "inherit"] });
}
