import { expect, test } from "vitest";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, statuses } from "../../support/stateful.ts";

// Each story begins at noon.
const schedules = [{ name: "nights", start: "0 19 * * *", duration: "12h", size: 1, standby: "stop" }];
const withPool = (targetStoppedSize) => dbGroup({ schedules, manager: { targetStoppedSize } });

async function atNight() {
  const cloud = await sandboxWith(withPool(1));
  await cloud.advance("8h");
  return cloud;
}

test.each([
  [0, DESTROY, { RUNNING: 3 }],
  [2, {}, { RUNNING: 3, TERMINATED: 2 }],
])("a pool's new size of %i is held while VMs sleep, and is made on waking", async (size, flags, expected) => {
  const cloud = await atNight();

  const receipt = await cloud.apply(withPool(size), flags);
  await cloud.advance("1h");
  expect(cloud.statusOf("db")).toMatchObject({
    activity: "held",
    conditions: [{ type: "Ready" }, { type: "Synced", status: "False", reason: "Asleep" }],
  });
  expect(cloud.statusOf("db").attention).toBeUndefined();
  expect(cloud.outcomeOf(receipt).state).not.toBe("done");

  await cloud.advance("12h");
  expect([statuses(cloud, "db"), cloud.statusOf("db").activity]).toEqual([expected, "settled"]);
});

test("a smaller pool needs its grant at night too", async () => {
  const cloud = await atNight();

  expect(await cloud.apply(withPool(0))).toMatchObject({ accepted: false, reason: "NeedsAllowDestroy" });
});

test("a group with a pool that merely sleeps is settled", async () => {
  const cloud = await atNight();

  await cloud.apply(withPool(1));
  await cloud.advance("1h");

  expect([statuses(cloud, "db"), cloud.statusOf("db").activity]).toEqual([{ RUNNING: 1, TERMINATED: 3 }, "settled"]);
});

test("a paused rollout whose updater a colleague turned on does not keep its group awake", async () => {
  const rollout = { steps: [{ canary: 2 }, { approve: true }] };
  const nap = { name: "nap", start: "20 12 * * *", duration: "40m", standby: "stop", size: 3 };
  const web = (template) =>
    webGroup({ location: ZONE, template, size: 4, rollout, schedules: [nap], management: { drift: "report" } });
  const cloud = await sandboxWith(web("v1"));
  cloud.addTemplate("v2");
  await cloud.apply(web("v2"));
  await cloud.advanceTo("2027-01-04T12:12:00Z");
  await cloud.send({ type: "rollout.pause", group: "web" });
  await cloud.advance("1m");

  cloud.edit("web", { updatePolicy: { type: "PROACTIVE" } });
  await cloud.advanceTo("2027-01-04T12:46:00Z");

  expect(statuses(cloud, "web").RUNNING).toBe(3);
});
