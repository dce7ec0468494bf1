import { expect, test } from "vitest";
import { outlookOf } from "../../../shared/decide/schedules/outlook.ts";
import { describeRow } from "../../../shared/decide/views/row.ts";
import { DAY } from "../../../shared/time/duration.ts";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const from = (hour, duration, size) => ({ name: `at-${hour}`, start: `0 ${hour} * * *`, duration, size });
const rowOf = (cloud) => describeRow(cloud.recordOf("web"));

test("a group is asleep until its VMs really wake, by schedules or by an override", async () => {
  const cloud = await sandboxWith(webGroup({ size: 2, schedules: [from(13, "3h", 0), from(15, "8h", 0)] }));
  await cloud.advance("90m");
  expect(rowOf(cloud)).toMatchObject({ state: "asleep", size: { sleep: { until: "2027-01-04T23:00:00Z" } } });

  await cloud.advanceTo("2027-01-04T23:10:00Z");
  expect([rowOf(cloud).state, cloud.vms("web").length]).toEqual(["settled", 2]);
  await cloud.send({ type: "schedule.override", group: "web", size: 0, for: "1h" });
  await cloud.advance("10m");
  expect(rowOf(cloud)).toMatchObject({ state: "asleep", size: { sleep: { until: "2027-01-05T00:10:00Z" } } });
});

test("a group whose VMs all die under a schedule is never called asleep", async () => {
  const cloud = await sandboxWith(webGroup({ location: ZONE, size: 2, schedules: [from(12, "8h", 3)] }));
  cloud.addFault({ type: "stock-out" });
  for (const { name } of cloud.vms("web")) cloud.addFault({ type: "crash-vm", group: "web", vm: name });

  for (let minutes = 0; minutes < 20; minutes++, await cloud.advance("1m"))
    expect(rowOf(cloud).state).not.toBe("asleep");
  expect(cloud.vms("web").filter(({ status }) => status === "RUNNING")).toEqual([]);
});

test("the outlook leaves a paused group to its autoscaler, and adds no stateful VM for an override", async () => {
  const autoscaler = { autoscalingPolicy: { minNumReplicas: 4, maxNumReplicas: 10 } };
  const cloud = await sandboxWith([webGroup({ autoscaler, schedules: [from(20, "8h", 0)] }), dbGroup()]);
  await cloud.send({ type: "group.pause", group: "web" });
  await cloud.send({ type: "schedule.override", group: "db", size: 8, for: "2d" });
  await cloud.advance("10m");

  const [web, db] = ["web", "db"].map((name) => outlookOf(cloud.recordOf(name), cloud.now, cloud.now + DAY).timeline);

  expect([web, db]).toMatchObject([[{ min: 4, max: 10 }], [{ min: cloud.vms("db").length, max: 3 }]]);
});
