import { describe, expect, test } from "vitest";
import { attempt, converted, problemOf, ZONE } from "./support.ts";

const object = (kind, name, spec, metadata = {}, apiVersion = "compute.gcp.upbound.io/v1beta2") => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});
const manager = (forProvider = {}, spec = {}, metadata = {}) =>
  object(
    "InstanceGroupManager",
    "web",
    { forProvider: { zone: ZONE, version: [{ instanceTemplate: "v1" }], ...forProvider }, ...spec },
    metadata,
  );
const autoscaler = (spec = {}) =>
  object("Autoscaler", "web", {
    forProvider: { targetRef: { name: "web" }, autoscalingPolicy: { minReplicas: 1, maxReplicas: 4 } },
    ...spec,
  });
const template = (name, metadata = {}, forProvider = {}) => object("InstanceTemplate", name, { forProvider }, metadata);
const external = (name) => ({ annotations: { "crossplane.io/external-name": name } });
const selectsWeb = { version: [{ instanceTemplateSelector: { matchLabels: { app: "web" } } }] };

describe("Crossplane", () => {
  test("a single block means the same as a list or as an object", () => {
    const policy = { type: "PROACTIVE", minimalAction: "RESTART", maxSurgeFixed: 2 };
    const { spec } = converted(manager({ updatePolicy: policy }));
    expect(spec.manager.updatePolicy).toEqual({ type: "PROACTIVE", minimalAction: "RESTART", maxSurge: { fixed: 2 } });
    expect(converted(manager({ updatePolicy: [policy] })).spec).toEqual(spec);
  });

  test("references lead to external names, and the provider config gives the project", () => {
    const { manifests } = converted(
      [
        manager(
          {
            version: [{ instanceTemplateRef: { name: "current" } }],
            targetPoolsSelector: { matchLabels: { app: "web" } },
            resourcePolicies: { workloadPolicyRef: { name: "dense" } },
          },
          {},
          external("web-live"),
        ),
        autoscaler(),
        template("current", external("web-20270101")),
        object("TargetPool", "one", { forProvider: { region: "us-central1" } }, { labels: { app: "web" } }),
        object("TargetPool", "two", { forProvider: { region: "us-central1" } }, { labels: { app: "web" } }),
        object("ResourcePolicy", "dense", { forProvider: {} }),
        object("ProviderConfig", "default", { projectID: "from-provider" }, {}, "gcp.upbound.io/v1beta1"),
      ],
      {},
    );

    expect(manifests).toHaveLength(1);
    expect(manifests[0].metadata).toEqual({ name: "web-live", project: "from-provider", location: ZONE });
    expect(manifests[0].spec.manager).toEqual({
      instanceTemplate: "web-20270101",
      targetPools: ["one", "two"],
      resourcePolicies: { workloadPolicy: "dense" },
    });
    expect(manifests[0].spec.autoscaler.name).toBe("web");
  });

  test("a selector looks only in its own namespace, also inside a list from kubectl", () => {
    const items = [
      manager(selectsWeb, {}, { namespace: "prod" }),
      template("staging", { namespace: "staging", labels: { app: "web" } }),
      template("prod", { namespace: "prod", labels: { app: "web" } }),
    ].map((item) => ({ ...item, apiVersion: "compute.gcp.m.upbound.io/v1beta1" }));
    expect(converted({ apiVersion: "v1", kind: "List", items }).spec.manager.instanceTemplate).toBe("prod");
  });

  test("a value that Crossplane already resolved needs no other object", () => {
    const version = [{ instanceTemplate: "v7", instanceTemplateRef: { name: "absent" } }];
    expect(converted(manager({ version })).spec.manager.instanceTemplate).toBe("v7");
  });

  const labelled = { labels: { app: "web" } };
  test.each([
    ["nothing", [], /selects the labels \{"app":"web"\}, which matches none .* set instanceTemplate itself/],
    ["two objects", [template("a", labelled), template("b", labelled)], /InstanceTemplate a and InstanceTemplate b/],
    ["a generated name", [template("a", labelled, { namePrefix: "a-" })], /name is generated.*kubectl get/],
  ])("a selector that leads to %s is one error with the fix", (_, others, why) => {
    expect(problemOf([manager(selectsWeb), autoscaler(), ...others])).toMatch(why);
  });

  test("an optional reference to nothing is noted", () => {
    const { spec, notes } = converted(
      manager({ targetPoolsRefs: [{ name: "gone", policy: { resolution: "Optional" } }] }),
    );
    expect(spec.manager.targetPools).toBeUndefined();
    expect(notes).toMatch(/targetPools is not carried: it refers to "gone"/);
  });

  test.each([
    [{}, undefined],
    [{ managementPolicies: ["*"] }, undefined],
    [{ managementPolicies: ["Observe"] }, ["Observe"]],
    [{ managementPolicies: [] }, ["Observe"]],
    [{ managementPolicies: ["Observe", "Update", "LateInitialize"] }, ["Observe", "Update"]],
    [{ deletionPolicy: "Orphan" }, ["Observe", "Create", "Update"]],
  ])("%j gives the policies %j", (spec, policies) => {
    expect(converted(manager({}, spec)).spec.management?.policies).toEqual(policies);
  });

  test("a mistyped policy is refused, since it might have protected the group", () => {
    expect(problemOf(manager({}, { deletionPolicy: "orphan" }))).toMatch(/must be Delete or Orphan/);
  });

  test("a group that is only observed stays with its owner while its autoscaler is managed", () => {
    const { spec } = converted([manager({}, { managementPolicies: ["Observe"] }), autoscaler()]);
    expect(Object.keys(spec)).toEqual(["autoscaler"]);
  });

  test("initProvider fields are set once, and forProvider wins", () => {
    const initProvider = { targetSize: 3, description: "first", updatePolicy: { maxSurgeFixed: 2 } };
    const { spec } = converted(manager({ description: "kept", updatePolicy: { type: "PROACTIVE" } }, { initProvider }));

    expect(spec.manager).toMatchObject({
      targetSize: 3,
      description: "kept",
      updatePolicy: { maxSurge: { fixed: 2 } },
    });
    expect(spec.management.initOnly.toSorted()).toEqual(["manager.targetSize", "manager.updatePolicy.maxSurge"]);
  });

  test("a connection secret moves to Secret Manager, and says so", () => {
    const { spec, notes } = converted(
      manager({}, { writeConnectionSecretToRef: { name: "web-links", namespace: "a" } }),
    );
    expect(spec.management.writeConnectionSecretTo).toBe("web-links");
    expect(notes).toMatch(/Secret Manager/);
  });
});

describe("Config Connector", () => {
  const connector = (kind, name, spec, metadata = {}) =>
    object(kind, name, spec, metadata, "compute.cnrm.cloud.google.com/v1beta1");

  test("resource ids, references and annotations are followed", () => {
    const annotations = {
      "cnrm.cloud.google.com/project-id": "kcc",
      "cnrm.cloud.google.com/deletion-policy": "abandon",
    };
    const spec = {
      resourceID: "web-live",
      location: "us-central1",
      targetSize: 3,
      instanceTemplateRef: { name: "current" },
      targetPools: [{ external: "projects/kcc/regions/us-central1/targetPools/pool" }],
      autoHealingPolicies: [{ healthCheckRef: { name: "alive" }, initialDelaySec: 30 }],
      serviceAccountRef: { name: "robot" },
    };
    const { manifests, notes } = converted([
      connector("ComputeInstanceGroupManager", "web", spec, { annotations }),
      connector("ComputeInstanceTemplate", "current", { resourceID: "web-v3" }),
      connector("ComputeHealthCheck", "alive", { location: "us-central1" }),
    ]);

    expect(manifests[0].metadata).toEqual({ name: "web-live", project: "kcc", location: "us-central1" });
    expect(manifests[0].spec).toEqual({
      manager: {
        instanceTemplate: "web-v3",
        targetSize: 3,
        targetPools: ["pool"],
        autoHealingPolicies: [{ healthCheck: "regions/us-central1/healthChecks/alive", initialDelaySec: 30 }],
      },
      management: { policies: ["Observe", "Create", "Update"] },
    });
    expect(notes).toMatch(/serviceAccountRef is not carried/);
  });
});

test("other kinds are skipped, but a manifest with a mistyped apiVersion is not", () => {
  expect(converted({ apiVersion: "apps/v1", kind: "Deployment" }).notes).toContain("Deployment");
  expect(attempt({ apiVersion: "v1", kind: "Group", metadata: { name: "web" } }).problems.join()).toMatch(/apiVersion/);
});

describe("Config Connector's other kinds", () => {
  const connected = (kind, name, spec) =>
    object(
      `Compute${kind}`,
      name,
      { projectRef: { external: "shop-prod" }, ...spec },
      {},
      "compute.cnrm.cloud.google.com/v1alpha1",
    );
  const groupIn = (location) =>
    connected("InstanceGroupManager", "shop-object", {
      resourceID: "shop",
      location,
      instanceTemplateRef: { external: "v1" },
    });
  const autoscalingPolicy = { minReplicas: 2, maxReplicas: 20, cpuUtilization: { target: 0.5 } };
  const reference = { name: "shop-object" };

  test.each([
    ["Autoscaler", ZONE, { zone: ZONE, targetRef: reference }],
    [
      "RegionAutoscaler",
      "us-central1",
      { region: "us-central1", target: "projects/shop-prod/regions/us-central1/instanceGroupManagers/shop" },
    ],
    ["RegionAutoscaler", "us-central1", { location: "us-central1", targetRef: reference }],
  ])("a Compute%s joins its group in %s", (kind, location, spec) => {
    const { manifests, notes } = converted([
      groupIn(location),
      connected(kind, "shop", { ...spec, autoscalingPolicy }),
    ]);

    expect([manifests.length, notes]).toEqual([1, ""]);
    expect(manifests[0].spec.autoscaler.autoscalingPolicy).toEqual({
      minNumReplicas: 2,
      maxNumReplicas: 20,
      cpuUtilization: { utilizationTarget: 0.5 },
    });
  });

  test.each([
    ["PerInstanceConfig", ZONE, { zone: ZONE, instanceGroupManagerRef: reference }],
    ["RegionPerInstanceConfig", "us-central1", { region: "us-central1", regionInstanceGroupManagerRef: reference }],
  ])("a Compute%s joins its group in %s", (kind, location, spec) => {
    const source = `projects/shop-prod/zones/${ZONE}/disks/shop-0-data`;
    const preservedState = {
      metadata: { targetRef: "kept" },
      disk: [{ deviceName: "data", source, deleteRule: "NEVER" }],
    };

    const { manifests } = converted([
      groupIn(location),
      connected(kind, "shop-0", { ...spec, minimalAction: "RESTART", preservedState }),
    ]);

    expect(manifests).toHaveLength(1);
    expect(manifests[0].spec.instances).toMatchObject({
      "shop-0": {
        minimalAction: "RESTART",
        preservedState: {
          metadata: { targetRef: "kept" },
          disks: { data: { source: expect.stringContaining("shop-0-data") } },
        },
      },
    });
  });
});
