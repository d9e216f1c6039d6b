// `/subagents doctor`. Each check stands alone, so one that fails hides none of the others.

import { execFileSync } from "node:child_process";
import { accessSync, constants, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";
import { binaryPath, howToGetPrograms, ROOT, startFailure } from "../client/binary.js";
import { type RoleContext, readConfig } from "../client/config.ts";

const MAX_LISTED = 20;

export async function doctor(project: RoleContext): Promise<string> {
  const { name, version }: { name: string; version: string } = JSON.parse(
    readFileSync(join(ROOT, "package.json"), "utf8"),
  );
  const facts = [
    `${name} ${version}, Pi ${VERSION}, Node ${process.versions.node}, ${process.platform} ${process.arch}`,
  ];
  const problems: string[] = [];
  const ignored: string[] = [];
  const heldBack: string[] = [];
  const check = (title: string, look: () => string) => {
    try {
      facts.push(`${title}: ${look()}`);
    } catch (error) {
      problems.push(`${title}: ${error instanceof Error ? error.message : error}`);
    }
  };
  check("Daemon", () => binary("pi-subd", version));
  check("Inspector", () => binary("pi-sub-inspect", version));
  check("Store", store);
  facts.push(
    `Project: ${project.cwd}, ${project.isProjectTrusted() ? "whose settings and roles are read" : "not trusted, so its files are not read"}`,
  );
  check("Roles", () => {
    const config = readConfig(project);
    problems.push(...config.problems);
    ignored.push(...config.ignored);
    heldBack.push(...config.heldBack);
    if (config.isBroken) return "none can be launched until the settings file below is corrected";
    return `${listed(config.roles.map((role) => role.name)).join(", ") || "none"} (${config.toolset} toolset)`;
  });
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [title, ...listed(lines).map((line) => `  ${line.replaceAll("\n", "\n  ")}`)] : [];
  const verdict = problems.length > 0 ? section("Problems:", problems) : ["No problems."];
  return [...facts, ...section("Ignored:", ignored), ...section("Held back:", heldBack), ...verdict].join("\n");
}

function listed(items: string[]): string[] {
  return items.length > MAX_LISTED ? [...items.slice(0, MAX_LISTED), `and ${items.length - MAX_LISTED} more`] : items;
}

function binary(name: "pi-subd" | "pi-sub-inspect", wanted: string): string {
  const [path, failure] = [binaryPath(name), startFailure(name)];
  if (failure) throw failure;
  const found = execFileSync(path, ["--version"], { encoding: "utf8", stdio: "pipe", timeout: 10_000 }).trim();
  if (found === `${name} ${wanted}`) return path;
  throw new Error(`${path} is ${found}, not ${wanted}\nhint: ${howToGetPrograms()}`);
}

function store(): string {
  const dir = join(getAgentDir(), "subagents");
  const journals = join(dir, "journals");
  accessSync([journals, dir].find(existsSync) ?? getAgentDir(), constants.R_OK | constants.W_OK | constants.X_OK);
  const count = existsSync(journals) ? readdirSync(journals).length : 0;
  const held = count === 1 ? "1 journal" : `${count} journals`;
  return `${dir}, writable, ${count > 0 ? `${held}; /subagents audit looks inside` : "empty"}`;
}
