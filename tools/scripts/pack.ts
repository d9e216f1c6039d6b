import { packAll } from "../rig/packages.ts";

const [destination = "."] = process.argv.slice(2);
for (const { tarball } of await packAll(destination)) console.log(tarball);
