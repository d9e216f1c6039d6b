import { packMain, packPlatform } from "../rig/packages.ts";

const [destination = "."] = process.argv.slice(2);
for (const pack of [packPlatform, packMain]) console.log(pack(destination).tarball);
