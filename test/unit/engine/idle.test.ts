import { expect, test } from "vitest";
import { sendAction } from "../../../shared/engine/groups/send.ts";
import { sandboxWith, webGroup } from "../../support/cloud.ts";
import { pipelineWith } from "../../support/pipelines.ts";

const recordOf = async (cloud, name) => (await cloud.world.store.load(cloud.keyOf(name))).record;

test("a group that is let go just as Compute refuses a call is woken no more", async () => {
  const cloud = await sandboxWith(webGroup());
  await cloud.apply(webGroup({ size: 4 }));
  const sending = await cloud.world.store.load(cloud.keyOf("web"));
  await cloud.send({ type: "group.delete", group: "web", orphan: true });
  cloud.addFault({ type: "api-error", path: "resize" });
  await sendAction(cloud.world.ports, sending, { method: "resize", size: 4 });
  expect((await recordOf(cloud, "web")).dueAt).toBe(cloud.now);
  cloud.forget();

  await cloud.advance("10m");

  expect([(await recordOf(cloud, "web")).dueAt, cloud.world.counts.tasks]).toEqual([undefined, 0]);
});

test("a group that a pipeline claims while it cannot be read waits out its backoff", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod-a", "prod-b", "prod-c"]);
  cloud.addFault({ type: "api-error", path: "Managers/staging$", status: 403, reason: "forbidden", count: 1000 });
  await cloud.send({ type: "schedule.override", group: "staging", min: 1, for: "1m" });
  await cloud.advance("20m");

  await release("start", { template: "v2" });
  await cloud.advance("5s");

  const { dueAt, calls } = await recordOf(cloud, "staging");
  expect(dueAt).toBe(calls.readBackoff.notBefore);
  cloud.clearFaults();
  await until("Succeeded");
  expect(cloud.templatesOf("staging")).toEqual({ v2: cloud.vms("staging").length });
});
