import { fileURLToPath } from "node:url";
import type { BuildOptions } from "esbuild";

/** Given an `outdir`, writes the main.js and main.css that the dashboard serves. */
export const pageBuild: BuildOptions = {
  entryPoints: [fileURLToPath(new URL("../cli/dashboard/page/main.tsx", import.meta.url))],
  bundle: true,
  minify: true,
  format: "esm",
  platform: "browser",
  target: "es2022",
};
