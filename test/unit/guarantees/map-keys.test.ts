import { expect, test } from "vitest";
import { flatten, withChanges } from "../../../shared/decide/fields/paths.ts";
import { group, REGION, sandboxWith } from "../../support/cloud.ts";
import { DESTROY } from "../../support/stateful.ts";

/** Keys that look like an index, a field of the manifest or a member of every object. */
const WORDS = ["metadata", "labels", "source", "mode", "calculated", "length", "constructor"];
const ANY_KEY = ["0", "1", "00", "autoDelete", "toString", ...WORDS];

const stateOf = (cloud) => cloud.configsOf("web")[0].preservedState;
const propertiesOf = (cloud) => cloud.managerOf("web").allInstancesConfig.properties;
const withState = (preservedState) => ({ instances: { "web-0": { preservedState } } });
const withProperties = (properties) => ({ size: 1, manager: { allInstancesConfig: { properties } } });

/** For each map: the keys that it allows, a manifest with it, a value that differs by `n`, and what Compute holds. */
const MAPS = {
  "per-instance metadata": [
    ANY_KEY,
    (metadata) => withState({ metadata }),
    (n) => `v${n}`,
    (cloud) => stateOf(cloud).metadata,
  ],
  "a VM's disks": [
    ANY_KEY,
    (disks) => withState({ disks }),
    (n) => ({ source: `https://www.googleapis.com/compute/v1/projects/shop-prod/zones/us-central1-a/disks/disk-${n}` }),
    (cloud) => stateOf(cloud).disks,
  ],
  "all-instances metadata": [
    ANY_KEY,
    (metadata) => withProperties({ metadata }),
    (n) => `v${n}`,
    (cloud) => propertiesOf(cloud).metadata,
  ],
  "all-instances labels": [
    WORDS,
    (labels) => withProperties({ labels }),
    (n) => `v${n}`,
    (cloud) => propertiesOf(cloud).labels,
  ],
  "instance selections": [
    ANY_KEY,
    (instanceSelections) => ({
      size: 1,
      location: REGION,
      manager: { distributionPolicy: { targetShape: "BALANCED" }, instanceFlexibilityPolicy: { instanceSelections } },
    }),
    (n) => ({ machineTypes: [`n2-standard-${2 ** n}`], rank: n }),
    (cloud) => cloud.managerOf("web").instanceFlexibilityPolicy.instanceSelections,
  ],
  "native schedules": [
    WORDS,
    (scalingSchedules) => ({ autoscaler: { autoscalingPolicy: { maxNumReplicas: 9, scalingSchedules } } }),
    (n) => ({ minRequiredReplicas: n, schedule: "0 8 * * *", durationSec: 600, disabled: false }),
    (cloud) => cloud.autoscalerOf("web").autoscalingPolicy.scalingSchedules,
  ],
};

const CASES = Object.entries(MAPS).flatMap(([name, [keys]]) => keys.map((key) => [name, key]));

test.each(CASES)("in %s, %s is a key like any other as it is set, changed and removed", async (name, key) => {
  const [, optionsWith, value, held] = MAPS[name];
  const cloud = await sandboxWith();

  for (const map of [{ [key]: value(1), other: value(2) }, { [key]: value(3), other: value(2) }, { other: value(2) }]) {
    expect(await cloud.apply(group({ template: "v1", ...optionsWith(map) }), DESTROY)).toMatchObject({
      accepted: true,
    });
    await cloud.settle();

    expect(Object.keys(held(cloud)).sort()).toEqual(Object.keys(map).sort());
    expect(held(cloud)).toMatchObject(map);
    expect(cloud.statusOf("web").activity).toBe("settled");
  }
});

test.each(["data", "autoDelete", "metadata"])("taking disk %s from a VM waits for its before hook", async (device) => {
  const disruption = { before: { webhook: "https://ops.example.com/drain" } };
  const db = (disks) => group({ template: "v1", disruption, ...withState({ metadata: { role: "a" }, disks }) });
  const cloud = await sandboxWith(db({ [device]: { source: "disk-1" } }));
  cloud.onWebhook(disruption.before.webhook, 409);

  await cloud.apply(db({}), DESTROY);
  await cloud.advance("3m");

  expect(Object.values(cloud.vm("web", "web-0").disks)).toContain("disk-1");
});

test("a key with a dot, which only Compute could give, stays one key, and no other path changes", () => {
  const metadata = { "a.b": "1", "a%2Eb": "2", 0: "3" };

  const fields = flatten("preservedState", { metadata });

  expect(
    withChanges(
      {},
      [...fields].map(([path, to]) => ({ path, to })),
    ),
  ).toEqual({ metadata });
  expect(fields.get("preservedState.metadata.0")).toBe("3");
});
