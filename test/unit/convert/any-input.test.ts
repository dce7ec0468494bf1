import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { attempt, link, planOf, problemOf, stateOf, ZONE } from "./support.ts";

const args = {
  name: "web",
  zone: ZONE,
  target_size: 2,
  version: [{ instance_template: "v1", target_size: [{ fixed: 1 }] }, { instance_template: "v2" }],
  stateful_disk: [{ device_name: "data" }],
  update_policy: [{ type: "PROACTIVE", min_ready_sec: 5 }],
  timeouts: { create: "5m" },
};
const address = "google_compute_instance_group_manager.web";
const plan = planOf({ [address]: args, "google_compute_target_pool.pool": { name: "pool" } });
plan.resource_changes[0].change.after_unknown = { target_pools: true, version: [{ name: true }] };
const expressions = { target_pools: { references: ["google_compute_target_pool.pool.id", "var.a", "module.m.id"] } };

const SAMPLES = [
  { ...plan, configuration: { root_module: { resources: [{ address, expressions }] } } },
  stateOf({ [address]: args }),
  parse(readFileSync(new URL("../../fixtures/convert/Pulumi.yaml", import.meta.url), "utf8")),
  {
    apiVersion: "compute.gcp.upbound.io/v1beta1",
    kind: "InstanceGroupManager",
    metadata: { name: "web" },
    spec: { forProvider: { ...args, targetPoolsRefs: [{ name: "a" }] }, initProvider: args, managementPolicies: ["*"] },
  },
  {
    kind: "compute#instanceGroupManager",
    name: "web",
    selfLink: link(`zones/${ZONE}/x/web`),
    versions: [{}],
    status: {},
  },
];

function pathsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => [[key], ...pathsIn(child).map((path) => [key, ...path])]);
}

test("any value anywhere in another tool's file gives manifests or problems, and never a crash", () => {
  const awkward = fc.constantFrom({ toString: 1 }, [{ toString: 1 }], [null], "constructor", "${group}", true);
  const damaged = fc.tuple(fc.constantFrom(...SAMPLES), fc.nat(), fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 })));
  const survives = ([sample, position, value]) => {
    const input = structuredClone(sample);
    const paths = pathsIn(input);
    const path = paths[position % paths.length];
    path.slice(0, -1).reduce((parent, key) => parent[key], input)[path.at(-1)] = value;

    const { manifests, problems, notes } = attempt(input);
    expect(`${problems}${notes}`).not.toContain("[object Object]");
    for (const manifest of manifests) expect(manifest.apiVersion).toBe("drover/v1");
  };
  fc.assert(fc.property(damaged, survives), { seed: 6, numRuns: 1000 });
});

test.each([
  { name: "shop", version: "1.0.0", scripts: {} },
  { error: { code: 403 } },
  "# terraform show\nresource a b",
])("%j is one problem, which names the formats that are read", (input) => {
  expect(problemOf(input)).toMatch(/cannot be converted: it is not a manifest.*Terraform/);
});

test.each([
  { apiVersion: "v1", kind: "List", items: [null] },
  { name: "shop", runtime: "yaml", resources: { web: {} } },
])("a resource with no kind is skipped as such: %j", (input) => {
  expect(attempt(input).notes).toMatch(/: resources of no stated kind$/);
});
