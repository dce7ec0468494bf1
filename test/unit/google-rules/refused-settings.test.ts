import { describe, expect, test } from "vitest";
import { importGroup } from "../../../shared/convert/pipeline/live.ts";
import { planApply } from "../../../shared/engine/groups/plan.ts";
import { locationPath } from "../../../shared/manifest/group-id.ts";
import { drover } from "../../support/cli.ts";
import { group, keyOf, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { planOf } from "../../support/stateful.ts";

const FLEXIBLE = { instanceFlexibilityPolicy: { instanceSelections: { any: { machineTypes: ["n2-standard-4"] } } } };
const BULK = { targetSizePolicy: { mode: "BULK" } };
const ANY = { distributionPolicy: { targetShape: "ANY" } };
const SCALED = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 5 } };
const NIGHT = { name: "night", start: "0 20 * * *", end: "0 6 * * *", size: 0, standby: "stop" };
const link = (name) => `https://www.googleapis.com/compute/v1/projects/shop-prod/global/instanceTemplates/${name}`;
const CANARY = [{ instanceTemplate: link("v1") }, { instanceTemplate: link("v2"), targetSize: { fixed: 1 } }];
const IPV6 = { preservedState: { internalIPs: { nic0: { ipAddress: { literal: "fd20::5" } } } } };

const BREACHES = [
  ["flexibility in a zone", ZONE, FLEXIBLE, /needs a regional group/],
  ["flexibility in an EVEN region", REGION, FLEXIBLE, /targetShape EVEN/],
  [
    "flexibility with proactive updates",
    REGION,
    { ...FLEXIBLE, ...ANY, updatePolicy: { type: "PROACTIVE" } },
    /PROACTIVE/,
  ],
  ["flexibility with a pool", REGION, { ...FLEXIBLE, ...ANY, targetSuspendedSize: 1 }, /standby VMs/],
  ["BULK in an EVEN region", REGION, BULK, /BULK.*EVEN/],
  ["BULK with a pool", ZONE, { ...BULK, targetStoppedSize: 1 }, /BULK.*standby VMs/],
  ["BULK with a canary", ZONE, { ...BULK, versions: CANARY }, /BULK.*two versions/],
  [
    "RESTART with none unavailable",
    ZONE,
    { updatePolicy: { minimalAction: "RESTART", maxUnavailable: { fixed: 0 } } },
    /RESTART/,
  ],
  ["a port name with an underscore", ZONE, { namedPorts: [{ name: "HTTP_main", port: 80 }] }, /HTTP_main.*RFC 1035/],
  ["a port name that ends in a hyphen", ZONE, { namedPorts: [{ name: "http-", port: 80 }] }, /RFC 1035/],
  ["a long numbered base name", ZONE, { baseInstanceName: `${"a".repeat(58)}-###` }, /at most 52/],
];

const web = (location, manager = {}, options = {}) =>
  group({ location, template: manager.versions ? undefined : "v1", size: 2, manager, ...options });

/** The simulator's own state, to give a group what no request could. */
const simulated = (cloud) => cloud.simulator.world.groupAt(cloud.keyOf("web"));

function insert(cloud, location, manager) {
  const body = { name: "web", targetSize: 2, versions: [{ instanceTemplate: link("v1") }], ...manager };
  return cloud.request("POST", `${locationPath(web(location).metadata)}/instanceGroupManagers`, body);
}

async function expectRefused(cloud, manifest, rule) {
  const previous = (await cloud.world.store.load(keyOf(manifest)))?.record;
  const { refusals } = await planApply(cloud.world.ports.compute, previous, manifest, { now: cloud.now });
  const refusal = { reason: "ComputeRule", message: expect.stringMatching(rule) };
  expect(refusals).toEqual([refusal]);
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: false, ...refusal });
  await cloud.advance("20m");
  expect(cloud.writes).toEqual([]);
}

async function importAndApply(cloud, location) {
  const live = { manager: cloud.managerOf("web"), configs: cloud.configsOf("web") };
  const { manifests, problems } = importGroup({ id: web(location).metadata, ...live });
  expect(problems).toEqual([]);
  expect(await cloud.apply(manifests[0])).toMatchObject({ accepted: true });
  await cloud.settle();
  // No VM has moved to a second version that was put into the group behind its back.
  const hasSplit = manifests[0].spec.manager.versions?.length === 2;
  expect(cloud.conditionOf("web", "Synced").reason).toBe(hasSplit ? "VmsOutOfDate" : "Synced");
  expect(cloud.writes).toEqual([]);
  return manifests[0];
}

describe.each(BREACHES)("%s", (_, location, manager, rule) => {
  test("is refused by Compute, and by Drover before any write", async () => {
    const cloud = await sandboxWith();

    expect(insert(cloud, location, manager).status).toBe(400);
    await expectRefused(cloud, web(location, manager), rule);

    expect(cloud.simulator.groups()).toEqual([]);
  });

  test("gets a warning from validate, which cannot see the group", async () => {
    const { code, stderr } = await drover("validate -f -", { stdin: web(location, manager) });

    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(rule) });
  });

  test("in a group that already has it, is imported, applied and left in place", async () => {
    const cloud = await sandboxWith();
    insert(cloud, location, {});
    await cloud.advance("5m");
    const { spec } = simulated(cloud);
    for (const [field, value] of Object.entries(manager)) {
      spec[field] = value.constructor === Object ? { ...spec[field], ...value } : value;
    }
    cloud.edit("web", { description: "old" });
    await cloud.advance("10m");

    const manifest = await importAndApply(cloud, location);
    manifest.spec.manager.description = "new";
    await cloud.apply(manifest);
    await cloud.settle();

    expect(cloud.managerOf("web")).toMatchObject({ ...manager, description: "new" });
  });
});

test.each([
  ["BULK with an autoscaler", web(ZONE, BULK, { autoscaler: SCALED }), /BULK.*autoscaler/],
  ["BULK with a standby schedule", web(ZONE, BULK, { schedules: [NIGHT] }), /BULK.*schedule night/],
  [
    "flexibility with a standby schedule",
    web(REGION, { ...FLEXIBLE, ...ANY }, { schedules: [NIGHT] }),
    /schedule night/,
  ],
  ["an IPv6 address to keep", web(ZONE, {}, { instances: { "web-0": IPV6 } }), /web-0.*only IPv4/],
])("%s is refused", async (_, manifest, rule) => {
  await expectRefused(await sandboxWith(), manifest, rule);
});

test("Compute refuses an autoscaler for a BULK group and an IPv6 address, and so does a command", async () => {
  const cloud = await sandboxWith(web(ZONE, BULK));
  const autoscaler = { name: "web", target: cloud.managerPath("web"), ...SCALED };
  const instances = [{ name: cloud.vms("web")[0].name, ...IPV6 }];

  expect(cloud.request("POST", `${cloud.locationPath("web")}/autoscalers`, autoscaler).status).toBe(400);
  expect(() => cloud.edit("web", "updatePerInstanceConfigs", { perInstanceConfigs: instances })).toThrow(/literal/);
  await expectRefused(cloud, group({ autoscaler: SCALED }), /BULK.*autoscaler/);
  const put = await cloud.send({ type: "instance.put", group: "web", instances: { [instances[0].name]: IPV6 } });
  expect(put).toMatchObject({ accepted: false, reason: "ComputeRule" });
});

test("a rule is judged with what the group has and the manifest leaves out, but not with what it clears", async () => {
  const cloud = await sandboxWith(web(REGION, ANY));
  cloud.edit("web", { updatePolicy: { type: "PROACTIVE" } });
  await cloud.advance("1m");
  await expectRefused(cloud, web(REGION, { ...ANY, ...FLEXIBLE }), /PROACTIVE/);

  await cloud.apply(web(REGION, { ...ANY, updatePolicy: { type: "PROACTIVE" } }));
  await cloud.apply(web(REGION, { ...ANY, ...FLEXIBLE }));
  await cloud.settle();

  expect(cloud.managerOf("web")).toMatchObject({ ...FLEXIBLE, updatePolicy: { type: "OPPORTUNISTIC" } });
});

test("a BULK group keeps its mode, grows only from 0, and takes a release by name", async () => {
  const bulk = (options) => webGroup({ location: ZONE, size: 4, manager: BULK, ...options });
  const cloud = await sandboxWith(bulk());

  expect(() => cloud.edit("web", "resize?size=6")).toThrow(/only from 0/);
  expect(() => cloud.edit("web", { targetSizePolicy: { mode: "INDIVIDUAL" } })).toThrow(/cannot be changed/);
  await expectRefused(cloud, bulk({ size: 6 }), /grows only from 0/);
  await expectRefused(cloud, bulk({ manager: { targetSizePolicy: { mode: "INDIVIDUAL" } } }), /cannot change/);
  await cloud.apply(bulk({ template: "v2", manager: {} }));
  await cloud.advance("2h");

  expect(cloud.templatesOf("web")).toEqual({ v2: 4 });
  expect(cloud.managerOf("web")).toMatchObject(BULK);
  expect(cloud.conditionOf("web", "Synced").status).toBe("True");
});

test("a stored manifest with a value that Compute never took still takes commands", async () => {
  const cloud = await sandboxWith(web(ZONE));
  const { record, version } = await cloud.world.store.load(cloud.keyOf("web"));
  record.intent.spec.manager.namedPorts = [{ name: "HTTP_main", port: 80 }];
  await cloud.world.store.save(record, version);
  const { name } = cloud.vms("web")[0];

  const preservedState = { metadata: { role: "primary" } };
  await cloud.send({ type: "instance.put", group: "web", instances: { [name]: { preservedState } } });
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.advance("30m");

  expect(cloud.configsOf("web")).toMatchObject([{ name, preservedState }]);
  expect(cloud.managerOf("web").instanceTemplate).toBe(link("v2"));
});

/** A manifest that an earlier release accepted. */
async function stored(location, manager, change) {
  const cloud = await sandboxWith(web(location, manager));
  const { record, version } = await cloud.world.store.load(cloud.keyOf("web"));
  change(record.intent.spec);
  await cloud.world.store.save(record, version);
  return cloud;
}

const QUIET = { name: "quiet", start: "0 14 * * *", duration: "4h" };
const PORTS = { namedPorts: [{ name: "HTTP_main", port: 80 }] };

test.each([
  ["flexibility with a standby schedule", REGION, { ...FLEXIBLE, ...ANY }, {}, [NIGHT], /schedule night/],
  ["BULK with a standby schedule", ZONE, BULK, {}, [NIGHT], /schedule night/],
  ["BULK with a size schedule", ZONE, BULK, {}, [{ ...QUIET, size: 1 }], /schedule quiet/],
  ["a port name", ZONE, {}, PORTS, undefined, /HTTP_main/],
])("%s in the stored manifest is only a warning", async (_, location, manager, extra, schedules, rule) => {
  const cloud = await stored(location, manager, (spec) => {
    Object.assign(spec.manager, extra);
    if (schedules) spec.schedules = schedules;
  });
  const manifest = (options) => web(location, { ...manager, ...extra }, { schedules, ...options });

  expect(await planOf(cloud, manifest())).toMatchObject({
    refusals: [],
    warnings: expect.arrayContaining([expect.stringMatching(rule)]),
  });
  expect(await cloud.apply(manifest())).toMatchObject({ accepted: true });
  await cloud.apply(manifest({ template: "v2", rollout: { steps: [{ canary: 1 }] } }));
  await cloud.advance("1h");
  expect(cloud.templatesOf("web")).toEqual({ v2: 2 });

  const worse = manifest({ template: "v2" });
  worse.spec.manager.namedPorts = [{ name: "other_port", port: 81 }];
  expect(await cloud.apply(worse)).toMatchObject({ accepted: false, reason: "ComputeRule" });
});

test("a breach in a manifest that only watched is refused once Drover may write", async () => {
  const cloud = await sandboxWith(web(ZONE));
  expect(await cloud.apply(web(ZONE, PORTS, { management: { policies: ["Observe"] } }))).toMatchObject({
    accepted: true,
  });
  await expectRefused(cloud, web(ZONE, PORTS), /HTTP_main/);
});

describe("a BULK group of 4", () => {
  const bulk = (options) => web(ZONE, BULK, { size: 4, ...options });
  const override = (cloud, asked) => cloud.send({ type: "schedule.override", group: "web", for: "1h", ...asked });

  test.each([{ size: 2 }, { size: 6 }, { min: 6 }])("is refused a schedule of %o", async (asked) => {
    const schedules = [{ ...QUIET, ...asked }];
    // A minimum is valid only without a targetSize.
    if (asked.size) await expectRefused(await sandboxWith(), bulk({ schedules }), /schedule quiet/);
    await expectRefused(await sandboxWith(bulk()), bulk({ schedules, size: undefined }), /schedule quiet/);
  });

  test.each([{ size: 2 }, { size: 6 }, { min: 6 }])("is refused an override of %o", async (asked) => {
    const cloud = await sandboxWith(bulk());
    expect(await override(cloud, asked)).toMatchObject({ accepted: false, reason: "ComputeRule" });
    await cloud.advance("2h");
    expect(cloud.vms("web")).toHaveLength(4);
    expect(cloud.writes).toEqual([]);
  });

  test("goes to 0 and back, by an override and by a schedule", async () => {
    const cloud = await sandboxWith(bulk({ schedules: [{ ...QUIET, size: 0 }] }));
    const sizeAfter = async (time) => {
      await cloud.advance(time);
      return cloud.vms("web").length;
    };
    await override(cloud, { size: 0 });
    expect([await sizeAfter("30m"), await sizeAfter("1h"), await sizeAfter("3h")]).toEqual([0, 4, 0]);
    expect(await override(cloud, { min: 2, for: "3h" })).toMatchObject({ accepted: false, reason: "ComputeRule" });
    expect(await sizeAfter("3h")).toBe(4);
  });
});
