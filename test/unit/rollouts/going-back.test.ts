import { expect, test } from "vitest";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import { keyOf, sandboxWith } from "../../support/cloud.ts";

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
