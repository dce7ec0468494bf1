// Builds dist/cli, dist/dashboard and dist/functions.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import { FRAMEWORK, functionsPackage } from "./build/functions-package.ts";
import { pageBuild } from "./dashboard-page.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

/** The CommonJS packages in an ES module still expect these. */
const COMMONJS_GLOBALS = `import { createRequire as createBundleRequire } from "node:module";
const require = createBundleRequire(import.meta.url);`;

/** Each dynamic import becomes a file of its own, which is not even parsed until it is needed. */
const forNode: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "external",
};

const bundles: BuildOptions[] = [
  {
    ...forNode,
    entryPoints: ["cli/drover.ts"],
    outdir: "dist/cli",
    external: ["@google-cloud/*", "google-auth-library"],
    banner: { js: `#!/usr/bin/env node\n${COMMONJS_GLOBALS}` },
  },
  {
    ...forNode,
    entryPoints: ["functions/index.ts"],
    outdir: "dist/functions",
    external: [FRAMEWORK],
    banner: { js: `${COMMONJS_GLOBALS}\nconst __dirname = import.meta.dirname;` },
  },
  { ...pageBuild, outdir: "dist/dashboard" },
];

// Nothing is written until everything has built, so a failure leaves the last build in place.
const results = await Promise.all(bundles.map((bundle) => build({ ...bundle, absWorkingDir: root, write: false })));
const lockfile = JSON.parse(await readFile(join(root, "package-lock.json"), "utf8"));
const files = [
  ...results.flatMap(({ outputFiles }) => outputFiles).filter(({ contents }) => contents.length > 0),
  ...Object.entries(functionsPackage(lockfile)).map(([name, json]) => ({
    path: join(dist, "functions", name),
    contents: `${JSON.stringify(json, null, 2)}\n`,
  })),
];

await rm(dist, { recursive: true, force: true });
for (const { path, contents } of files) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, contents, { mode: path === join(dist, "cli", "drover.js") ? 0o755 : 0o644 });
}
