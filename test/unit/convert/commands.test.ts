import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { cliSandbox, drover } from "../../support/cli.ts";
import { stateOf, ZONE } from "./support.ts";

const IN_ZONE = `projects/shop/zones/${ZONE}`;
const IN_REGION = "projects/shop/regions/us-central1";
const instanceTemplate = "projects/shop/global/instanceTemplates/v1";

/** A project that Drover has never seen: an autoscaled group, a stateful one and a node pool. */
async function projectWithGroups() {
  const sandbox = await cliSandbox();
  const post = async (path, body) => {
    const answer = sandbox.world.simulator.request({ method: "POST", path: `/compute/v1/${path}`, body });
    expect(answer.body).not.toHaveProperty("error");
    await sandbox.advance("5m");
  };
  const addGroup = (place, name, targetSize) =>
    post(`${place}/instanceGroupManagers`, { name, baseInstanceName: name, instanceTemplate, targetSize });
  await addGroup(IN_REGION, "web", 3);
  await addGroup(IN_ZONE, "db", 0);
  await addGroup(IN_ZONE, "gke-prod-pool-1a2b3c4d-grp", 1);
  await post(`${IN_REGION}/autoscalers`, {
    name: "scaler",
    target: `${IN_REGION}/instanceGroupManagers/web`,
    autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 9, cpuUtilization: { utilizationTarget: 0.5 } },
  });
  const preservedState = { metadata: { version: "1.10" }, disks: { data: { source: `${IN_ZONE}/disks/data-0` } } };
  await post(`${IN_ZONE}/instanceGroupManagers/db/createInstances`, { instances: [{ name: "db-0", preservedState }] });
  return { ...sandbox, addGroup };
}

describe("drover import", () => {
  test("--all writes the shortest manifests, and says why it skips a node pool", async () => {
    const sandbox = await projectWithGroups();
    const { code, stderr, json } = await sandbox.run("import --all --project shop -o json");

    const management = { policies: ["Observe", "Create", "Update"] };
    expect(code).toBe(0);
    expect(stderr).toMatch(/gke-prod-pool-1a2b3c4d-grp: skipped: GKE owns/);
    expect(json().map(({ spec }) => spec)).toEqual([
      {
        manager: { instanceTemplate: "v1" },
        instances: {
          "db-0": { preservedState: { metadata: { version: "1.10" }, disks: { data: { source: "data-0" } } } },
        },
        management,
      },
      {
        manager: { instanceTemplate: "v1", distributionPolicy: { zones: expect.any(Array) } },
        autoscaler: {
          name: "scaler",
          autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 9, cpuUtilization: { utilizationTarget: 0.5 } },
        },
        management,
      },
    ]);
  });

  test("what it prints plans as no change", async () => {
    const sandbox = await projectWithGroups();
    const { stdout } = await sandbox.run("import --all --project shop");
    expect((await sandbox.run("plan -f - -o json", { stdin: stdout })).json().changes).toEqual([]);
  });

  test("every form of id leads to its group", async () => {
    const sandbox = await projectWithGroups();
    const ids = {
      web: [
        `https://www.googleapis.com/compute/v1/${IN_REGION}/instanceGroupManagers/web`,
        `${IN_REGION}/autoscalers/scaler`,
        "shop/us-central1/web",
        "shop/us-central1/scaler",
        "shop/web",
        "us-central1/scaler --project shop",
        "scaler --project shop",
        "web --project shop",
      ],
      db: [
        `${IN_ZONE}/instanceGroupManagers/db/db-0`,
        `shop/${ZONE}/db/db-0`,
        `${ZONE}/db/db-0 --project shop`,
        "db/db-0 --project shop",
      ],
    };
    for (const [name, forms] of Object.entries(ids)) {
      for (const id of forms) {
        expect((await sandbox.run(`import ${id} -o json`)).json(), id).toMatchObject([{ metadata: { name } }]);
      }
    }
  });

  test.each([
    ["import", 2, /name one group, or pass --all/],
    ["import --all", 2, /needs --project/],
    ["import web", 2, /Add --project/],
    ["import Web!", 2, /is not the id/],
    ["import db --project shop", 2, /matches .*us-central1-a\/db.*us-central1-b\/db.*--location/],
    ["import wbe --project shop", 1, /no group.*"wbe".*shop\/us-central1\/web/],
    [`import shop/${ZONE}/db/db-9`, 1, /no group/],
    ["import gke-prod-pool-1a2b3c4d-grp --project shop", 1, /GKE owns/],
  ])("%s exits with %i and says why", async (line, code, why) => {
    const sandbox = await projectWithGroups();
    await sandbox.addGroup("projects/shop/zones/us-central1-b", "db", 0);
    expect(await sandbox.run(line)).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(why) });
  });
});

describe("drover convert", () => {
  const stdin = stateOf({
    "google_compute_instance_group_manager.web": { name: "web", zone: ZONE, instance_template: "v1", target_size: 2 },
    "google_compute_network.main": {},
  });

  test("standard output is a manifest file, and the rest goes to standard error", async () => {
    const { stdout, stderr } = await drover("convert -f - --project shop", { stdin });

    expect((await drover("validate -f -", { stdin: stdout })).code).toBe(0);
    expect(stderr).toContain("google_compute_network");
    expect(stderr).toContain("removed {\n  from = google_compute_instance_group_manager.web\n");
  });

  test("apply takes another tool's format directly", async () => {
    const sandbox = await cliSandbox();
    expect((await sandbox.run("apply -f - --project shop", { stdin })).code).toBe(0);
    await sandbox.advance("10m");
    expect(sandbox.templatesOf(`shop/${ZONE}/web`)).toEqual({ v1: 2 });
  });

  test("a .tf file gets the command that makes the JSON", async () => {
    const file = fileURLToPath(new URL("../../fixtures/convert/migration/main.tf", import.meta.url));
    expect(await drover(["convert", "-f", file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("tofu show -json"),
    });
  });

  test("input with no group in it is an error, not an empty file", async () => {
    const result = await drover("convert -f -", { stdin: { apiVersion: "v1", kind: "ConfigMap" } });
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/ConfigMap.*no group/s) });
  });
});
