// Holds a child at a point in its life for as long as `hold-POINT` exists in its directory.

import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default async function gates(pi: ExtensionAPI): Promise<void> {
  if (!process.env.PI_SUBAGENT_RUN_ID) return;
  await pass("load");
  pi.on("before_agent_start", () => pass("preflight"));
  pi.on("agent_settled", () => pass("settled"));
  pi.on("session_shutdown", () => pass("shutdown"));
}

async function pass(point: string): Promise<undefined> {
  if (existsSync(`hold-${point}`)) writeFileSync(`held-${point}`, "");
  while (existsSync(`hold-${point}`)) await sleep(10);
}
