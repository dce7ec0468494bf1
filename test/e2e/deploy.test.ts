import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { unzipSync } from "fflate";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";

const cloudbuild = parse(readFileSync("cloudbuild.yaml", "utf8"));

/** Keeps a project in project.json. `refuse` holds commands that fail, and how many times. */
const FAKE_GCLOUD = `#!${process.execPath}
const { readFileSync, writeFileSync } = require("node:fs");
const file = process.env.HOME + "/project.json";
const state = JSON.parse(readFileSync(file, "utf8"));
const args = process.argv.slice(2);
const flag = (name) => args.find((arg) => arg.startsWith("--" + name + "=")).slice(name.length + 3);
const commands = {
  "projects describe": () => args[2] === "shop-prod",
  "services enable": () => (state.apis = args.slice(2)),
  "storage buckets list": () => !console.log(state.buckets.join("\\n")),
  "storage buckets create": () => !state.buckets.includes(args[3].slice(5)) && state.buckets.push(args[3].slice(5)),
  "storage buckets update": () => (state.versioned = args.includes("--versioning")),
  "iam service-accounts describe": () => state.accounts.includes(args[3].split("@")[0]),
  "iam service-accounts create": () => !state.accounts.includes(args[3]) && state.accounts.push(args[3]),
  "projects get-iam-policy": () => !console.log(state.roles.join("\\n")),
  "projects add-iam-policy-binding": () => state.roles.push(flag("role")),
  "builds submit": () => state.builds.push(flag("substitutions")) && readFileSync(flag("config")),
};
const name = Object.keys(commands).find((command) => args.join(" ").startsWith(command));
const worked = !(state.refuse[name]-- > 0) && process.env.CLOUDSDK_CORE_PROJECT && commands[name]();
writeFileSync(file, JSON.stringify(state));
process.exit(worked ? 0 : 1);
`;

/** A folder that is all of PATH, so that no real gcloud or tofu can be reached. */
function scratch(programs) {
  const folder = mkdtempSync(join(tmpdir(), "drover-deploy-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ["bash", "dirname", "grep"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(folder, name));
  }
  for (const [name, text] of Object.entries({ sleep: "#!/bin/sh\n", ...programs })) {
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
  const run = (args, env) =>
    spawnSync(join(folder, "bash"), args, {
      cwd: folder,
      env: { PATH: folder, HOME: folder, ...env },
      encoding: "utf8",
    });
  return { folder, run };
}

function fakeProject(refuse = {}) {
  const { folder, run } = scratch({ gcloud: FAKE_GCLOUD });
  const file = join(folder, "project.json");
  writeFileSync(file, JSON.stringify({ buckets: [], accounts: [], roles: [], builds: [], refuse }));
  return {
    deploy: (args, env) => run([resolve("infra/deploy.sh"), ...args], env),
    state: () => JSON.parse(readFileSync(file, "utf8")),
  };
}

const UNTOUCHED = { buckets: [], accounts: [], roles: [], builds: [] };

test("one command prepares a new project with what cloudbuild.yaml expects, and a second only builds", () => {
  const project = fakeProject({ "projects add-iam-policy-binding": 2 });

  expect(project.deploy(["shop-prod"])).toMatchObject({ status: 0, stdout: expect.stringContaining("drover doctor") });
  const first = project.state();
  const inProject = (text) => text.replaceAll("${PROJECT_ID}", "shop-prod");
  expect(inProject(cloudbuild.logsBucket)).toBe(`gs://${first.buckets}/logs`);
  expect(inProject(cloudbuild.serviceAccount)).toContain(`/${first.accounts}@shop-prod.`);
  expect(first).toMatchObject({ versioned: true, builds: ["_ACTION=apply"] });
  expect(first.roles).toContain("roles/cloudfunctions.admin");
  expect(first.roles.filter((role) => /^roles\/(owner|editor|compute)/.test(role))).toEqual([]);

  expect(project.deploy(["shop-prod"]).status).toBe(0);
  expect(project.deploy(["--plan", "shop-prod"]).status).toBe(0);
  expect(project.deploy(["shop-prod", "--remove"]).status).toBe(0);
  expect(project.state()).toMatchObject({
    roles: first.roles,
    builds: ["_ACTION=apply", "_ACTION=apply", "_ACTION=plan", "_ACTION=destroy"],
  });
});

test.each([
  [[], {}, 2, "Usage"],
  [["Shop Prod"], {}, 2, "is not a project id"],
  [["shop-prod", "shop-staging"], {}, 2, "managed_projects"],
  [["shop-prod", "--force"], {}, 2, "--force is not an option"],
  [["shop-prod", "--plan", "--remove"], {}, 2, "not both"],
  [["shop-prod"], { npm_config_plan: "true" }, 2, "npm took that option"],
  [["shop-typo"], {}, 1, "gcloud auth login"],
  [["shop-prod", "--remove"], {}, 1, "has not been deployed"],
])("deploy %j with %j changes nothing and says why", (args, env, status, words) => {
  const project = fakeProject();
  expect(project.deploy(args, env)).toMatchObject({ status, stderr: expect.stringContaining(words) });
  expect(project.state()).toMatchObject(UNTOUCHED);
});

test.each(["storage buckets create", "projects add-iam-policy-binding", "builds submit"])(
  "a failure of `gcloud %s` is not called a deployment",
  (command) => {
    const project = fakeProject({ [command]: 99 });
    const { status, stdout } = project.deploy(["shop-prod"]);
    expect(status).toBe(1);
    expect(stdout).not.toContain("is deployed");
    expect(project.state().builds).toEqual([]);
  },
);

test("without gcloud it says what to install", () => {
  const { status, stderr } = scratch({}).run([resolve("infra/deploy.sh"), "shop-prod"]);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("Install the Google Cloud CLI") });
});

test.each([
  ["apply", 0, 0, ["init", "apply"]],
  ["apply", 1, 0, ["init", "apply", "apply"]],
  ["apply", 2, 1, ["init", "apply", "apply"]],
  ["plan", 0, 0, ["init", "plan"]],
  ["destroy", 0, 0, ["init", "destroy"]],
  ["aply", 0, 2, ["init"]],
])("the build's last step, told to %s with %i failures, exits %i", (action, failures, status, commands) => {
  const tofu = `#!/bin/sh\necho "$1" >> calls\n[ "$1" != apply ] || [ "$(grep -c apply calls)" -gt ${failures} ]\n`;
  const { folder, run } = scratch({ tofu });
  expect(run(["-ec", cloudbuild.steps.at(-1).script], { ACTION: action }).status).toBe(status);
  expect(readFileSync(join(folder, "calls"), "utf8").trim().split("\n")).toEqual(commands);
});

test("the archive holds the build at its root, and is the same when only the files' times differ", () => {
  const { folder } = scratch({});
  const build = join(folder, "functions");
  mkdirSync(join(build, "node_modules"), { recursive: true });
  for (const name of ["package.json", "index.js", "node_modules/left.js"]) writeFileSync(join(build, name), name);
  const archive = () => {
    execFileSync(process.execPath, ["--import", "tsx", "scripts/archive.ts", build]);
    return readFileSync(`${build}.zip`);
  };

  const first = archive();
  utimesSync(join(build, "index.js"), 1e9, 1e9);

  expect(Object.keys(unzipSync(first))).toEqual(["index.js", "package.json"]);
  expect(archive()).toEqual(first);
});
