// The package's entry point. Pi names an extension after the folder of this file, so it lies at the top.

export { default } from "./extension/index.ts";
