import { expect, test } from "vitest";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import { dbGroup, keyOf, sandboxWith, webGroup } from "../../support/cloud.ts";
import { deliverLate } from "../../support/late.ts";

const web = {
  apiVersion: "drover/v1",
  kind: "Group",
  metadata: { name: "web", project: "shop-prod", location: "us-central1-a" },
  spec: { manager: { instanceTemplate: "v1", targetSize: 3 }, rollout: { steps: [{ canary: 1 }] } },
};

test("an undo to a deleted template is refused, and the group stays as it is", async () => {
  const cloud = await sandboxWith(web);
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.settle();
  cloud.simulator.deleteTemplate("shop-prod", "v1");

  const receipt = await cloud.send({ type: "rollout.undo", group: "web" });
  await cloud.settle();

  expect(receipt).toMatchObject({ accepted: false, reason: "UnknownTemplate" });
  expect(cloud.statusOf("web").rollout.phase).toBe("Succeeded");
  expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
});

test("a wait for an aborted restart fails, and one for the next restart succeeds", async () => {
  const cloud = await sandboxWith(web);
  const aborted = await cloud.send({ type: "rollout.restart", group: "web" });
  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.settle();
  const next = await cloud.send({ type: "rollout.restart", group: "web" });
  await cloud.settle();

  const { record } = await cloud.world.store.load(keyOf(web));
  expect(outcomeOf(record, aborted)).toMatchObject({ state: "failed", reason: "Aborted" });
  expect(outcomeOf(record, next).state).toBe("done");
});

test("an undo to the stable revision outranks a release that was published before it, and comes late", async () => {
  const gated = webGroup({ size: 3, template: "v1", rollout: { steps: [{ canary: 1 }, { approve: true }] } });
  const cloud = await sandboxWith(gated);
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.settle();
  await cloud.advance("5m");
  await cloud.send({ type: "rollout.undo", group: "web", toRevision: 1 });

  await deliverLate(cloud, 60, { type: "rollout.start", group: keyOf(gated), template: "v3" });
  await cloud.advance("1h");

  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
});

test("a rollback is not left for the morning while VMs that were told to stop still serve the release", async () => {
  const schedules = [{ name: "nights", start: "0 13 * * *", duration: "12h", standby: "stop" }];
  const cloud = await sandboxWith(dbGroup({ size: 1, rollout: {}, schedules }));
  await cloud.send({ type: "rollout.start", group: "db", template: "v2" });
  await cloud.advanceTo("2027-01-04T12:59:00Z");
  cloud.addFault({ type: "no-effect", count: 1 });
  await cloud.advance("70s");
  await cloud.send({ type: "rollout.undo", group: "db" });
  await cloud.advance("1m");

  expect(cloud.vms("db")).toMatchObject([{ template: "v2", status: "RUNNING" }]);
  expect(cloud.rolloutOf("db").phase).toBe("RollingBack");

  await cloud.advance("10m");
  expect(cloud.rolloutOf("db").phase).toBe("Asleep");
});
