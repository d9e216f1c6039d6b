// Node can deadlock as it exits, when it joins a compiler thread that is waiting for a garbage collection. A Pi that we
// have dismissed therefore skips that last step, which also brings its report a few milliseconds sooner.

import { flushCompileCache } from "node:module";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** Node calls `reallyExit` after every `exit` listener, so Pi and its extensions have all shut down by then. */
export function exitAtOnceWhenDismissed(pi: ExtensionAPI): void {
  pi.on("session_shutdown", () => {
    if (!process.stdin.readableEnded) return;
    const reallyExit = () => {
      flushCompileCache();
      process.kill(process.pid, "SIGKILL");
    };
    Object.assign(process, { reallyExit });
  });
}
