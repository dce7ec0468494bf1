import { expect, test } from "vitest";
import { planApply } from "../../../shared/engine/groups/plan.ts";
import { group, PROJECT, sandboxWith, ZONE } from "../../support/cloud.ts";

const POOL = "gke-prod-pool-1a2b3c4d-grp";

async function cloudWith(name) {
  const cloud = await sandboxWith();
  const body = { name, targetSize: 2, instanceTemplate: "global/instanceTemplates/v1" };
  cloud.request("POST", `projects/${PROJECT}/zones/${ZONE}/instanceGroupManagers`, body);
  await cloud.advance("5m");
  return cloud;
}
const plan = (cloud, previous, manifest) =>
  planApply(cloud.world.ports.compute, previous, manifest, { now: cloud.now });

test.each([
  [POOL, "GKE owns"],
  ["gk3-prod-pool-1a2b3c4d-grp", "GKE owns"],
  ["dataproc-etl-sw", "Dataproc owns"],
])("%s is refused by plan and by apply", async (name, words) => {
  const cloud = await cloudWith(name);
  const manifest = group({ name, template: "v1", size: 5 });
  const refusal = { reason: "OwnedByService", message: expect.stringContaining(words) };

  expect((await plan(cloud, undefined, manifest)).refusals).toEqual([refusal]);
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: false, ...refusal });
  await cloud.advance("20m");

  expect(cloud.vms(name)).toHaveLength(2);
  expect(await cloud.world.store.load(cloud.keyOf(name))).toBeUndefined();
});

test("a node pool may be watched, which opens no way to change it", async () => {
  const cloud = await cloudWith(POOL);
  const pool = (management) => group({ name: POOL, template: "v1", size: 5, management });

  expect((await cloud.apply(pool({ policies: ["Observe"] }))).accepted).toBe(true);
  await cloud.settle();
  expect((await cloud.apply(pool(undefined))).reason).toBe("OwnedByService");
  await cloud.advance("20m");

  expect(cloud.writes).toEqual([]);
});

test("a node pool that is already managed gets a warning, can be orphaned, and is not taken back", async () => {
  const cloud = await cloudWith(POOL);
  await cloud.apply(group({ name: POOL, template: "v1", size: 2, management: { policies: ["Observe"] } }));
  await cloud.settle();
  const { record, version } = await cloud.world.store.load(cloud.keyOf(POOL));
  delete record.intent.spec.management;
  await cloud.world.store.save(record, version);
  const manifest = group({ name: POOL, template: "v1", size: 2 });

  expect((await plan(cloud, record, manifest)).warnings.join()).toMatch(/GKE owns.*--orphan/);
  expect((await cloud.send({ type: "group.delete", group: POOL, orphan: true })).accepted).toBe(true);
  await cloud.advance("20m");

  expect(cloud.recordOf(POOL).intent.deletion.finishedAt).toBeDefined();
  expect((await cloud.apply(manifest)).reason).toBe("OwnedByService");
  expect(cloud.vms(POOL)).toHaveLength(2);
  expect(cloud.writes).toEqual([]);
});
