import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { installFromGit, installFromTarball, MAX_INSTALLED_MEGABYTES, megabytesIn } from "../support/installed.ts";
import { inProject, inScratchFolder } from "./programs.ts";
import { alone } from "./report.ts";

const sizeRow = async (measure, modules) =>
  alone(measure, { value: await megabytesIn(modules), unit: "MB", below: MAX_INSTALLED_MEGABYTES });

/** No test runs the copy from git, so it must hold the very build that they do run. */
function differencesFromBuild(modules) {
  const folders = [inProject("dist"), join(modules, "drover/dist")];
  const { stdout, status } = spawnSync("diff", ["-rq", ...folders], { encoding: "utf8" });
  if (status !== 0 && !stdout) throw new Error(`diff could not compare ${folders.join(" with ")}`);
  return stdout.split("\n").filter(Boolean).length;
}

async function measure() {
  const packed = await inScratchFolder(async (folder) => sizeRow("From `npm pack`", await installFromTarball(folder)));
  return inScratchFolder(async (folder) => {
    const modules = await installFromGit(folder);
    const differing = alone("Its files that differ from `dist/`", { value: differencesFromBuild(modules), exactly: 0 });
    return { rows: [packed, await sizeRow("From a git URL", modules), differing] };
  });
}

export const install = { title: "The installed command's `node_modules`", run: measure };
