import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const DROVER = inProject("dist/cli/drover.js");

/** Resolves to standard output, and throws unless the program succeeds. */
export async function runNode(args, variables = {}) {
  const env = { PATH: process.env.PATH, METADATA_SERVER_DETECTION: "none", ...variables };
  const { stdout } = await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 28 });
  return stdout;
}

export async function secondsFor(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), "drover-bench-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
