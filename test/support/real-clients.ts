import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { describe, test } from "vitest";
import { listenOnLoopback } from "./loopback.ts";

// Launchers for gcloud and OpenTofu that keep them on loopback. Left alone, both contact Google.

const toolsPrefix = process.env.DROVER_TOOLS;

const existing = (path) => (existsSync(path) ? path : undefined);
const inToolsPrefix = (path) => toolsPrefix && existing(join(toolsPrefix, path));
const onPath = (name) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

export const tools = {
  chromium: { path: onPath("chromium"), hint: "put chromium on PATH" },
  gcloud: { path: onPath("gcloud"), hint: "put gcloud on PATH" },
  tofu: {
    path: inToolsPrefix("plugins") && inToolsPrefix("bin/tofu"),
    hint: "set DROVER_TOOLS to a prefix that holds conda-forge's opentofu and terraform-provider-google",
  },
};

/** Why these tools (`chromium`, `gcloud`, `tofu`) cannot be run, or undefined if they can. */
export function missingTools(names) {
  const hints = names.filter((name) => !tools[name].path).map((name) => tools[name].hint);
  return hints.length > 0 ? hints.join("; ") : undefined;
}

/** A suite that needs these tools. Without them it is skipped, or fails if DROVER_REQUIRE_TOOLS=1. */
export function describeWithTools(names, title, suite) {
  const missing = missingTools(names);
  if (!missing) describe(title, suite);
  else if (process.env.DROVER_REQUIRE_TOOLS !== "1") describe.skip(`${title} (skipped: ${missing})`, suite);
  else {
    test(title, () => {
      throw new Error(`A required tool is missing: ${missing}`);
    });
  }
}

/** A proxy that refuses everything, so a tool that tries to leave loopback fails at once and does not retry. */
export async function startRefusingProxy() {
  const refused = [];
  const server = createServer((request, response) => {
    refused.push(request.url);
    response.writeHead(403).end();
  });
  server.on("connect", (request, socket) => {
    refused.push(request.url);
    socket.on("error", () => socket.destroy());
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  return { ...(await listenOnLoopback(server)), refused };
}

/** A scratch folder and an environment that inherits nothing but PATH, so no real credentials are in reach. */
export async function openWorkspace(tool, environmentIn) {
  const folder = mkdtempSync(join(tmpdir(), `drover-${tool}-`));
  const proxy = await startRefusingProxy();
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    HTTP_PROXY: proxy.url,
    HTTPS_PROXY: proxy.url,
    NO_PROXY: "127.0.0.1",
    ...environmentIn(folder),
  };
  const stopper = new AbortController();

  /** Resolves to `{ code, stdout, stderr }`, whatever the exit code. */
  const attempt = (...args) =>
    new Promise((resolve) => {
      const options = { cwd: folder, env, maxBuffer: 2 ** 28, signal: stopper.signal };
      execFile(tools[tool].path, args, options, (error, stdout, stderr) => {
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr });
      });
    });

  return {
    folder,
    /** Where the tool tried to go outside loopback. */
    refused: proxy.refused,
    attempt,
    /** Resolves to standard output, and throws unless the tool succeeds. */
    async run(...args) {
      const { code, stdout, stderr } = await attempt(...args);
      if (code !== 0) throw new Error(`${tool} ${args.join(" ")} exited with ${code}\n${stdout}\n${stderr}`);
      return stdout;
    },
    async close() {
      stopper.abort();
      await proxy.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function computeUrl(endpoint) {
  if (new URL(endpoint).hostname !== "127.0.0.1") throw new Error(`${endpoint} is not on 127.0.0.1`);
  return new URL("/compute/v1/", endpoint).href;
}

/** gcloud, pointed at the Compute API under `endpoint` (`http://127.0.0.1:PORT`). Call `close` when done. */
export async function openGcloud({ endpoint, project }) {
  const compute = computeUrl(endpoint);
  const workspace = await openWorkspace("gcloud", (folder) => ({
    CLOUDSDK_CONFIG: join(folder, "config"),
    CLOUDSDK_CORE_PROJECT: project,
    CLOUDSDK_CORE_CHECK_GCE_METADATA: "false",
    CLOUDSDK_CORE_DISABLE_PROMPTS: "true",
    CLOUDSDK_CORE_DISABLE_USAGE_REPORTING: "true",
    CLOUDSDK_AUTH_DISABLE_CREDENTIALS: "true",
    CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: "true",
    CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE: compute,
  }));
  return { ...workspace, json: async (...args) => JSON.parse(await workspace.run(...args, "--format=json")) };
}

/**
 * An initialised OpenTofu folder whose Google provider is pointed at `endpoint`. `providerSettings` is more HCL
 * for the provider block, such as `poll_interval = "1s"`. Call `close` when done.
 */
export async function openTofu({ endpoint, project, providerSettings = "" }) {
  const compute = computeUrl(endpoint);
  const workspace = await openWorkspace("tofu", (folder) => ({
    TF_CLI_CONFIG_FILE: join(folder, "tofurc"),
    TF_IN_AUTOMATION: "1",
    TF_INPUT: "0",
  }));
  const write = (name, text) => writeFileSync(join(workspace.folder, name), text);
  const mirror = JSON.stringify(inToolsPrefix("plugins"));
  write("tofurc", `provider_installation {\n  filesystem_mirror {\n    path = ${mirror}\n  }\n}\n`);
  write(
    "provider.tf",
    `terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  project                 = "${project}"
  access_token            = "local"
  compute_custom_endpoint = "${compute}"
  ${providerSettings}
}
`,
  );
  await workspace.run("init", "-no-color").catch(async (error) => {
    await workspace.close();
    throw error;
  });

  return {
    ...workspace,
    /** Writes a file into the folder, such as `main.tf`. */
    write,
    apply: (...args) => workspace.run("apply", "-auto-approve", "-no-color", ...args),
    destroy: (...args) => workspace.run("destroy", "-auto-approve", "-no-color", ...args),
    /** Resolves to `{ code, stdout, stderr }`. The code is 0 for no changes and 2 for some. */
    plan: (...args) => workspace.attempt("plan", "-detailed-exitcode", "-no-color", ...args),
    state: async () => JSON.parse(await workspace.run("show", "-json")),
  };
}
