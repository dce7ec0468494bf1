import { expect, test } from "vitest";
import { sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, statuses } from "../../support/stateful.ts";

const nap = (size) => [{ name: "nap", start: "14 12 * * *", duration: "40m", standby: "stop", size }];
const linkTo = (name) => `projects/shop-prod/zones/${ZONE}/instances/${name}`;
const web = (options) => webGroup({ location: ZONE, rollout: undefined, ...options });

test.each(["MANUAL", "SCALE_OUT_POOL"])(
  "a VM that a person stops does not replace a deleted sleeper: %s",
  async (mode) => {
    const options = { schedules: nap(2), management: { drift: "report" }, manager: { standbyPolicy: { mode } } };
    const cloud = await sandboxWith(web({ ...options, size: 5 }));
    await cloud.advanceTo("2027-01-04T12:30:00Z");
    const { name } = cloud.vms("web").find(({ pool }) => pool === "running");

    cloud.edit("web", "stopInstances", { instances: [linkTo(name)] });
    await cloud.advance(500);
    await cloud.apply(web({ ...options, size: 4 }), DESTROY);
    await cloud.advance("1h");

    expect(cloud.vm("web", name).pool).toBe("stopped");
  },
);

test.each(["v1", "v2"])(
  "a stale list as a sleeper is deleted does not cost the group's own pool its VM of %s",
  async (template) => {
    const options = {
      template,
      schedules: nap(0),
      manager: {
        targetStoppedSize: 1,
        updatePolicy: { type: "OPPORTUNISTIC", replacementMethod: "RECREATE", maxSurge: { fixed: 0 } },
      },
    };
    const cloud = await sandboxWith(web({ ...options, template: "v1", size: 3 }));
    const { name } = cloud.vms("web").find(({ pool }) => pool === "stopped");
    cloud.addTemplate("v2");
    await cloud.apply(web({ ...options, size: 3 }));
    await cloud.advance("1m");
    cloud.edit("web", "applyUpdatesToInstances", { instances: [linkTo(name)] });
    await cloud.advanceTo("2027-01-04T12:25:00Z");
    cloud.addFault({ type: "stale-read" });

    await cloud.apply(web({ ...options, size: 2 }), DESTROY);
    while (cloud.managerOf("web").targetStoppedSize === 4) await cloud.advance(100);
    // This takes the stale answer for the group, which leaves Drover the one for the list.
    cloud.request("GET", cloud.managerPath("web"));
    await cloud.advance("1h");

    const stopped = cloud.vms("web").filter(({ pool }) => pool === "stopped");
    expect([stopped.map((vm) => vm.name), cloud.vms("web").length]).toEqual([[name], 3]);
  },
);

test("new VMs that are listed before their sleepers go do not pass for a pool that has yet to grow", async () => {
  const updatePolicy = { type: "PROACTIVE", maxSurge: { fixed: 3 }, maxUnavailable: { fixed: 0 } };
  const schedules = [{ ...nap(0)[0], standby: "suspend" }];
  const pooled = (template, targetStoppedSize) =>
    web({ size: 4, template, schedules, manager: { targetStoppedSize, updatePolicy } });
  const cloud = await sandboxWith(pooled("v1", 0));
  cloud.addTemplate("v2");
  await cloud.advanceTo("2027-01-04T12:25:00Z");
  const { compute } = cloud.world.ports;
  const list = compute.listManagedInstances;
  const until = cloud.now + 20_000;
  let first: object[] | undefined;
  compute.listManagedInstances = async (...asked) => {
    const vms = await list(...asked);
    first ??= structuredClone(vms);
    const asBefore = (vm) => first.find(({ instance }) => instance === vm.instance);
    return vms.map((vm) => (vm.currentAction === "DELETING" && cloud.now < until ? asBefore(vm) : vm));
  };

  await cloud.apply(pooled("v2", 2));
  await cloud.advance("2h");

  expect(statuses(cloud, "web")).toEqual({ RUNNING: 4, TERMINATED: 2 });
});
