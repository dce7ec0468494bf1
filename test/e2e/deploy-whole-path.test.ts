import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { EMULATED_PROJECT as PROJECT } from "../../sandbox/emulators/google-emulator.ts";
import { filesToUpload, realBuilds } from "../support/deploy/cloud-build.ts";
import { DAY } from "../support/deploy/google-cloud.ts";
import { openStandIn } from "../support/deploy/stand-in.ts";
import { emulatedCloud } from "../support/emulated-cloud.ts";
import { describeUnless, missingEmulators } from "../support/emulators.ts";
import { webGroup } from "../support/manifests.ts";
import { missingTools } from "../support/real-clients.ts";

const OTHER = "shop-staging";
const SETTINGS = "infra/example/main.tf";
const DATABASE = `firestore/projects/${PROJECT}/databases/drover`;

/** The archive and environment that the provider gave the functions, which all six must share. */
function deployedFunctions(cloud) {
  const functions = cloud.all(/^cloudfunctions\//).map(({ buildConfig, serviceConfig }) => {
    const { bucket, object } = buildConfig.source.storageSource;
    return { archive: `${bucket}/${object}`, env: serviceConfig.environmentVariables };
  });
  expect(functions).toEqual(Array(6).fill(functions[0]));
  return functions[0];
}

async function convergeOnDeployedFunctions({ cloud, folder }) {
  const { archive, env } = deployedFunctions(cloud);
  const source = mkdtempSync(join(folder, "functions-"));
  for (const [name, bytes] of Object.entries(unzipSync(cloud.objects.get(archive)))) {
    mkdirSync(dirname(join(source, name)), { recursive: true });
    writeFileSync(join(source, name), bytes);
  }
  await promisify(execFile)("npm", ["ci", "--prefer-offline", "--no-audit", "--no-fund"], { cwd: source });

  const running = await emulatedCloud({ source, env, node: join(process.env.DROVER_TOOLS, "bin/node") });
  const manifest = webGroup({ size: 3 });
  const applyIn = (project) =>
    running.send({ type: "group.apply", manifest: { ...manifest, metadata: { ...manifest.metadata, project } } });
  const web = `${PROJECT}/us-central1/web`;

  expect(await applyIn(OTHER)).toMatchObject({ accepted: false });
  expect(await applyIn(PROJECT)).toMatchObject({ accepted: true });
  expect((await running.settle(web)).status.activity).toBe("settled");
  expect(running.world.simulator.vmsOf(web)).toMatchObject(Array(3).fill({ template: "v1", healthy: true }));
  expect(running.logs.filter((line) => line.includes("TimerNotSet"))).toEqual([]);
  await running.close();
}

describeUnless(missingEmulators ?? missingTools(["gcloud", "tofu"]), "the deploy command, with real builds", () => {
  test("takes a new project to a converged group, then repeats, upgrades, removes and deploys again", {
    timeout: 1_800_000,
  }, async () => {
    const standIn = await openStandIn([PROJECT, OTHER], await shippedFiles());
    standIn.runBuild = await realBuilds(standIn);
    const { cloud } = standIn;
    const made = (pattern) => cloud.all(pattern).filter(({ deleted }) => !deleted);

    /** Gives what it printed, and the changes that OpenTofu made. */
    async function deploy(...options) {
      const { status, stdout, stderr } = await standIn.deploy([PROJECT, ...options]);
      expect(status, `${stdout.slice(-6000)}\n${stderr}`).toBe(0);
      expect(cloud.deployerRoles()).toEqual([]);
      return { stdout, changes: cloud.changes.splice(0) };
    }

    // The command can read the example as it is shipped.
    standIn.edit(SETTINGS, "us-central1", "africa-south1");
    expect((await standIn.deploy([PROJECT])).stderr).toContain("not in africa-south1");

    // The first deployment, with its owner's region and a file beside the settings. The build's tests must not mind.
    standIn.edit(SETTINGS, "africa-south1", "europe-west1");
    writeFileSync(join(standIn.clone, "infra/example/team.tf"), 'output "team" {\n  value = "platform"\n}\n');
    const first = await deploy();
    expect(first.stdout).toMatch(/Test Files +2 passed/);
    expect(cloud.resources.get(DATABASE).locationId).toBe("europe-west1");
    expect(first.stdout).toMatch(/Tests .*passed[\s\S]*Eventarc Service Agent[\s\S]*Apply complete[\s\S]*--smoke/);
    expect(first.changes.find((change) => !change.includes(" serviceusage/"))).toMatch(/^POST cloudtasks.*queues$/);
    expect([...cloud.policies.keys()].filter((key) => key.includes("-compute@"))).toEqual([]);
    await convergeOnDeployedFunctions(standIn);
    const released = deployedFunctions(cloud);

    // The same sources, built in another folder at another time.
    const second = await deploy();
    expect(second.stdout).toContain("0 added, 0 changed, 0 destroyed");
    expect(second.changes).toEqual([]);

    // An upgrade: new code, a second project to manage, and more settings.
    standIn.edit("functions/index.ts", "could not record", "was unable to record");
    standIn.edit(
      SETTINGS,
      '# managed_projects = [var.project, "shop-staging"]',
      `managed_projects = [var.project, "${OTHER}"]`,
    );
    for (const setting of ["vm_service_accounts", "operators"]) standIn.edit(SETTINGS, `# ${setting}`, setting);
    standIn.edit(SETTINGS, "web-vms@shop-prod", `web-vms@${OTHER}`);
    const upgrade = await deploy();
    const upgraded = deployedFunctions(cloud);
    expect(upgraded.archive).not.toBe(released.archive);
    expect(Buffer.from(unzipSync(cloud.objects.get(upgraded.archive))["index.js"]).toString()).toContain(
      "was unable to",
    );
    expect(upgraded.env).toEqual({ ...released.env, DROVER_MANAGED_PROJECTS: `${PROJECT},${OTHER}` });
    expect(upgrade.changes.filter((change) => change.startsWith("DELETE"))).toEqual([
      `DELETE storage/b/${released.archive.replace("/", "/o/")}`,
    ]);
    expect(made(new RegExp(`/${OTHER}/(roles|sinks)/`))).toHaveLength(3);
    expect(upgrade.changes).toContainEqual(expect.stringMatching(/serviceAccounts\/web-vms@.*:setIamPolicy$/));

    // Removal, with settings that no longer name the second project.
    for (const line of ["managed_projects = [", "vm_service_accounts = ["]) standIn.edit(SETTINGS, line, `# ${line}`);
    const database = cloud.resources.get(DATABASE);
    await deploy("--remove");
    expect(made(/^(?!.*\/fields\/)/).map(({ name }) => name)).toEqual([
      `${PROJECT}-drover-state`,
      "drover-deployer",
      database.name,
    ]);
    expect(cloud.bindingsOf(cloud.agentOf("eventarc"), PROJECT)).toHaveLength(1);

    // Google holds a queue's name for the first 3 days, and a role's is beyond recovery from day 7. Meet both at once.
    for (const key of cloud.deletedAt.keys())
      if (key.includes("/roles/")) cloud.deletedAt.set(key, cloud.now - 8 * DAY);
    const again = await deploy();
    expect(again.stdout).toContain("1 imported");
    expect(cloud.resources.get(DATABASE)).toEqual(database);
    expect(
      made(/\/roles\//)
        .map(({ title }) => title)
        .sort(),
    ).toEqual(["Drover", "Drover doctor"]);
    expect(deployedFunctions(cloud)).toEqual({
      archive: upgraded.archive,
      env: { ...released.env, DROVER_TASKS_QUEUE: made(/\/queues\//)[0].name },
    });
  });
});

/** gcloud leaves .gitignore out, but takes its rules from it. */
async function shippedFiles() {
  const files = [...(await filesToUpload(process.cwd())), ".gitignore"];
  return Object.fromEntries(files.map((file) => [file, file]));
}
