import { describe, expect, test } from "vitest";
import { drover } from "../../support/cli.ts";
import { group, keyOf, REGION, sandboxWith } from "../../support/cloud.ts";
import { planOf } from "../../support/stateful.ts";

// Each manifest here is valid by itself, and breaks a rule only beside a default or a field of the live group.

const link = (name) => `https://www.googleapis.com/compute/v1/projects/shop-prod/global/instanceTemplates/${name}`;
const web = (manager = {}) => group({ template: manager.versions ? undefined : "v1", size: 3, manager });
const named = { "web-extra": { preservedState: { metadata: { role: "leader" } } } };

const CAPPED = { updatePolicy: { mostDisruptiveAllowedAction: "RESTART" } };
const NO_SURGE = { updatePolicy: { maxSurge: { fixed: 0 } } };
const TWINS = { versions: [{ instanceTemplate: "v1" }, { instanceTemplate: link("v1"), targetSize: { fixed: 1 } }] };

async function edited(patch) {
  const cloud = await sandboxWith(web());
  cloud.edit("web", patch);
  await cloud.advance("1m");
  return cloud;
}

/** A regional group that someone else made, with Compute's default redistribution. */
async function someoneElses() {
  const cloud = await sandboxWith();
  const body = { name: "web", targetSize: 3, instanceTemplate: link("v1") };
  expect(cloud.request("POST", `projects/shop-prod/regions/${REGION}/instanceGroupManagers`, body).status).toBe(200);
  await cloud.advance("5m");
  expect(await cloud.apply(group({ location: REGION, instances: {} }))).toMatchObject({ accepted: true });
  await cloud.settle();
  return cloud;
}

const BREACHES = [
  {
    breach: "mostDisruptiveAllowedAction below the minimalAction that the group got by default",
    given: () => sandboxWith(web()),
    manifest: web(CAPPED),
    rule: /minimalAction is REPLACE as the group has it, but .* allows only RESTART/,
    mended: web({ updatePolicy: { ...CAPPED.updatePolicy, minimalAction: "REFRESH" } }),
  },
  {
    breach: "maxSurge 0 in a group that has maxUnavailable 0",
    given: () => edited({ updatePolicy: { maxUnavailable: { fixed: 0 } } }),
    manifest: web(NO_SURGE),
    rule: /maxUnavailable.*is 0 as the group has it, so with maxSurge 0/,
    mended: web({ updatePolicy: { ...NO_SURGE.updatePolicy, maxUnavailable: { fixed: 1 } } }),
  },
  {
    breach: "one template in two versions",
    given: () => sandboxWith(web()),
    manifest: web(TWINS),
    rule: /versions.*names v1 twice/,
    mended: web({
      versions: [{ instanceTemplate: link("v1") }, { ...TWINS.versions[1], instanceTemplate: link("v2") }],
    }),
  },
  {
    breach: "named instances in someone else's regional group with redistribution on",
    given: someoneElses,
    manifest: group({ location: REGION, instances: named }),
    rule: /instanceRedistributionType.*is PROACTIVE as the group has it, but a stateful group needs NONE/,
    mended: group({
      location: REGION,
      template: "v1",
      instances: named,
      manager: { updatePolicy: { instanceRedistributionType: "NONE" } },
    }),
  },
];

async function expectRefused(cloud, manifest, rule) {
  const stateOf = async () => ({
    intent: (await cloud.world.store.load(keyOf(manifest)))?.record.intent,
    groups: cloud.simulator.groups().map((key) => [cloud.managerOf(key), cloud.configsOf(key), cloud.vms(key)]),
  });
  await cloud.advance("5m");
  cloud.forget();
  const before = structuredClone(await stateOf());
  const refusal = { reason: "ComputeRule", message: expect.stringMatching(rule) };

  expect((await planOf(cloud, manifest)).refusals).toEqual([refusal]);
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: false, ...refusal });
  await cloud.advance("20m");

  expect(cloud.writes).toEqual([]);
  expect(await stateOf()).toEqual(before);
}

/** Stores the manifest as a release that did not know the rule would have: it misses its review, and is not marked so. */
async function store(cloud, manifest) {
  cloud.addFault({ type: "api-error", method: "GET", path: "instanceGroupManagers" });
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: true });
  const { record, version } = await cloud.world.store.load(cloud.keyOf("web"));
  delete record.intent.unreviewed;
  await cloud.world.store.save(record, version);
  await cloud.advance("10m");
}

describe.each(BREACHES)("$breach", ({ given, manifest, rule, mended }) => {
  test("passes validate, is refused by plan and apply, and changes nothing", async () => {
    expect((await drover("validate -f -", { stdin: manifest })).code).toBe(0);
    await expectRefused(await given(), manifest, rule);
  });

  test("goes through once the manifest puts it right", async () => {
    const cloud = await given();

    expect(await cloud.apply(mended)).toMatchObject({ accepted: true });
    await cloud.settle();

    const { updatePolicy = {}, versions = [{ instanceTemplate: link("v1") }] } = mended.spec.manager;
    expect(cloud.managerOf("web")).toMatchObject({ updatePolicy, versions });
    expect(cloud.configsOf("web").map(({ name }) => name)).toEqual(Object.keys(mended.spec.instances ?? {}));
  });

  test("is only a warning in a manifest that is already stored, though a new breach beside it is refused", async () => {
    const cloud = await given();
    await store(cloud, manifest);

    expect(await planOf(cloud, manifest)).toMatchObject({
      refusals: [],
      warnings: expect.arrayContaining([expect.stringMatching(rule)]),
    });
    const labelled = { ...manifest, metadata: { ...manifest.metadata, labels: { team: "shop" } } };
    expect(await cloud.apply(labelled)).toMatchObject({ accepted: true });
    expect(cloud.recordOf("web").intent.labels).toEqual({ team: "shop" });

    const worse = structuredClone(manifest);
    worse.spec.manager = {
      ...(worse.spec.manager ?? { instanceTemplate: "v1" }),
      namedPorts: [{ name: "other_port", port: 81 }],
    };
    const refusal = { accepted: false, reason: "ComputeRule", message: expect.stringContaining("other_port") };
    expect(await cloud.apply(worse)).toMatchObject(refusal);
  });
});

test.each([
  ["mostDisruptiveAllowedAction below the default minimalAction", CAPPED, /is REPLACE by default/],
  ["one template in two versions", TWINS, /names v1 twice/],
])("a new group with %s is not made", async (_, manager, rule) => {
  await expectRefused(await sandboxWith(), web(manager), rule);
});

test("maxSurge 0 goes through beside the default maxUnavailable", async () => {
  const cloud = await sandboxWith(web(NO_SURGE));

  expect(cloud.managerOf("web").updatePolicy).toMatchObject({ maxSurge: { fixed: 0 }, maxUnavailable: { fixed: 1 } });
});
