import { describe, expect, test } from "vitest";
import { flippedSwitches } from "../../../sandbox/compute/core/switches.ts";
import { sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

// Each story begins at noon.
const nights = (settings) => [{ name: "nights", start: "0 19 * * *", duration: "12h", standby: "stop", ...settings }];
const PROACTIVE = { updatePolicy: { type: "PROACTIVE", maxSurge: { fixed: 1 }, maxUnavailable: { fixed: 0 } } };
const states = (cloud) =>
  cloud
    .vms("web")
    .map(({ template, status }) => `${template} ${status}`)
    .sort();
const times = (count, state) => Array(count).fill(state);
const trackServing = (cloud) => cloud.track("web", (vms) => vms.filter((vm) => vm.healthy).length);

describe.each([
  ["default", {}],
  ["flipped", { switches: flippedSwitches }],
])("sleepers that Google's updater replaces, with %s switches", (_name, options) => {
  test.each([
    { verb: "undo", size: 4, awake: 1, standby: "stop", pool: 0 },
    { verb: "undo", size: 4, awake: 0, standby: "stop", pool: 0 },
    { verb: "undo", size: 4, awake: 1, standby: "stop", pool: 2 },
    { verb: "undo", size: 10, awake: 2, standby: "suspend", pool: 0 },
    { verb: "abort", size: 6, awake: 2, standby: "stop", pool: 0 },
  ])("$verb with $awake of $size awake ($standby, a pool of $pool)", async ({ verb, size, awake, standby, pool }) => {
    const steps = verb === "undo" ? [{ canary: 1 }] : [{ canary: "50%" }, { approve: true }];
    const manager = pool > 0 ? { targetStoppedSize: pool } : {};
    const schedules = nights({ size: awake, standby });
    const cloud = await sandboxWith(
      webGroup({ location: ZONE, size, manager, rollout: { steps }, schedules }),
      options,
    );
    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.advance("8h");
    const serving = trackServing(cloud);

    await cloud.send({ type: `rollout.${verb}`, group: "web" });
    await cloud.advance("1h");
    const asleep = standby === "stop" ? "v1 TERMINATED" : "v1 SUSPENDED";
    expect(states(cloud)).toEqual([...times(awake, "v1 RUNNING"), ...times(size - awake + pool, asleep)]);

    await cloud.advance("11h");
    expect(states(cloud)).toEqual([...times(size, "v1 RUNNING"), ...times(pool, asleep)]);
    expect(serving.min).toBe(awake);
  });

  test.each([
    ["template", { template: "v2" }],
    ["label", { manager: { ...PROACTIVE, allInstancesConfig: { properties: { labels: { tier: "front" } } } } }],
  ])("a %s that is applied at night to a proactive group", async (_what, change) => {
    const group = { location: ZONE, size: 4, rollout: undefined, manager: PROACTIVE, schedules: nights({ size: 1 }) };
    const cloud = await sandboxWith(webGroup(group), options);
    await cloud.advance("8h");
    const serving = trackServing(cloud);

    await cloud.apply(webGroup({ ...group, ...change }));
    await cloud.advance("1h");
    expect(cloud.vms("web")).toHaveLength(4);

    await cloud.advance("11h");
    expect(states(cloud)).toEqual(times(4, `${change.template ?? "v1"} RUNNING`));
    expect(serving.min).toBe(1);
  });
});

test("a sleeper that someone deletes does not make the group's own pool wake", async () => {
  const group = { location: ZONE, size: 3, manager: { targetStoppedSize: 1 }, schedules: nights({ size: 1 }) };
  const cloud = await sandboxWith(webGroup(group));
  await cloud.advance("8h");
  const [sleeper] = cloud.recordOf("web").live.asleep;

  cloud.edit("web", "deleteInstances", { instances: [`zones/${ZONE}/instances/${sleeper}`] });
  await cloud.advance("12h");
  expect(states(cloud)).toEqual([...times(3, "v1 RUNNING"), "v1 TERMINATED"]);
});

test("a window that opens while the group grows leaves the VM that serves", async () => {
  const group = { location: ZONE, size: 1, schedules: nights({ size: 1 }) };
  const cloud = await sandboxWith(webGroup(group));
  await cloud.advance("8h");
  const serving = trackServing(cloud);

  await cloud.apply(webGroup({ ...group, size: 4 }));
  await cloud.advance("30m");
  expect(states(cloud)).toEqual(["v1 RUNNING", ...times(3, "v1 TERMINATED")]);
  expect(serving.min).toBe(1);
});

test("a VM that never came back from one night does not keep the others up the next", async () => {
  const cloud = await sandboxWith(webGroup({ location: ZONE, size: 3, schedules: nights() }));
  await cloud.advance("18h");
  await cloud.advanceUntil(() => cloud.vms("web").every(({ status }) => status === "RUNNING"));
  cloud.addFault({ type: "stock-out" });
  cloud.addFault({ type: "crash-vm", group: "web", vm: cloud.vms("web")[0].name, heal: "autohealing" });

  await cloud.advance("13h");

  expect(cloud.vms("web").filter(({ status }) => status === "TERMINATED")).toHaveLength(2);
});
