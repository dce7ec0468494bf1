import { execFile } from "node:child_process";
import { cpSync, readdirSync, symlinkSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

export const MAX_INSTALLED_MEGABYTES = 25;

const run = promisify(execFile);
const NOT_SOURCE = ["node_modules", "dist", ".git", ".tools", ".terraform"];

/** Packing builds, so it happens in a copy: other tests are reading this checkout's `dist`. */
function copyOfSource(folder) {
  const copy = join(folder, "source");
  cpSync(".", copy, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  return copy;
}

/** As the example workflows do. Gives the new `node_modules`. */
async function install(folder, source) {
  const prefix = join(folder, "installed");
  await run("npm", ["install", "--prefix", prefix, "--prefer-offline", "--no-audit", "--no-fund", source]);
  return join(prefix, "node_modules");
}

export async function installFromTarball(folder) {
  const cwd = copyOfSource(folder);
  symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
  await run("npm", ["pack", "--pack-destination", folder], { cwd });
  const tarball = readdirSync(folder).find((name) => name.endsWith(".tgz"));
  return install(folder, join(folder, tarball));
}

/** npm clones the repository, installs its tools from the registry, builds it and packs it. */
export async function installFromGit(folder) {
  const cwd = copyOfSource(folder);
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args) => run("git", ["-c", "user.name=Drover", "-c", "user.email=", ...args], { cwd, env });
  await git("init");
  await git("add", "--all");
  await git("commit", "--message", "Drover");
  return install(folder, `git+${pathToFileURL(cwd)}`);
}

/** Space on disk, which is more than the sum of the files' lengths. */
export async function megabytesIn(folder) {
  const { stdout } = await run("du", ["-sk", folder]);
  return (Number.parseInt(stdout, 10) * 1024) / 1e6;
}
