// Bundles an extension for the npm package. Pi's loader spends over a millisecond on each file and compiles all of them
// at every start, so it gets only a few lines. They have Node load the bundle, whose compiled code Node caches.

import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { build, type Plugin } from "esbuild";
import { ROOT } from "../../extension/client/binary.js";

/** Writes the loader to `outfile`, and the bundle beside it. */
export async function bundle(entry: string, outfile: string): Promise<void> {
  const bundled = outfile.replace(/\.ts$/, ".cjs");
  const { metafile } = await build({
    entryPoints: [entry],
    outfile: bundled,
    absWorkingDir: ROOT,
    bundle: true,
    metafile: true,
    platform: "node",
    format: "cjs",
    packages: "external",
    supported: { "dynamic-import": false },
    plugins: [keepUrls(dirname(entry))],
    // The parentheses make V8 compile the function at once, so that it is in the cache.
    banner: { js: "module.exports = (function (require, entryUrl, module) {" },
    footer: { js: "return module.exports.default;\n});" },
  });
  const imports = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  const fromPi = [...new Set(imports)].filter((name) => !name.startsWith("node:"));
  writeFileSync(outfile, loader(basename(bundled), fromPi));
}

/** A module finds files by its own URL, so in the bundle it keeps the URL that it would have had. */
function keepUrls(folder: string): Plugin {
  return {
    name: "keep-urls",
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.[jt]s$/ }, ({ path }) => {
        const url = `new URL(${JSON.stringify(relative(folder, path))}, entryUrl).href`;
        return { contents: readFileSync(path, "utf8").replaceAll("import.meta.url", url), loader: "ts" };
      }),
  };
}

/** Only Pi's loader can resolve Pi's own packages, so they are imported here and handed to the bundle. */
function loader(bundled: string, fromPi: string[]): string {
  return `import { createRequire } from "node:module";

export default async function (pi) {
  const fromPi = { ${fromPi.map((name) => `"${name}": await import("${name}")`).join(", ")} };
  const load = createRequire(import.meta.url);
  // After an upgrade, /reload must read the new file.
  delete load.cache[load.resolve("./${bundled}")];
  return load("./${bundled}")((name) => fromPi[name] ?? load(name), import.meta.url, {})(pi);
}
`;
}
