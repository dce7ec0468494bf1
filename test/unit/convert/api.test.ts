import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { importTargets } from "../../../shared/convert/import-ids.ts";
import { converted, link, problemOf, ZONE } from "./support.ts";

const NO_DELETE = { policies: ["Observe", "Create", "Update"] };
const manager = (fields = {}, name = "web") => ({
  kind: "compute#instanceGroupManager",
  name,
  zone: link(`zones/${ZONE}`),
  selfLink: link(`zones/${ZONE}/instanceGroupManagers/${name}`),
  baseInstanceName: name,
  instanceTemplate: link("global/instanceTemplates/v1"),
  versions: [{ name: "primary", instanceTemplate: link("global/instanceTemplates/v1"), targetSize: { calculated: 2 } }],
  targetSize: 2,
  targetStoppedSize: 0,
  standbyPolicy: { mode: "MANUAL" },
  updatePolicy: { type: "OPPORTUNISTIC", maxSurge: { fixed: 1, calculated: 1 } },
  ...fields,
});
const autoscaler = {
  kind: "compute#autoscaler",
  name: "scaler",
  target: link(`zones/${ZONE}/instanceGroupManagers/web`),
  status: "ACTIVE",
  autoscalingPolicy: { minNumReplicas: 0, maxNumReplicas: 5, mode: "ON", cpuUtilization: { utilizationTarget: 0.6 } },
};

describe("output of the API or gcloud", () => {
  test.each([
    ["a resource", manager()],
    ["gcloud's YAML", stringify(manager())],
    ["an array", [manager()]],
    ["a list", { kind: "compute#instanceGroupManagerList", items: [manager()] }],
    [
      "an aggregated list",
      { items: { "zones/a": { warning: {} }, "zones/b": { instanceGroupManagers: [manager()] } } },
    ],
  ])("%s gives the shortest manifest", (_, input) => {
    const { spec, notes } = converted(input, {});
    expect(spec).toEqual({ manager: { instanceTemplate: "v1", targetSize: 2 }, management: NO_DELETE });
    expect(notes).toBe("");
  });

  test.each([
    ["beside its group", [autoscaler, manager()]],
    ["inside its group", manager({ autoscaler })],
    ["in both places", [manager({ autoscaler }), autoscaler]],
  ])("an autoscaler %s takes over the size", (_, input) => {
    const { spec } = converted(input);
    expect(spec.manager).toEqual({ instanceTemplate: "v1" });
    expect(spec.autoscaler).toEqual({
      name: "scaler",
      autoscalingPolicy: { minNumReplicas: 0, maxNumReplicas: 5, cpuUtilization: { utilizationTarget: 0.6 } },
    });
  });

  test("an autoscaler that is not in the input still owns the size", () => {
    const { spec, notes } = converted(manager({ status: { autoscaler: link(`zones/${ZONE}/autoscalers/scaler`) } }));
    expect(spec.manager.targetSize).toBeUndefined();
    expect(notes).toMatch(/autoscaler is not in the input/);
  });

  test("a stateful disk stays stateful when its only setting is the default", () => {
    const statefulPolicy = { preservedState: { disks: { data: { autoDelete: "NEVER" } } } };
    expect(converted(manager({ statefulPolicy })).spec.manager.statefulPolicy).toEqual({
      preservedState: { disks: { data: {} } },
    });
  });

  test("gcloud's per-instance configs join the only group, and cannot choose between two", () => {
    const preservedState = { metadata: { autoDelete: "NEVER" } };
    const config = { name: "web-0", status: "EFFECTIVE", fingerprint: "x", preservedState };
    const leaving = { ...config, name: "web-1", status: "UNAPPLIED_DELETION" };

    expect(converted([manager(), config, leaving]).spec.instances).toEqual({ "web-0": { preservedState } });
    expect(problemOf([manager(), manager({}, "api"), config])).toMatch(/could belong to group web or group api/);
  });

  test("groups of GKE and Dataproc are skipped, and beta settings are named", () => {
    const { manifests, notes } = converted([
      manager({}, "gke-prod-pool-1a2b3c4d-grp"),
      manager({}, "dataproc-etl-sw"),
      manager({ serviceAccount: "robot@example.com", newFeature: true }, "gke-bastion"),
    ]);
    expect(manifests.map(({ metadata }) => metadata.name)).toEqual(["gke-bastion"]);
    for (const word of ["GKE owns", "Dataproc owns", "serviceAccount is not carried", "newFeature is not carried"]) {
      expect(notes).toContain(word);
    }
  });
});

describe("import ids", () => {
  const place = { project: "shop", location: ZONE };
  test.each([
    [`projects/shop/zones/${ZONE}/autoscalers/web`, { ...place, name: "web", resource: "autoscaler" }],
    [`shop/${ZONE}/web`, { ...place, name: "web", resource: "autoscaler" }],
    [
      `projects/shop/zones/${ZONE}/instanceGroupManagers/db/db-0`,
      { ...place, name: "db", resource: "manager", instance: "db-0" },
    ],
    [`${ZONE}/db/db-0`, { location: ZONE, name: "db", resource: "manager", instance: "db-0" }],
    ["db/db-0", { name: "db", resource: "manager", instance: "db-0" }],
    ["shop/web", { project: "shop", name: "web", resource: "manager" }],
  ])("%s may be %j", (id, target) => {
    expect(importTargets(id)).toContainEqual(target);
  });

  test.each(["", "Web Servers", "a/b/c/d/e", "../../etc", `projects/shop/zones/${ZONE}/disks/data`])(
    "%j is no id",
    (id) => {
      expect(importTargets(id)).toEqual([]);
    },
  );
});
