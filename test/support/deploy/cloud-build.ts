// Runs a build's steps for real. Each image is stood in for by the same release of its program from DROVER_TOOLS.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { writeProviderMirror } from "../planned-infra.ts";
import { openGcloud, startRefusingProxy } from "../real-clients.ts";
import { SERVICES } from "./rest-apis.ts";
import { start } from "./stand-in.ts";

const tool = (name) => join(process.env.DROVER_TOOLS, "bin", name);

/** The files that `gcloud builds submit` would upload from a folder, by the real gcloud's word. */
export async function filesToUpload(folder) {
  const gcloud = await openGcloud({ endpoint: "http://127.0.0.1:1", project: "sandbox" });
  try {
    return (await gcloud.run("meta", "list-files-for-upload", folder)).trim().split("\n");
  } finally {
    await gcloud.close();
  }
}

/**
 * Two things are cut short. `npm test` runs two quick files, after the suite's own setup: all of it would run this test
 * again. And only the first `npm ci` installs: later ones take over its packages.
 */
const npmWrapper = (kept) => `#!/bin/sh -e
case "$*" in
  test) set -- test -- test/unit/functions/settings.test.ts test/e2e/deploy-settings.test.ts ;;
  "ci --ignore-scripts")
    last=$(cat "${kept}" 2>/dev/null) || last=""
    pwd >"${kept}"
    [ -z "$last" ] || { cmp package-lock.json "$last/package-lock.json" && exec mv "$last/node_modules" .; } ;;
esac
exec "${tool("npm")}" "$@"
`;

function providerBlock(url) {
  const endpoints = Object.entries(SERVICES).map(
    ([service, [setting, version]]) => `  ${setting}_custom_endpoint = "${url}/${service}/${version}"`,
  );
  return `provider "google" {
${endpoints.join("\n")}
  iam_beta_custom_endpoint = "${url}/iam/v1/"
  poll_interval = "100ms"
  batching { send_after = "1s" }
}\n`;
}

async function imagesOf({ folder, bin, url }) {
  const [nodeBin, tofuBin] = ["node-image", "tofu-image"].map((name) => join(folder, name));
  for (const path of [nodeBin, tofuBin]) mkdirSync(path);
  symlinkSync(tool("node"), join(nodeBin, "node"));
  writeFileSync(join(nodeBin, "npm"), npmWrapper(join(folder, "installed-in")), { mode: 0o755 });
  symlinkSync(tool("tofu"), join(tofuBin, "tofu"));
  const proxy = await startRefusingProxy();
  onTestFinished(proxy.close);

  // npm keeps this machine's way to the registry. Nothing of this test run may leak in, such as DROVER_SKIP_BUILD.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(DROVER_|VITEST|NODE_ENV$|npm_(?!config_))/.test(name),
  );
  return {
    "node:24": {
      ...Object.fromEntries(inherited),
      PATH: [nodeBin, process.env.PATH].join(delimiter),
      npm_config_prefer_offline: "true",
      NO_COLOR: "1",
    },
    "ghcr.io/opentofu/opentofu:1.11": {
      PATH: [tofuBin, bin].join(delimiter),
      HOME: folder,
      TF_CLI_CONFIG_FILE: writeProviderMirror(folder),
      TF_CLI_ARGS: "-no-color",
      // The provider sleeps for seconds after each grant, so let those overlap.
      TF_CLI_ARGS_apply: "-parallelism=50",
      TF_CLI_ARGS_destroy: "-parallelism=50",
      GOOGLE_OAUTH_ACCESS_TOKEN: "local",
      GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT: `${url}/storage/v1/`,
      GCE_METADATA_HOST: new URL(proxy.url).host,
      HTTP_PROXY: proxy.url,
      HTTPS_PROXY: proxy.url,
      NO_PROXY: "127.0.0.1",
    },
  };
}

/** A `runBuild` for the stand-in. Each build has a workspace of its own, and stops at the first step that fails. */
export async function realBuilds(standIn) {
  const images = await imagesOf(standIn);
  return async ({ id, steps }, source) => {
    const workspace = join(standIn.folder, `workspace-${id}`);
    for (const file of await filesToUpload(source)) cpSync(join(source, file), join(workspace, file));
    writeFileSync(join(workspace, "infra/example/stand-in.tf"), providerBlock(standIn.url));

    let log = "";
    for (const step of steps) {
      if (!images[step.name]) return { status: "FAILURE", log: `Nothing stands in for the image ${step.name}` };
      const script = join(standIn.folder, `step-${id}-${step.id}`);
      writeFileSync(script, step.script, { mode: 0o755 });
      const env = { ...images[step.name], ...Object.fromEntries((step.env ?? []).map((pair) => pair.split(/=(.*)/))) };
      const { status, stdout, stderr } = await start(script, [], { cwd: join(workspace, step.dir ?? ""), env }).ended;
      log += `Step "${step.id}"\n${stdout}${stderr}`;
      if (status !== 0) return { status: "FAILURE", log };
    }
    return { status: "SUCCESS", log };
  };
}
