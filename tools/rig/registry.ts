// An npm registry on loopback that holds only the given packages.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Packed } from "./packages.ts";

export async function startRegistry(packages: Packed[]): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    const [, name, file] = request.url?.split("/") ?? [];
    const found = packages.find(({ manifest }) => manifest.name === name);
    if (!found) return void response.writeHead(404).end("{}");
    const [{ manifest }, bytes] = [found, readFileSync(found.tarball)];
    if (file) return void response.end(bytes);
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    const dist = { integrity, tarball: `${url}${name}/-/${name}-${manifest.version}.tgz` };
    const versions = { [manifest.version]: { ...manifest, dist } };
    // pnpm holds back a version that is less than a day old.
    const time = { [manifest.version]: new Date(0).toISOString() };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ name, "dist-tags": { latest: manifest.version }, versions, time }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return { url, close: () => server.close().closeAllConnections() };
}
