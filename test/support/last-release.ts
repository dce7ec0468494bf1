import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { digest } from "../../shared/model/digest.ts";

export const LAST_RELEASE = "093de39";
const CACHE = resolve("node_modules/.cache");

const ENGINE = `
  export { HANDLERS } from "./functions/handlers.ts";
  export { NewerFormatError } from "./shared/engine/ports.ts";
  export { computeAdapter } from "./shared/google/compute.ts";
  export { proberAdapter } from "./shared/google/prober.ts";
  export { RECORD_FORMAT } from "./shared/model/record.ts";
  export { describeGroup, describeHistory } from "./shared/decide/describe.ts";
  export { outcomeOf } from "./shared/decide/outcome.ts";
  export { summarize } from "./shared/model/summary.ts";`;
const FIRESTORE = `export { firestoreStore } from "./shared/google/firestore.ts";`;

/** Why the last release cannot be built here, as in a shallow clone or an unpacked archive. */
export function missingHistory(): string | undefined {
  const { status } = spawnSync("git", ["cat-file", "-e", `${LAST_RELEASE}^{commit}`]);
  return status === 0 ? undefined : `needs git, and a clone whose history has release ${LAST_RELEASE}`;
}

/**
 * The last release's own code. Its errors are its own classes, so its handlers need its own adapters.
 * It imports only packages that its engine needs. One that today's code drops must stay as a dev dependency.
 */
export async function importLastRelease({ withFirestore = false } = {}) {
  const entry = withFirestore ? ENGINE + FIRESTORE : ENGINE;
  const bundle = join(CACHE, `release-${LAST_RELEASE}-${digest(entry)}.mjs`);
  if (!existsSync(bundle)) await buildFromHistory(entry, bundle);
  return import(pathToFileURL(bundle).href);
}

/** Writes the release's source into a folder: these paths, or else all of it. */
export function unpackLastRelease(folder: string, ...paths: string[]): void {
  execFileSync("git", ["archive", "--output", join(folder, "source.tar"), LAST_RELEASE, ...paths]);
  execFileSync("tar", ["-xf", "source.tar"], { cwd: folder });
}

async function buildFromHistory(entry: string, bundle: string): Promise<void> {
  mkdirSync(CACHE, { recursive: true });
  const folder = mkdtempSync(join(CACHE, "release-"));
  try {
    unpackLastRelease(folder, "functions", "shared");
    const outfile = join(folder, "bundle.mjs");
    const stdin = { contents: entry, resolveDir: folder };
    await build({ stdin, outfile, bundle: true, platform: "node", format: "esm", packages: "external" });
    // Another process may be building it too, and must never import half a file.
    renameSync(outfile, bundle);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
