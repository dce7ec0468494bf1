// Builds dist/, which needs no other package: the command, the dashboard, the functions and what they load by name.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import { FRAMEWORK, functionsPackage } from "./build/functions-package.ts";
import { NOTICES_FILE, noticesOf } from "./build/notices.ts";
import { proxyAgentExport } from "./build/proxy-agent.ts";
import { VENDORED } from "./build/vendored.ts";
import { pageBuild } from "./dashboard-page.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

/** The CommonJS packages in an ES module still expect these. */
const COMMONJS_GLOBALS = `import { createRequire as createBundleRequire } from "node:module";
const require = createBundleRequire(import.meta.url);
const __dirname = import.meta.dirname;`;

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
  banner: { js: COMMONJS_GLOBALS },
  plugins: [proxyAgentExport],
};

/** By their folders in dist/. */
const bundles: [string, BuildOptions][] = [
  ["cli", { ...forNode, entryPoints: ["cli/drover.ts"], banner: { js: `#!/usr/bin/env node\n${COMMONJS_GLOBALS}` } }],
  ["functions", { ...forNode, entryPoints: ["functions/index.ts"], external: [FRAMEWORK] }],
  ["dashboard", pageBuild],
  ...Object.entries(VENDORED).map(([name, entryPoints]): [string, BuildOptions] => [
    `node_modules/${name}`,
    { ...forNode, entryPoints },
  ]),
];

interface BuiltFile {
  path: string;
  contents: string | Uint8Array;
}

async function bundle(folder: string, options: BuildOptions): Promise<BuiltFile[]> {
  const outdir = join(dist, folder);
  const { outputFiles, metafile } = await build({
    ...options,
    outdir,
    absWorkingDir: root,
    write: false,
    metafile: true,
  });
  return [
    ...outputFiles.filter(({ contents }) => contents.length > 0),
    { path: join(outdir, NOTICES_FILE), contents: noticesOf(metafile, root) },
  ];
}

function jsonFile(path: string, json: object): BuiltFile {
  return { path: join(dist, path), contents: `${JSON.stringify(json, null, 2)}\n` };
}

// Nothing is written until everything has built, so a failure leaves the last build in place.
const lockfile = JSON.parse(await readFile(join(root, "package-lock.json"), "utf8"));
const files = [
  ...(await Promise.all(bundles.map(([folder, options]) => bundle(folder, options)))).flat(),
  ...Object.entries(functionsPackage(lockfile)).map(([name, json]) => jsonFile(`functions/${name}`, json)),
  ...Object.keys(VENDORED).map((name) => {
    const { version, license } = lockfile.packages[`node_modules/${name}`];
    return jsonFile(`node_modules/${name}/package.json`, { name, version, license, type: "module", main: "index.js" });
  }),
];

await rm(dist, { recursive: true, force: true });
for (const { path, contents } of files) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, contents, { mode: path === join(dist, "cli", "drover.js") ? 0o755 : 0o644 });
}
