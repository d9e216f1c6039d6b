#!/usr/bin/env node
// Runs the native program. npm can link only one file, whatever the platform.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { binaryPath } from "../extension/client/binary.js";

try {
  const child = spawn(binaryPath("pi-sub-inspect"), process.argv.slice(2), { stdio: "inherit" });
  process.on("SIGTERM", () => child.kill());
  await once(child, "exit");
  process.exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : child.exitCode;
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 2;
}
