import { expect, test } from "vitest";
import { sandboxWith, webGroup } from "../../support/cloud.ts";

// Each story begins at noon.
const nights = (settings) => [{ name: "nights", start: "0 19 * * *", duration: "12h", ...settings }];
const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 10 } };
const rollout = { steps: [{ canary: 1 }, { approve: true }] };
const orphan = (cloud) => cloud.send({ type: "group.delete", group: "web", orphan: true });

async function atNight(options) {
  const cloud = await sandboxWith(webGroup(options));
  await cloud.advance("8h");
  return cloud;
}

async function restore(cloud) {
  cloud.forget();
  const receipt = await cloud.send({ type: "group.delete", group: "web", orphan: true, restore: true });
  await cloud.advance("30m");
  const outcome = cloud.outcomeOf(receipt);
  expect(outcome).toMatchObject({ state: "done", reason: "Orphaned" });
  return { receipt, outcome };
}

test.each([20, 1])("--restore leaves the size of %i that the next owner chose, and says so", async (size) => {
  const cloud = await atNight({ size: 3, schedules: nights({ size: 0 }) });
  await orphan(cloud);
  await cloud.advance("1d");
  cloud.edit("web", `resize?size=${size}`);
  await cloud.advance("1d");

  const { receipt, outcome } = await restore(cloud);

  expect(cloud.vms("web")).toHaveLength(size);
  expect(receipt.message).toContain("had borrowed the size (3 VMs); it gives back what is still as it left it");
  for (const { message } of [receipt, outcome]) expect(message).toContain(`stays as it is: the size (${size} VM`);
});

test.each(["1h", "13h"])("--restore leaves a paused group that was grown by hand, %s later", async (later) => {
  const cloud = await atNight({ size: 3, schedules: nights({ size: 0 }) });
  await cloud.send({ type: "group.pause", group: "web" });
  await cloud.advance("1m");
  cloud.edit("web", "resize?size=20");
  await cloud.advance(later);

  await restore(cloud);

  expect([cloud.vms("web").length, cloud.vmLog("web", "deleted")]).toEqual([20, []]);
});

test("--restore gives back the bound that stands, and leaves the one that was changed", async () => {
  const cloud = await atNight({ autoscaler, schedules: nights({ min: 1, max: 2 }) });
  await orphan(cloud);
  cloud.request("PATCH", `${cloud.locationPath("web")}/autoscalers?autoscaler=web`, {
    autoscalingPolicy: { maxNumReplicas: 40 },
  });
  await cloud.advance("1h");

  const { receipt } = await restore(cloud);

  expect(cloud.autoscalerOf("web").autoscalingPolicy).toMatchObject({ minNumReplicas: 3, maxNumReplicas: 40 });
  expect(receipt.message).toContain("stays as it is: maxNumReplicas 40");
});

test("the receipt counts the VMs that stay, also when there are none", async () => {
  const start = async () => {
    const cloud = await sandboxWith(webGroup({ size: 6, rollout, schedules: nights({ size: 0 }) }));
    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.settle();
    return cloud;
  };
  expect((await orphan(await start())).message).toContain("with VMs 5 on v1, 1 on v2");

  const asleep = await start();
  await asleep.advance("8h");
  expect((await orphan(asleep)).message).toContain("unfinished, with no VMs");
});
