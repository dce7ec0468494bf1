import { expect, test } from "vitest";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import { dbGroup, group, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, statuses } from "../../support/stateful.ts";

// What a surge, a stop or a sleep has left unfinished must not mislead the next change.

const DISKS = [
  { deviceName: "boot", boot: true, initializeParams: { sourceImage: "debian" } },
  { deviceName: "data", autoDelete: true, initializeParams: { diskSizeGb: "100" } },
];
const statefulPolicy = { preservedState: { disks: { data: {} } } };
const override = (cloud, name, settings) =>
  cloud.send({ type: "schedule.override", group: name, for: "20m", ...settings });

async function given(manifest) {
  const cloud = await sandboxWith([]);
  cloud.addTemplate("v1", { properties: { disks: DISKS } });
  cloud.addTemplate("sick", { properties: { disks: DISKS }, labels: { "sandbox-health": "failing" } });
  await cloud.apply(manifest);
  await cloud.settle();
  cloud.forget();
  return cloud;
}

test.each([
  ["a policy", () => ({ manager: { statefulPolicy } })],
  ["a config", (name) => ({ instances: { [name]: { preservedState: { metadata: { role: "first" } } } } })],
])("a surge that is stuck when the group gains %s does not make it grow", async (_what, stateFor) => {
  const manager = { updatePolicy: { type: "PROACTIVE" }, standbyPolicy: { mode: "SCALE_OUT_POOL" } };
  const web = (options) =>
    webGroup({ location: ZONE, size: 1, rollout: undefined, ...options, manager: { ...manager, ...options?.manager } });
  const cloud = await given(web({ manager: { updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 0 } } } }));
  const state = stateFor(cloud.vms("web")[0].name);
  const members = cloud.track("web", (vms) => vms.length);

  await cloud.apply(
    web({ template: "sick", manager: { updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 0 } } } }),
  );
  await cloud.advance("1m");
  await cloud.apply(web({ template: "sick", ...state }), DESTROY);
  await cloud.advance("1h");

  expect(members.max).toBe(2);
  expect(cloud.managerOf("web").targetSize).toBe(1);
});

test("a stop that never landed costs the standby pool no VM", async () => {
  const web = group({ template: "v1", size: 3, manager: { statefulPolicy, targetStoppedSize: 2 } });
  const cloud = await given(web);
  cloud.addFault({ type: "operation-vanishes", count: 1, takesEffect: false });

  await override(cloud, "web", { size: 2 });
  await cloud.advance("30s");
  await override(cloud, "web", { wake: true });
  await cloud.apply(web, DESTROY);
  await cloud.advance("1h");

  expect(cloud.vmLog("web")).toEqual([]);
  expect(cloud.statusOf("web").activity).toBe("settled");
});

test("an override's sleepers wake at its end, though one was deleted and drift is only reported", async () => {
  const cloud = await given(dbGroup({ management: { drift: "report" }, manager: { targetSize: 3 } }));
  await override(cloud, "db", { size: 0 });
  await cloud.advance("10m");

  cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/db-1`] });
  await cloud.advance("1h");

  expect(statuses(cloud, "db")).toEqual({ RUNNING: 2 });
});

test("sleepers wake after someone has turned redistribution on", async () => {
  const web = { location: REGION, template: "v1", size: 3 };
  const schedules = [{ name: "lunch", start: "0 12 * * *", duration: "1h", standby: "stop" }];
  const manager = { updatePolicy: { instanceRedistributionType: "NONE" } };
  const management = { initOnly: ["manager.updatePolicy"] };
  const cloud = await given(group({ ...web, manager, schedules, management }));
  await cloud.advance("10m");
  expect(statuses(cloud, "web")).toEqual({ TERMINATED: 3 });

  cloud.edit("web", { updatePolicy: { instanceRedistributionType: "PROACTIVE" } });
  await cloud.advance("1m");
  await cloud.apply(group(web));
  await cloud.advance("1h");

  expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
});

test("a delete that must wait for a disk to be preserved is not done, where Drover may not update", async () => {
  const cloud = await given(group({ template: "v1", size: 1 }));
  const [{ name, disks }] = cloud.vms("web");
  const instances = { [name]: { preservedState: { disks: { data: { source: disks.data } } } } };
  await cloud.apply(group({ template: "v1", size: 1, instances, management: { policies: ["Observe", "Delete"] } }));

  const receipt = await cloud.send({ type: "group.delete", group: "web", ...DESTROY });
  await cloud.advance("30m");

  expect(cloud.vms("web")).toHaveLength(1);
  expect(outcomeOf(cloud.recordOf("web"), receipt)).toMatchObject({
    state: "failed",
    message: expect.stringContaining(`seen to preserve disk ${disks.data}`),
  });
});
