import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { installFromGit, installFromTarball, MAX_INSTALLED_MEGABYTES, megabytesIn } from "../support/installed.ts";
import { inScratchFolder } from "./programs.ts";
import { alone } from "./report.ts";

async function measure(folder) {
  const installs = { "From `npm pack`": installFromTarball, "From a git URL": installFromGit };
  const rows = [];
  const packages = [];
  for (const [measure, install] of Object.entries(installs)) {
    const own = join(folder, install.name);
    mkdirSync(own);
    const modules = await install(own);
    rows.push(alone(measure, { value: await megabytesIn(modules), unit: "MB", below: MAX_INSTALLED_MEGABYTES }));
    packages.push(join(modules, "drover"));
  }
  // The tests run the copy from the tarball, so the other must be the same.
  const { stdout, status } = spawnSync("diff", ["-rq", ...packages], { encoding: "utf8" });
  if (status !== 0 && !stdout) throw new Error("diff could not compare the two copies");
  const differing = stdout.split("\n").filter(Boolean);
  for (const line of differing) console.error(line);
  return { rows: [...rows, alone("Files that differ between the two", { value: differing.length, exactly: 0 })] };
}

export const install = {
  title: "The installed command's `node_modules`",
  run: () => inScratchFolder(measure),
};
