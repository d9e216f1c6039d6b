// The npm packages: a small main one, and one with the programs for each platform.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BUILT, PLATFORM_PACKAGE, PROGRAMS, ROOT } from "../../extension/client/binary.js";
import { bundle } from "./bundle.ts";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

export interface Manifest {
  name: string;
  version: string;
  [field: string]: unknown;
}

export interface Packed {
  manifest: Manifest;
  tarball: string;
}

const {
  devDependencies: _tools,
  allowScripts: _scripts,
  ...own
} = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const ENTRIES = ["index.ts", "extension/child/index.ts"];

/**
 * Writes the main package into `dir`. Only its manifest names the platform packages. In the repository's, they would
 * give an installation from git the programs of some release instead of its own commit's.
 */
async function stageMain(dir: string): Promise<Manifest> {
  const optionalDependencies = Object.fromEntries(
    PLATFORMS.map((platform) => [`${own.name}-${platform}`, own.version]),
  );
  const files: string[] = ["README.md", ...own.files.map((pattern: string) => pattern.split("/")[0])];
  for (const file of files) cpSync(join(ROOT, file), join(dir, file), { recursive: true });
  for (const entry of ENTRIES) await bundle(join(ROOT, entry), join(dir, entry));
  return describe(dir, { ...own, files: [...own.files, "index.cjs"], optionalDependencies });
}

/** Puts the main package into `dir` by way of its tarball, so that it has only the files that npm would publish. */
export async function installMain(dir: string): Promise<void> {
  mkdirSync(dir, { recursive: true });
  const { tarball } = await pack(stageMain, dir);
  execFileSync("tar", ["-xzf", tarball, "-C", dir, "--strip-components=1"]);
  rmSync(tarball);
}

export async function stagePlatform(dir: string): Promise<Manifest> {
  const { platform, arch } = process;
  for (const name of PROGRAMS) cpSync(join(BUILT, name), join(dir, "bin", name));
  const description = `The programs of ${own.name} for ${platform} on ${arch}.`;
  const manifest = { name: PLATFORM_PACKAGE, version: own.version, description, license: own.license };
  return describe(dir, { ...manifest, os: [platform], cpu: [arch], preferUnplugged: true });
}

/** Returns the platform package and then the main one. */
export async function packAll(destination: string): Promise<Packed[]> {
  return [await pack(stagePlatform, destination), await pack(stageMain, destination)];
}

function describe(dir: string, manifest: Manifest): Manifest {
  cpSync(join(ROOT, "LICENSE"), join(dir, "LICENSE"));
  writeFileSync(join(dir, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  return manifest;
}

async function pack(stage: (dir: string) => Promise<Manifest>, destination: string): Promise<Packed> {
  const staging = mkdtempSync(join(tmpdir(), "pi-pack-"));
  try {
    const manifest = await stage(staging);
    const args = ["pack", "--silent", "--pack-destination", destination];
    return {
      manifest,
      tarball: join(destination, execFileSync("npm", args, { cwd: staging, encoding: "utf8" }).trim()),
    };
  } finally {
    rmSync(staging, { recursive: true });
  }
}
