import { describe, expect, test } from "vitest";
import { dbGroup, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const running = (cloud) => cloud.vms("db").filter(({ status }) => status === "RUNNING").length;

async function stoppedByHand(count, options) {
  const cloud = await sandboxWith(dbGroup(options));
  const instances = ["db-0", "db-1", "db-2"].slice(0, count).map((name) => `zones/${ZONE}/instances/${name}`);
  cloud.edit("db", "stopInstances", { instances });
  await cloud.advance("1h");
  return cloud;
}

describe("named VMs that someone stops through the group", () => {
  test.each([
    [1, "warning"],
    [3, "critical"],
  ])("%i of 3 stay stopped, and raise a %s once", async (count, level) => {
    const cloud = await stoppedByHand(count);

    const { attention } = cloud.statusOf("db");
    expect(running(cloud)).toBe(3 - count);
    expect(attention).toMatchObject({ level, reason: "VmsStopped" });
    expect(attention.next[0]).toBe(`drover schedule override ${cloud.keyOf("db")} --wake --for 1h`);
    expect(cloud.events.filter(({ type }) => type === "drover.group.needsAttention")).toHaveLength(1);
  });

  describe.each([false, true])("paused: %s", (paused) => {
    test.each([
      [3, { wake: true }, 3],
      [3, { min: 3 }, 3],
      [3, { min: 2 }, 2],
      [1, { size: 3 }, 3],
      [1, { min: 2 }, 2],
    ])("with %i stopped, the override %j has %i running, also after it", async (count, asked, expected) => {
      const cloud = await stoppedByHand(count);
      if (paused) await cloud.send({ type: "group.pause", group: "db" });

      const receipt = await cloud.send({ type: "schedule.override", group: "db", for: "1h", ...asked });
      await cloud.advanceUntil(() => cloud.outcomeOf(receipt).state === "done", "30m");
      expect(running(cloud)).toBe(expected);

      await cloud.advance("2h");
      expect([running(cloud), cloud.vms("db").length]).toEqual([expected, 3]);
      expect(cloud.statusOf("db").attention?.reason).toBe(expected < 3 ? "VmsStopped" : undefined);
    });
  });
});

test("an autoscaler that was left off has attention through the stopgap, and its advice lasts", async () => {
  const manifest = webGroup({
    location: REGION,
    autoscaler: { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 10 } },
    schedules: [{ name: "nights", start: "0 19 * * *", duration: "12h", size: 0 }],
  });
  const cloud = await sandboxWith(manifest);
  await cloud.advance("8h");
  await cloud.send({ type: "group.delete", group: "web", orphan: true });
  await cloud.advance("13h");
  await cloud.apply(manifest);
  await cloud.advance("10m");
  const turnOn = `gcloud compute instance-groups managed update-autoscaling web --project shop-prod --region ${REGION} --mode on`;
  expect(cloud.statusOf("web").attention.next[0]).toBe(turnOn);

  await cloud.send({ type: "schedule.override", group: "web", min: 3, for: "12h" });
  await cloud.advance("20m");
  expect(cloud.statusOf("web").attention).toMatchObject({ level: "warning", reason: "AutoscalerOff" });
  expect(cloud.statusOf("web").attention.next[0]).toBe(turnOn);

  cloud.request("PATCH", `${cloud.locationPath("web")}/autoscalers?autoscaler=web`, {
    autoscalingPolicy: { mode: "ON" },
  });
  await cloud.advance("24h");
  expect(cloud.autoscalerOf("web").autoscalingPolicy.mode).toBe("ON");
  expect([cloud.vms("web").length, cloud.statusOf("web").attention]).toEqual([3, undefined]);
});

describe("a stopped named VM whose place another VM has taken", () => {
  const manifest = (targetSize) => dbGroup({ size: 2, manager: { targetSize } });

  async function withStandIn() {
    const cloud = await sandboxWith(manifest(3));
    await cloud.send({ type: "group.pause", group: "db" });
    cloud.edit("db", "stopInstances", { instances: [`zones/${ZONE}/instances/db-0`] });
    await cloud.advance("5m");
    cloud.edit("db", "resize?size=3");
    await cloud.advance("10m");
    await cloud.send({ type: "group.resume", group: "db" });
    await cloud.advance("30m");
    cloud.forget();
    return cloud;
  }

  test.each([{ wake: true }, { min: 4 }, { size: 4 }])(
    "costs no VM under the override %j, or after it",
    async (asked) => {
      const cloud = await withStandIn();

      await cloud.send({ type: "schedule.override", group: "db", for: "1h", ...asked });
      await cloud.advance("2h");

      expect([cloud.vmLog("db", "deleted"), running(cloud), cloud.statusOf("db").activity]).toEqual([[], 3, "settled"]);
    },
  );

  test("is started by the size that attention advises", async () => {
    const cloud = await withStandIn();
    const { message, next } = cloud.statusOf("db").attention;
    expect(message).toContain("raise spec.manager.targetSize to 4");
    expect(next.join()).not.toContain("--wake");

    await cloud.apply(manifest(4));
    await cloud.advance("20m");

    expect([running(cloud), cloud.vms("db").length, cloud.statusOf("db").attention]).toEqual([4, 4, undefined]);
  });
});
