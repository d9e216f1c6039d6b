// A client of another session's daemon. It says no hello, so that session's reports and cost never come here.

import { resolve } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { Client } from "./client.ts";

export function visit(journalDir: string): Client {
  // Each request reports its own failure.
  const listener = { greeting: () => [], onInbox() {}, onFailure() {} };
  return new Client({ agentDir: resolve(getAgentDir()), journalDir }, listener);
}
