// Runs one of the native programs. npm can link only one file for a command, whatever the platform.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { binaryPath, ROOT } from "../extension/client/binary.js";

/** @param {"pi-sub" | "pi-sub-inspect"} name */
export async function run(name) {
  try {
    // pi-sub loads the package from here into a Pi that does not have it installed.
    const env = { ...process.env, PI_SUB_PACKAGE: ROOT };
    const child = spawn(binaryPath(name), process.argv.slice(2), { env, stdio: "inherit" });
    process.on("SIGTERM", () => child.kill("SIGTERM"));
    process.on("SIGHUP", () => child.kill("SIGHUP"));
    // The terminal sends Ctrl+C to the program too, and its exit status says what became of that.
    process.on("SIGINT", () => {});
    await once(child, "exit");
    process.exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : child.exitCode;
  } catch (error) {
    console.error(`error: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 2;
  }
}
