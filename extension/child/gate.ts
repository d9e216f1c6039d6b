// These tools are a gated role's only way to change files. The daemon checks every call and makes every change.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { GateTool } from "../wire.ts";
import type { ChildChannel } from "./channel.ts";
import { type ChildTool, object, result } from "./tools.ts";

const string = { type: "string" };
const kinds = (...names: string[]) => ({ type: "string", enum: names });
const list = (items: object, description: string) => ({ type: "array", items, description });

const hypothesisId = { type: "integer" };
const evidence = object(
  {
    kind: kinds("file_sha256", "file_contains", "trusted_command"),
    path: string,
    sha256: string,
    text: string,
    name: string,
  },
  ["kind"],
);
const operation = object(
  { kind: kinds("write", "edit", "delete"), path: string, content: string, oldText: string, newText: string },
  ["kind", "path"],
);

const TOOLS: Record<GateTool, Pick<ChildTool, "description" | "parameters">> = {
  hypothesize: {
    description: "State the evidence that justifies a change to files. Returns a hypothesisId.",
    parameters: object(
      {
        evidence: list(
          evidence,
          "file_sha256: path, sha256. file_contains: path, text. trusted_command: name; it must exit with 0",
        ),
      },
      ["evidence"],
    ),
  },
  verify: {
    description:
      "Check a hypothesis. If all its evidence holds, returns a certificate for one commit within 30 seconds.",
    parameters: object({ hypothesisId }, ["hypothesisId"]),
  },
  commit: {
    description:
      "Apply all operations or none, if the evidence is still as certified. Paths stay inside your directory. Uses up the hypothesis.",
    parameters: object(
      {
        hypothesisId,
        certificate: string,
        operations: list(operation, "write: content. edit: oldText, which occurs once, and newText"),
        postconditions: list(evidence, "Must hold afterwards, or the change is rolled back"),
      },
      ["hypothesisId", "certificate", "operations"],
    ),
  },
  abort: {
    description: "Close a hypothesis and revoke its certificate.",
    parameters: object({ hypothesisId }, ["hypothesisId"]),
  },
};

export function registerGate(pi: ExtensionAPI, channel: ChildChannel): void {
  for (const tool of Object.keys(TOOLS) as GateTool[]) {
    const definition: ChildTool = {
      ...TOOLS[tool],
      name: `schema_${tool}`,
      label: `Schema ${tool}`,
      exposure: "model-only",
      executionMode: "sequential",
      execute: async (_id, args, _signal, _onUpdate, ctx) =>
        result(await channel.ask(ctx, { type: "gate", tool, args })),
    };
    pi.registerTool(definition);
  }
}
