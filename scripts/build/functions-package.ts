/** It must be the copy that serves the requests, or the handlers would register where nothing looks. */
export const FRAMEWORK = "@google-cloud/functions-framework";

/** Installed beside the bundle. Only a manifest that names holidays loads the second. */
const UNBUNDLED = [FRAMEWORK, "date-holidays"];

export interface LockedPackage {
  version?: string;
  resolved?: string;
  dev?: boolean;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

export interface Lockfile {
  version: string;
  packages: Record<string, LockedPackage>;
}

/** The bundle's `package.json` and lockfile, which pin the versions that the project was tested with. */
export function functionsPackage({ version, packages }: Lockfile): Record<string, object> {
  const locked: Record<string, LockedPackage> = {};

  function add(name: string, from: string): void {
    // The project needs them only to build, but a deployment installs nothing that is marked so.
    const [path, { resolved: _registry, dev: _dev, ...entry }] = locate(packages, name, from);
    if (locked[path]) return;
    locked[path] = entry;
    const peers = Object.keys(entry.peerDependencies ?? {}).filter(
      (peer) => !entry.peerDependenciesMeta?.[peer]?.optional,
    );
    for (const next of [...Object.keys({ ...entry.dependencies, ...entry.optionalDependencies }), ...peers])
      add(next, path);
  }
  for (const name of UNBUNDLED) add(name, "");

  const identity = { name: "drover-functions", version };
  const dependencies = Object.fromEntries(UNBUNDLED.map((name) => [name, locate(packages, name, "")[1].version]));
  const sorted = Object.entries(locked).sort(([first], [second]) => first.localeCompare(second, "en"));
  return {
    "package.json": { ...identity, private: true, type: "module", main: "index.js", dependencies },
    "package-lock.json": {
      ...identity,
      lockfileVersion: 3,
      requires: true,
      packages: { "": { ...identity, dependencies }, ...Object.fromEntries(sorted) },
    },
  };
}

/** Finds a package as Node would from the package at `from`: in the nearest `node_modules`. */
function locate(packages: Lockfile["packages"], name: string, from: string): [string, LockedPackage] {
  const path = `${from && `${from}/`}node_modules/${name}`;
  const entry = packages[path];
  if (entry) return [path, entry];
  if (from === "") throw new Error(`package-lock.json has no ${name}: run npm install`);
  return locate(packages, name, from.slice(0, Math.max(0, from.lastIndexOf("/node_modules/"))));
}
