import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { listenOnLoopback } from "../loopback.ts";
import { runGcloud } from "./gcloud.ts";
import { GoogleCloud, Refusal } from "./google-cloud.ts";
import { answerRest } from "./rest-apis.ts";

const SHELL_TOOLS = ["bash", "cat", "cut", "date", "dirname", "grep", "sed", "sh", "sort", "tee", "tr"];

/** Nothing of infra/example, which is its owner's to change: a deployment runs the tests on the owner's tree. */
const SCRIPTS_AND_FIXED_SETTINGS = {
  "cloudbuild.yaml": "cloudbuild.yaml",
  "infra/deploy": "infra/deploy",
  "infra/deploy.sh": "infra/deploy.sh",
  "infra/service-agents.sh": "infra/service-agents.sh",
  "infra/example/main.tf": "test/fixtures/deploy/main.tf",
};

/** A program that hands its arguments to the stand-in. It is bash because a deployment runs it a hundred times. */
const forwarder = (name, port) => `#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/${port}
printf -v words '%s\\t' "$CLOUDSDK_CORE_PROJECT" "$@"
printf 'POST /program/${name} HTTP/1.0\\r\\nContent-Length: %d\\r\\n\\r\\n%s' "\${#words}" "$words" >&3
read -r _ status _ <&3
while read -r header <&3 && [ "$header" != $'\\r' ]; do :; done
[ "$status" = 200 ] && exec cat <&3
cat <&3 >&2
exit 1
`;

/** Starts a command in a process group of its own. `exited` gives its exit code, and `ended` what it printed too. */
export function start(command, args, options) {
  const child = spawn(command, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const printed = { stdout: "", stderr: "" };
  for (const name of Object.keys(printed)) child[name].on("data", (text) => (printed[name] += text));
  const ended = once(child, "close").then(([status]) => ({ status, ...printed }));
  let isRunning = true;
  child.on("close", () => (isRunning = false));
  onTestFinished(() => {
    try {
      if (isRunning) process.kill(-child.pid, "SIGKILL");
    } catch (error) {
      // Its last process can end a moment before its output closes.
      if (error.code !== "ESRCH") throw error;
    }
  });
  return { pid: child.pid, ended, exited: once(child, "exit").then(([status]) => status) };
}

/**
 * New projects on loopback, and a folder to deploy from, for one test. `files` gives the source of each path in it.
 * Set `runBuild` to what a build should do: it resolves to `{ status, log }`.
 */
export async function openStandIn(projects, files = SCRIPTS_AND_FIXED_SETTINGS) {
  const cloud = new GoogleCloud(projects);
  const folder = mkdtempSync(join(tmpdir(), "drover-deploy-"));
  const [bin, clone] = [join(folder, "bin"), join(folder, "clone")];
  for (const [path, source] of Object.entries(files)) cpSync(source, join(clone, path), { recursive: true });

  async function submit(source, flags) {
    const given = Object.fromEntries(flags.substitutions.split(",").map((pair) => pair.split("=")));
    const text = readFileSync(join(clone, flags.config), "utf8");
    const substitutions = { ...parse(text).substitutions, ...given, PROJECT_ID: cloud.project };
    const unused = Object.keys(given).filter((name) => !text.includes(`\${${name}}`));
    if (unused.length > 0) throw new Refusal(400, `${unused} is not matched in the template.`);
    // Cloud Build substitutes in every field but a step's script.
    const config = parse(text, (key, value) =>
      typeof value === "string" && key !== "script"
        ? value.replace(/\$\{(\w+)\}/g, (_, name) => substitutions[name])
        : value,
    );
    const account = `serviceAccount:${basename(config.serviceAccount)}`;
    for (const url of [config.logsBucket, flags["gcs-source-staging-dir"]]) {
      if (cloud.resources.has(`storage/b/${new URL(url).host}`) && cloud.holds(account, "roles/storage.admin"))
        continue;
      throw new Refusal(403, `${account} does not have access to ${url}.`);
    }

    const build = { ...config, id: cloud.builds.length, substitutions: given, status: "WORKING" };
    cloud.builds.push(build);
    build.ended = standIn.runBuild(build, join(clone, source)).then(({ status, log }) => {
      build.status = status;
      return log;
    });
    return build;
  }

  async function answer(request) {
    const url = new URL(request.url, "http://127.0.0.1");
    const bytes = await buffer(request);
    if (!url.pathname.startsWith("/program/")) {
      return answerRest(cloud, { method: request.method, url, headers: request.headers, bytes });
    }
    const [project, ...args] = bytes.toString().split("\t").slice(0, -1);
    if (url.pathname === "/program/sleep") {
      cloud.skippedMs += args[0] * 1000;
      return Buffer.from("");
    }
    if (!project) throw new Error("gcloud would have acted on the user's default project");
    const lines = await runGcloud(cloud, args, { refuse: standIn.refuse, submit });
    return Buffer.from(lines.map((line) => `${line}\n`).join(""));
  }

  const faults = [];
  const server = await listenOnLoopback(
    createServer(async (request, response) => {
      try {
        const reply = await answer(request);
        response.end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
      } catch (error) {
        if (!(error instanceof Refusal)) faults.push(error);
        const code = error instanceof Refusal ? error.code : 400;
        response.writeHead(code).end(`${JSON.stringify({ error: { code, message: error.message } })}\n`);
      }
    }),
  );
  onTestFinished(async () => {
    await server.close();
    rmSync(folder, { recursive: true, force: true });
    if (faults.length > 0) throw faults[0];
  });

  // This folder is all of PATH, so that the real gcloud cannot be reached.
  mkdirSync(bin);
  const paths = execFileSync("bash", ["-c", `type -P ${SHELL_TOOLS.join(" ")}`], { encoding: "utf8" });
  for (const path of paths.trim().split("\n")) symlinkSync(path, join(bin, basename(path)));
  for (const name of ["gcloud", "sleep"]) {
    writeFileSync(join(bin, name), forwarder(name, new URL(server.url).port), { mode: 0o755 });
  }

  const standIn = {
    cloud,
    folder,
    bin,
    clone,
    url: server.url,
    /** Given a gcloud command's words, says whether it fails. */
    refuse: () => false,
    runBuild: async () => ({ status: "SUCCESS", log: "" }),

    start: (args, env) =>
      start(join(bin, "bash"), [join(clone, "infra/deploy.sh"), ...args], { cwd: folder, env: { PATH: bin, ...env } }),
    deploy: (args, env) => standIn.start(args, env).ended,

    /** Changes a file of the copy, as its owner would. */
    edit(file, from, to) {
      const text = readFileSync(join(clone, file), "utf8");
      if (!text.includes(from)) throw new Error(`${file} has no ${from}`);
      writeFileSync(join(clone, file), text.replace(from, to));
    },
  };
  return standIn;
}
