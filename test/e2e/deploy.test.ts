import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { MINUTE } from "../support/deploy/google-cloud.ts";
import { openStandIn, start } from "../support/deploy/stand-in.ts";

// The deploy command's own logic, with builds that do nothing. deploy-whole-path.test.ts runs real ones.

const cloudbuild = parse(readFileSync("cloudbuild.yaml", "utf8"));
const PROJECTS = ["shop-prod", "shop-staging", "shop-test"];
const SETTINGS = "infra/example/main.tf";
const STATE = "shop-prod-drover-state/state/default.tfstate";
const SUCCESS = { status: "SUCCESS", log: "" };

const said = (words) => expect.stringContaining(words);
const madeIn = ({ resources, policies, builds }) => [...resources.keys(), ...policies.keys(), ...builds];
const actionsOf = ({ builds }) => builds.map(({ substitutions }) => substitutions._ACTION);

function failing(command, times = Infinity) {
  return (words) => words.startsWith(command) && times-- > 0;
}

/** Also manages shop-staging. */
async function twoProjects() {
  const standIn = await openStandIn(PROJECTS);
  standIn.edit(
    SETTINGS,
    '# managed_projects = [var.project, "shop-staging"]',
    'managed_projects = [\n var.project,\n "shop-staging", # "shop-test"\n]',
  );
  return standIn;
}

/** Resolves once the command is following a build that never ends. */
async function midBuild(standIn) {
  const { refuse } = standIn;
  let isFollowing = false;
  standIn.runBuild = () => new Promise(() => {});
  standIn.refuse = (words) => {
    isFollowing ||= words.startsWith("builds log");
    return refuse(words);
  };
  const running = standIn.start(["shop-prod"]);
  await vi.waitUntil(() => isFollowing, { timeout: 100_000 });
  return running;
}

function addDatabase({ cloud }, locationId, id = "drover") {
  const name = `projects/shop-prod/databases/${id}`;
  cloud.resources.set(`firestore/${name}`, { name, locationId });
}

test("one command prepares a new project, and the deployer has its roles only during each build", async () => {
  const standIn = await twoProjects();
  const { cloud } = standIn;
  const duringBuilds = [];
  standIn.runBuild = async () => duringBuilds.push(cloud.deployerRoles()) && SUCCESS;
  standIn.refuse = failing("projects add-iam-policy-binding", 2);

  for (const [args, words] of [
    [["shop-prod"], "drover doctor --smoke --project shop-prod --location ZONE"],
    [["--plan", "shop-prod"], ""],
    [["shop-prod", "--remove"], "Drover is removed"],
  ]) {
    expect(await standIn.deploy(args)).toMatchObject({ status: 0, stdout: said(words) });
    expect(cloud.deployerRoles()).toEqual([]);
  }

  const [roles] = duringBuilds;
  expect(actionsOf(cloud)).toEqual(["apply", "plan", "destroy"]);
  expect(duringBuilds).toEqual([roles, roles, roles]);
  expect(roles).toEqual(
    expect.arrayContaining(["roles/cloudfunctions.admin in shop-prod", "roles/iam.roleAdmin in shop-staging"]),
  );
  expect(roles.filter((role) => /^roles\/(owner|editor|compute)|shop-test/.test(role))).toEqual([]);
  expect(cloud.all(/^storage/)).toEqual([{ name: "shop-prod-drover-state", versioning: { enabled: true } }]);
  for (const service of ["cloudscheduler", "cloudtasks", "eventarc", "pubsub"]) {
    expect(cloud.bindingsOf(cloud.agentOf(service), "shop-prod")).toMatchObject([
      { role: `roles/${service}.serviceAgent` },
    ]);
  }
});

test("roles that were granted for good are taken back, also in a project that only the state names", async () => {
  const standIn = await openStandIn(PROJECTS);
  const { cloud } = standIn;
  await standIn.deploy(["shop-prod"]);
  for (const project of PROJECTS) cloud.grant(project, cloud.deployer, "roles/resourcemanager.projectIamAdmin");
  cloud.grant("shop-prod", "user:owner@example.com", "roles/resourcemanager.projectIamAdmin");
  const stateWith = (project) => Buffer.from(JSON.stringify({ name: `projects/${project}/roles/drover_1` }));
  cloud.objects.set(STATE, stateWith("shop-staging"));
  standIn.runBuild = async () => cloud.objects.set(STATE, stateWith("shop-test")) && SUCCESS;

  expect((await standIn.deploy(["shop-prod"])).status).toBe(0);

  expect(cloud.deployerRoles()).toEqual([]);
  expect(cloud.bindingsOf("user:owner@example.com", "shop-prod")).toHaveLength(1);
});

test("a failed build is not called a deployment, is not repeated, and leaves no role", async () => {
  const standIn = await twoProjects();
  standIn.runBuild = async () => ({ status: "FAILURE", log: "2 tests failed" });
  const { status, stdout, stderr } = await standIn.deploy(["shop-prod"]);
  expect({ status, stdout, stderr }).toEqual({
    status: 1,
    stdout: said("2 tests failed"),
    stderr: said("ended with FAILURE"),
  });
  expect(stdout).not.toContain("is deployed");
  expect(actionsOf(standIn.cloud)).toEqual(["apply"]);
  expect(standIn.cloud.deployerRoles()).toEqual([]);
});

test.each([
  ["SIGINT", "its process group, as Ctrl-C does", -1, 130],
  ["SIGTERM", "the script alone", 1, 143],
  ["SIGHUP", "its process group", -1, 129],
])("%s to %s cancels the build and takes the roles back", async (signal, _to, sign, status) => {
  const standIn = await twoProjects();
  const { pid, exited } = await midBuild(standIn);
  process.kill(sign * pid, signal);
  expect(await exited).toBe(status);
  expect(standIn.cloud.builds).toMatchObject([{ status: "CANCELLED" }]);
  expect(standIn.cloud.deployerRoles()).toEqual([]);
});

/** Presses Ctrl-C during a build, and notes the build's status whenever a role is taken back. */
async function interrupt(standIn) {
  const { refuse } = standIn;
  const statusesAtRevoking = new Set();
  standIn.refuse = (words) => {
    if (words.startsWith("projects remove-iam-policy-binding")) statusesAtRevoking.add(standIn.cloud.builds[0].status);
    return refuse(words);
  };
  const { pid, ended } = await midBuild(standIn);
  process.kill(-pid, "SIGINT");
  return { ...(await ended), statusesAtRevoking: [...statusesAtRevoking], rolesLeft: standIn.cloud.deployerRoles() };
}

const CANCELLED_FIRST = {
  status: 130,
  stderr: expect.stringMatching(/Cancelling the build and taking the roles back\n(?![\s\S]*may still)/),
  statusesAtRevoking: ["CANCELLED"],
  rolesLeft: [],
};

test.each(["builds cancel", "builds describe"])(
  "a second Ctrl-C that kills `gcloud %s` changes nothing",
  async (command) => {
    const standIn = await openStandIn(PROJECTS);
    const gcloud = join(standIn.bin, "gcloud");
    renameSync(gcloud, `${gcloud}-unharmed`);
    // Node, like gcloud, dies of SIGINT even when its parent ignores it.
    const diesOnce = `#!/bin/sh
[ "$1 $2" = "${command}" ] && [ ! -e "$0.died" ] || exec gcloud-unharmed "$@"
: >"$0.died"
exec "${process.execPath}" -e 'process.kill(0, "SIGINT")'
`;
    writeFileSync(gcloud, diesOnce, { mode: 0o755 });

    expect(await interrupt(standIn)).toMatchObject(CANCELLED_FIRST);
    expect(existsSync(`${gcloud}.died`)).toBe(true);
  },
);

test("a cancel that fails is repeated before any role is taken back", async () => {
  const standIn = await openStandIn(PROJECTS);
  standIn.refuse = failing("builds cancel", 3);
  expect(await interrupt(standIn)).toMatchObject(CANCELLED_FIRST);
});

test("a build that takes a while to stop keeps its roles until it has", async () => {
  const standIn = await openStandIn(PROJECTS);
  let looks = 0;
  standIn.refuse = (words) => {
    if (words.startsWith("builds describe") && ++looks < 3) standIn.cloud.builds[0].status = "WORKING";
  };
  expect(await interrupt(standIn)).toMatchObject(CANCELLED_FIRST);
});

test.each(["builds cancel", "builds describe"])(
  "when `gcloud %s` never works, it gives the command that cancels, and still takes the roles back",
  async (command) => {
    const standIn = await openStandIn(PROJECTS);
    standIn.refuse = failing(command);
    expect(await interrupt(standIn)).toMatchObject({
      status: 130,
      stderr: said("gcloud builds cancel 0 --project shop-prod"),
      rolesLeft: [],
    });
  },
);

test("after a kill the roles outlast the build's timeout, then expire, and the next run clears them", async () => {
  const standIn = await twoProjects();
  const { cloud } = standIn;
  const inForce = () => cloud.deployerRoles().filter((held) => cloud.holds(cloud.deployer, ...held.split(" in ")));
  const { pid, exited } = await midBuild(standIn);
  process.kill(-pid, "SIGKILL");
  await exited;
  const granted = cloud.deployerRoles();
  expect(granted).not.toEqual([]);

  expect(await standIn.deploy(["shop-prod", "--plan"])).toMatchObject({ status: 1, stderr: said("builds cancel 0") });
  cloud.skippedMs += Number.parseInt(cloudbuild.timeout, 10) * 1000;
  expect(inForce()).toEqual(granted);
  cloud.skippedMs += 30 * MINUTE;
  expect(inForce()).toEqual([]);

  cloud.builds[0].status = "TIMEOUT";
  standIn.runBuild = async () => SUCCESS;
  expect((await standIn.deploy(["shop-prod"])).status).toBe(0);
  expect(cloud.deployerRoles()).toEqual([]);
});

test("a broken log stream does not take the roles from a running build", async () => {
  const standIn = await openStandIn(PROJECTS);
  let [streams, end, rolesAtEnd] = [0];
  standIn.runBuild = () => new Promise((resolve) => (end = resolve));
  standIn.refuse = (words) => {
    if (!words.startsWith("builds log")) return false;
    if (++streams < 3) return true;
    rolesAtEnd = standIn.cloud.deployerRoles();
    end(SUCCESS);
  };
  expect((await standIn.deploy(["shop-prod"])).status).toBe(0);
  expect(rolesAtEnd).toContain("roles/storage.admin in shop-prod");
});

test.each([
  [2, 0, ""],
  [Infinity, 1, "may still hold roles in shop-prod"],
])("when taking a role back fails %d times, it exits %i", async (times, status, words) => {
  const standIn = await openStandIn(PROJECTS);
  standIn.refuse = failing("projects remove-iam-policy-binding", times);
  expect(await standIn.deploy(["shop-prod"])).toMatchObject({ status, stderr: said(words) });
  expect(standIn.cloud.deployerRoles().length > 0).toBe(status === 1);
});

test("someone with no rights in another managed project is told so, and can still deploy", async () => {
  const standIn = await twoProjects();
  standIn.refuse = (words) => words.includes("shop-staging");
  expect(await standIn.deploy(["shop-prod"])).toMatchObject({
    status: 0,
    stderr: said("could not grant roles in shop-staging"),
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
])("deploy %j with %j changes nothing and says why", async (args, env, status, words) => {
  const standIn = await openStandIn(PROJECTS);
  expect(await standIn.deploy(args, env)).toMatchObject({ status, stderr: said(words) });
  expect(madeIn(standIn.cloud)).toEqual([]);
});

test("a region without Cloud Tasks is refused before anything is made", async () => {
  const standIn = await openStandIn(PROJECTS);
  standIn.edit(SETTINGS, "us-central1", "africa-south1");
  expect(await standIn.deploy(["shop-prod"])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Cloud Tasks, which is not in africa-south1.*\n.*one of: europe-west1 us-central1/),
  });
  expect(madeIn(standIn.cloud)).toEqual([]);
});

test("a change of region is refused first, and other databases do not count", async () => {
  const standIn = await openStandIn(PROJECTS);
  addDatabase(standIn, "europe-west1", "drover-old");
  await standIn.deploy(["shop-prod"]);
  addDatabase(standIn, "us-central1");
  await standIn.deploy(["shop-prod"]);
  standIn.edit(SETTINGS, "us-central1", "europe-west1");

  expect(await standIn.deploy(["shop-prod"])).toMatchObject({
    status: 1,
    stderr: said("is in us-central1 and cannot move"),
  });
  expect(standIn.cloud.builds.map(({ substitutions }) => substitutions._DATABASE_EXISTS)).toEqual(["false", "true"]);
});

test("a lock that a cancelled build left is refused with the command that lifts it", async () => {
  const standIn = await openStandIn(PROJECTS);
  await standIn.deploy(["shop-prod"]);
  const lock = STATE.replace("tfstate", "tflock");
  standIn.cloud.objects.set(lock, Buffer.from("{}"));
  expect(await standIn.deploy(["shop-prod"])).toMatchObject({
    status: 1,
    stderr: said(`gcloud storage rm gs://${lock}`),
  });
  expect(actionsOf(standIn.cloud)).toEqual(["apply"]);
});

test.each([
  ["a lock", "is locked", ({ cloud }) => cloud.objects.set(STATE.replace("tfstate", "tflock"), Buffer.from("{}"))],
  ["a change of region", "cannot move", (standIn) => addDatabase(standIn, "europe-west1")],
  ["a region", "needs Cloud Tasks", (standIn) => standIn.edit(SETTINGS, "us-central1", "africa-south1")],
])("the refusal of %s leaves an older deployer's standing roles", async (_what, words, arrange) => {
  const standIn = await openStandIn(PROJECTS);
  const { cloud } = standIn;
  await standIn.deploy(["shop-prod"]);
  cloud.grant("shop-prod", cloud.deployer, "roles/run.admin");
  arrange(standIn);

  expect(await standIn.deploy(["shop-prod"])).toMatchObject({ status: 1, stderr: said(words) });
  expect(cloud.deployerRoles()).toEqual(["roles/run.admin in shop-prod"]);
});

test("databases are listed without the filter that gcloud warns about, and a failure to list them is shown", async () => {
  const standIn = await openStandIn(PROJECTS);
  expect((await standIn.deploy(["shop-prod"])).status).toBe(0);
  standIn.refuse = failing("firestore databases list");
  expect(await standIn.deploy(["shop-prod"])).toMatchObject({ status: 1, stderr: said("databases list was refused") });
  expect(actionsOf(standIn.cloud)).toEqual(["apply"]);
});

test("it warns before the default Compute account loses its place, unless the settings keep it", async () => {
  const standIn = await openStandIn(PROJECTS);
  const account = "100000000000-compute@developer.gserviceaccount.com";
  await standIn.deploy(["shop-prod"]);
  standIn.cloud.objects.set(STATE, Buffer.from(JSON.stringify({ index_key: account })));

  expect((await standIn.deploy(["shop-prod", "--plan"])).stderr).toContain(
    `take ${account} out of vm_service_accounts`,
  );
  standIn.edit(SETTINGS, '# vm_service_accounts = ["', `vm_service_accounts = ["${account}", "`);
  expect((await standIn.deploy(["shop-prod", "--plan"])).stderr).not.toContain("Warning");
});

test.each([
  "storage buckets create",
  "beta services identity create",
  "projects add-iam-policy-binding",
  "builds submit",
])("a failure of `gcloud %s` is not called a deployment", async (command) => {
  const standIn = await openStandIn(PROJECTS);
  standIn.refuse = failing(command);
  const { status, stdout } = await standIn.deploy(["shop-prod"]);
  expect(status).toBe(1);
  expect(stdout).not.toContain("is deployed");
  expect(standIn.cloud.builds).toEqual([]);
  expect(standIn.cloud.deployerRoles()).toEqual([]);
});

test("without gcloud it says what to install", async () => {
  const standIn = await openStandIn(PROJECTS);
  rmSync(join(standIn.bin, "gcloud"));
  expect(await standIn.deploy(["shop-prod"])).toMatchObject({
    status: 2,
    stderr: said("Install the Google Cloud CLI"),
  });
});

test.each([
  ["apply", 0, "", 0, ["apply"]],
  ["apply", 4, "Error 403", 0, Array(5).fill("apply")],
  ["apply", 5, "Error 403", 1, Array(5).fill("apply")],
  ["apply", 1, "Error: Resource postcondition failed", 1, ["apply"]],
  ["plan", 1, "Error 403", 0, ["plan", "plan"]],
  ["destroy", 1, "Error 403", 0, ["destroy", "destroy"]],
  ["aply", 0, "", 2, []],
])(
  "the build's last step, told to %s with %i failures of %j, exits %i",
  async (action, failures, error, status, tries) => {
    const { folder, bin } = await openStandIn(PROJECTS);
    const tofu = `#!/bin/sh
[ "$1" = "$ACTION" ] || exit 0
echo "$1" >>calls
[ "$(grep -c . calls)" -gt ${failures} ] || { echo "${error}" >&2; exit 1; }
`;
    writeFileSync(join(bin, "tofu"), tofu, { mode: 0o755 });
    writeFileSync(join(folder, "calls"), "");
    const step = start("/bin/sh", ["-ec", cloudbuild.steps.at(-1).script], {
      cwd: folder,
      env: { PATH: bin, ACTION: action },
    });
    expect(await step.ended).toMatchObject({ status, stdout: said(error) });
    expect(readFileSync(join(folder, "calls"), "utf8").match(/\w+/g) ?? []).toEqual(tries);
  },
);

test("the archive holds the build at its root, and is the same when only the files' times differ", async () => {
  const { folder } = await openStandIn(PROJECTS);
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
