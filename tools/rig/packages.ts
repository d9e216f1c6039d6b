// The npm packages: a small main one, and one with the programs for each platform.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BUILT, PLATFORM_PACKAGE, ROOT } from "../../extension/client/binary.js";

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

/**
 * Only the published manifest names the platform packages. In the repository's, they would give an installation from
 * git the programs of some release instead of its own commit's.
 */
export function packMain(destination: string): Packed {
  const optionalDependencies = Object.fromEntries(
    PLATFORMS.map((platform) => [`${own.name}-${platform}`, own.version]),
  );
  const files = ["README.md", ...own.files.map((pattern: string) => pattern.split("/")[0])];
  return pack(
    { ...own, optionalDependencies },
    files.map((file) => [join(ROOT, file), file]),
    destination,
  );
}

export function packPlatform(destination: string): Packed {
  const { platform, arch } = process;
  const description = `The programs of ${own.name} for ${platform} on ${arch}.`;
  const manifest = { name: PLATFORM_PACKAGE, version: own.version, description, license: own.license };
  const programs = ["pi-subd", "pi-sub-inspect"].map((name): Copy => [join(BUILT, name), `bin/${name}`]);
  return pack({ ...manifest, os: [platform], cpu: [arch], preferUnplugged: true }, programs, destination);
}

type Copy = [from: string, to: string];

function pack(manifest: Manifest, copies: Copy[], destination: string): Packed {
  const staging = mkdtempSync(join(tmpdir(), "pi-pack-"));
  try {
    const license: Copy = [join(ROOT, "LICENSE"), "LICENSE"];
    for (const [from, to] of [license, ...copies]) cpSync(from, join(staging, to), { recursive: true });
    writeFileSync(join(staging, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    const args = ["pack", "--silent", "--pack-destination", destination];
    return {
      manifest,
      tarball: join(destination, execFileSync("npm", args, { cwd: staging, encoding: "utf8" }).trim()),
    };
  } finally {
    rmSync(staging, { recursive: true });
  }
}
