import fc from "fast-check";
import { expect, test } from "vitest";
import { readAuditEntry } from "../../../shared/google/compute/audit-entry.ts";
import { groupKey } from "../../../shared/manifest/group-id.ts";
import { corpusFiles, corpusJson, describeCorpus } from "../../support/corpus.ts";

const NOW = 1000;
const TIME = "2027-01-04T09:00:00.5Z";
const ZONE = "projects/shop-prod/zones/us-central1-a";
const REGION = "projects/shop-prod/regions/us-central1";

const entry = (methodName, resourceName, { payload, ...fields } = {}) => ({
  timestamp: TIME,
  resource: { labels: { project_id: "shop-prod" } },
  protoPayload: { methodName, resourceName, authenticationInfo: { principalEmail: "ops@example.com" }, ...payload },
  ...fields,
});
const patch = (fields) => entry("v1.compute.instanceGroupManagers.patch", `${ZONE}/instanceGroupManagers/web`, fields);

test("the first entry of an operation says who began what, and with which request id", () => {
  const first = patch({
    operation: { id: "operation-1", first: true },
    payload: { response: { clientOperationId: "r" } },
  });

  expect(readAuditEntry(first, NOW)).toEqual({
    project: "shop-prod",
    location: "us-central1-a",
    name: "web",
    resource: "manager",
    method: "v1.compute.instanceGroupManagers.patch",
    at: Date.parse(TIME),
    by: "ops@example.com",
    operation: "operation-1",
    requestId: "r",
    finished: false,
  });
});

test.each([{ last: true }, { first: true, last: true }, undefined])(
  "with operation %j, it has finished",
  (operation) => {
    expect(readAuditEntry(patch({ operation }), NOW).finished).toBe(true);
  },
);

test.each([
  ["beta.compute.regionInstanceGroupManagers.resize", `${REGION}/instanceGroupManagers/web`, "manager", "us-central1"],
  ["v1.compute.regionInstanceGroups.setNamedPorts", `${REGION}/instanceGroups/web`, "manager", "us-central1"],
  ["v1.compute.instanceGroups.setNamedPorts", `${ZONE}/instanceGroups/web`, "manager", "us-central1-a"],
  ["alpha.compute.regionAutoscalers.update", `${REGION}/autoscalers/web`, "autoscaler", "us-central1"],
  ["compute.autoscalers.resize", "projects/12345/zones/us-central1-a/autoscalers/web", "autoscaler", "us-central1-a"],
])("%s points at its group", (method, name, resource, location) => {
  expect(readAuditEntry(entry(method, name), NOW)).toMatchObject({
    project: "shop-prod",
    location,
    name: "web",
    resource,
  });
});

test.each([
  ["v1.compute.instanceGroupManagers.get", `${ZONE}/instanceGroupManagers/web`],
  ["v1.compute.instanceGroupManagers.listManagedInstances", `${ZONE}/instanceGroupManagers/web`],
  ["v1.compute.instanceGroups.addInstances", `${ZONE}/instanceGroups/web`],
  ["v1.compute.instances.insert", `${ZONE}/instances/web-1`],
  ["v1.compute.instanceGroupManagers.patch", `${ZONE}/instanceGroupManagers/..`],
])("%s on %s is ignored", (method, name) => {
  expect(readAuditEntry(entry(method, name), NOW)).toBeUndefined();
});

test("a change of health points at its group only if it names one", () => {
  const labels = { project_id: "shop-prod", location: "us-central1" };
  const health = (more) => ({
    jsonPayload: { instanceHealthStateChange: {} },
    resource: { labels: { ...labels, ...more } },
  });

  expect(groupKey(readAuditEntry(health({ instance_group_manager_name: "web" }), NOW))).toBe(
    "shop-prod/us-central1/web",
  );
  expect(readAuditEntry(health({}), NOW)).toBeUndefined();
});

test("an entry with any part replaced gives a well-formed hint or none", () => {
  const or = (valid) => fc.oneof({ arbitrary: valid, weight: 5 }, { arbitrary: fc.jsonValue(), weight: 1 });
  const word = (usual) => fc.oneof({ arbitrary: fc.constant(usual), weight: 5 }, { arbitrary: fc.string(), weight: 1 });
  const words = (text, separator) => fc.tuple(...text.split(separator).map(word)).map((parts) => parts.join(separator));
  const protoPayload = fc.record({
    methodName: or(words("v1.compute.autoscalers.patch", ".")),
    resourceName: or(words("projects/123/zones/us-east1-b/autoscalers/web", "/")),
    response: or(fc.record({ clientOperationId: or(fc.uuid()) })),
  });
  const entries = fc.record({
    timestamp: or(word(TIME)),
    operation: or(fc.record({ id: or(fc.string()), first: or(fc.boolean()) })),
    resource: or(fc.record({ labels: or(fc.record({ project_id: word("shop-prod") })) })),
    protoPayload: or(protoPayload),
  });

  const labels = fc.record({
    project_id: or(word("shop-prod")),
    location: or(word("us-east1-b")),
    instance_group_manager_name: or(word("web")),
  });
  const healthEntries = fc.record({
    timestamp: or(word(TIME)),
    resource: or(fc.record({ labels: or(labels) })),
    jsonPayload: or(fc.record({ instanceHealthStateChange: or(fc.object()) })),
  });
  const hintsFrom = (values) =>
    fc.sample(or(values), { seed: 1, numRuns: 5000 }).flatMap((value) => readAuditEntry(value, NOW) ?? []);

  const hints = [entries, healthEntries].map(hintsFrom);

  for (const ofOneKind of hints) expect(ofOneKind.length).toBeGreaterThan(100);
  for (const hint of hints.flat()) {
    expect(groupKey(hint)).toMatch(/^[a-z][-\w.:]*\/[-\w]+\/[-\w]+$/);
    expect(Number.isFinite(hint.at)).toBe(true);
  }
});

describeCorpus("recorded audit entries", () => {
  const entriesIn = (value) =>
    Array.isArray(value) ? value.flatMap(entriesIn) : (value.entries ?? [value.data ?? value]);

  test("those about groups and autoscalers point at them, and the rest are ignored", () => {
    const entries = [...corpusFiles("recorded/audit"), ...corpusFiles("events")].map(corpusJson).flatMap(entriesIn);

    // The reader goes by an entry's method and resource name, so its labels are a second opinion.
    const kinds = { gce_instance_group_manager: "manager", gce_autoscaler: "autoscaler" };

    expect(entries.filter((each) => each.protoPayload).length).toBeGreaterThan(70);
    expect(entries.filter((each) => kinds[each.resource?.type])).toHaveLength(8);
    for (const each of entries) {
      const { type, labels } = each.resource ?? {};
      const expected =
        kinds[type] &&
        expect.objectContaining({
          resource: kinds[type],
          project: labels.project_id,
          location: labels.location,
          name: labels.instance_group_manager_name ?? "instance-group-1",
          operation: each.operation.id,
          finished: true,
        });
      expect(readAuditEntry(each, NOW)).toEqual(expected);
    }
  });
});
