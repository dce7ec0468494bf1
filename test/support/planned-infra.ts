import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openWorkspace } from "./real-clients.ts";

const PROVIDER = "hashicorp/google";

/** Writes the settings that give OpenTofu the local provider and no other, and returns their path. */
export function writeProviderMirror(home) {
  // The module names no registry, so OpenTofu looks under its own. The provider is packaged under Terraform's.
  const packaged = join(process.env.DROVER_TOOLS, "plugins/registry.terraform.io", PROVIDER);
  const mirror = join(home, "mirror");
  for (const version of readdirSync(packaged)) {
    const folder = join(mirror, "registry.opentofu.org", PROVIDER, version);
    mkdirSync(folder, { recursive: true });
    for (const platform of readdirSync(join(packaged, version))) {
      symlinkSync(join(packaged, version, platform), join(folder, platform));
    }
  }
  writeFileSync(
    join(home, "tofurc"),
    `provider_installation {\n  filesystem_mirror {\n    path = ${JSON.stringify(mirror)}\n  }\n}\n`,
  );
  return join(home, "tofurc");
}

/** OpenTofu in a scratch copy of infra/, with nothing but the local provider in reach. Call `close` when done. */
export async function openInfra() {
  const tofu = await openWorkspace("tofu", (folder) => ({ TF_CLI_CONFIG_FILE: join(folder, "tofurc") }));
  cpSync("infra", join(tofu.folder, "infra"), { recursive: true, filter: (path) => !path.includes(".terraform") });
  mkdirSync(join(tofu.folder, "dist"));
  writeFileSync(join(tofu.folder, "dist/functions.zip"), "");
  writeProviderMirror(tofu.folder);

  return {
    attempt: (folder, ...args) => tofu.attempt(`-chdir=${folder}`, ...args, "-no-color"),
    run: (folder, ...args) => tofu.run(`-chdir=${folder}`, ...args, "-no-color"),
    close: tofu.close,
  };
}

/** From `tofu test -json -verbose`: its summary, and the resources that each run made. */
export function readTestOutput(text) {
  const lines = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return {
    summary: lines.find(({ type }) => type === "test_summary").test_summary,
    errors: lines.filter((line) => line["@level"] === "error").map((line) => line.diagnostic ?? line["@message"]),
    resourcesOf(run) {
      const { test_state: state } = lines.find((line) => line.type === "test_state" && line["@testrun"] === run);
      return (state.root_module ?? state.values.root_module).resources.filter(({ mode }) => mode === "managed");
    },
  };
}
