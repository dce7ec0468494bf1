import { expect, test } from "vitest";
import { dbGroup, group, REGION, sandboxWith } from "../../support/cloud.ts";
import { DESTROY, describeBothWays, statuses } from "../../support/stateful.ts";

// Each story begins at noon.
const lunch = (settings) => [{ name: "lunch", start: "10 12 * * *", duration: "1h", ...settings }];
const at = (cloud, time, day = "04") => cloud.advanceTo(`2027-01-${day}T${time}:00Z`);
const web = (options) => group({ template: "v1", ...options });
const scaled = (min, max, rest = {}) => ({
  autoscalingPolicy: { minNumReplicas: min, maxNumReplicas: max, stabilizationPeriodSec: 60, ...rest },
});
const REPORT = { drift: "report" };
const FLOORS = [{ min: 10 }, { wake: true }];
const statefulPolicy = { preservedState: { disks: { data: {} } } };

const override = (cloud, settings) => cloud.send({ type: "schedule.override", group: "web", for: "20m", ...settings });
const pause = (cloud) => cloud.send({ type: "group.pause", group: "web" });
const running = (cloud) => statuses(cloud, "web").RUNNING ?? 0;
const removed = (cloud) => cloud.vmLog("web", "deleted", "stopped", "suspended");
const policyOf = (cloud) => cloud.autoscalerOf("web").autoscalingPolicy;

async function resizeByHand(cloud, size) {
  cloud.edit("web", `resize?size=${size}`);
  await cloud.advance("3m");
}

async function scaleByHand(cloud, autoscalingPolicy) {
  const path = `${cloud.locationPath("web")}/autoscalers?autoscaler=web`;
  expect(cloud.request("PATCH", path, { autoscalingPolicy }).status).toBe(200);
  await cloud.advance("3m");
}

describeBothWays("--min and --wake remove no VM", (start) => {
  test.each(FLOORS)("%o leaves a group that was grown by hand to 20, and still reports the drift", async (settings) => {
    const cloud = await start(web({ size: 3, management: REPORT }));
    await resizeByHand(cloud, 20);

    await override(cloud, settings);
    await cloud.advance("10m");
    expect(cloud.conditionOf("web", "Synced").reason).toBe("Drifted");
    await cloud.advance("1h");

    expect([running(cloud), removed(cloud)]).toEqual([20, []]);
    expect(cloud.conditionOf("web", "Synced").reason).toBe("Drifted");
  });

  test.each([{ min: 30 }, { size: 5 }])("%o ends at the size that someone had set by hand", async (settings) => {
    const cloud = await start(web({ size: 3, management: REPORT }));
    await resizeByHand(cloud, 20);

    await override(cloud, settings);
    await cloud.advance("10m");
    expect(running(cloud)).toBe(settings.min ?? settings.size);
    await cloud.advance("1h");

    expect(running(cloud)).toBe(20);
  });

  test.each([
    ["only reports drift", { size: 3, management: REPORT }],
    ["leaves its size to others", {}],
  ])("VMs added by hand under --min stay, in a group that %s", async (_, options) => {
    const cloud = await start(web(options));
    await override(cloud, { min: 10 });
    await cloud.advance("3m");

    await resizeByHand(cloud, 20);
    await cloud.advance("1h");

    expect([running(cloud), removed(cloud)]).toEqual([20, []]);
  });

  test("an apply under --min still shrinks the group, as far as the minimum", async () => {
    const cloud = await start(web({ size: 3, management: REPORT }));
    await resizeByHand(cloud, 20);
    await override(cloud, { min: 10 });

    await cloud.apply(web({ size: 3, management: REPORT }));
    await cloud.advance("5m");
    expect(running(cloud)).toBe(10);
    await cloud.advance("30m");
    expect(running(cloud)).toBe(3);
  });

  test("a window that opens under --min takes the group down to the minimum, on time", async () => {
    const cloud = await start(web({ size: 3, schedules: lunch({ size: 0 }) }));

    await override(cloud, { min: 1, for: "3h" });
    await at(cloud, "12:12");
    expect(running(cloud)).toBe(1);
    await at(cloud, "13:12");
    expect(running(cloud)).toBe(3);
  });

  const grown = [
    ["a size over targetSize", { size: 3, schedules: lunch({ size: 12 }) }],
    ["a size over an autoscaler", { autoscaler: scaled(3, 6), schedules: lunch({ size: 12 }) }],
    ["a minimum", { autoscaler: scaled(3, 6), schedules: lunch({ min: 12 }) }],
    ["a maximum", { autoscaler: scaled(3, 6), schedules: lunch({ max: 12 }) }, 12],
  ];
  test.each(grown.flatMap(([name, options, load]) => FLOORS.map((settings) => [settings, name, options, load])))(
    "%o keeps the VMs of a schedule with %s",
    async (settings, _, options, load) => {
      const cloud = await start(web(options));
      cloud.setLoad("web", load ?? 1);
      await at(cloud, "12:20");

      await override(cloud, settings);
      await at(cloud, "13:05");
      expect([running(cloud), removed(cloud)]).toEqual([12, []]);
      await at(cloud, "13:30");
      expect(running(cloud)).toBe(load ? 6 : 3);
    },
  );

  test.each([{ min: 1 }, { wake: true }])("%o keeps the sleepers of an autoscaled group", async (settings) => {
    const cloud = await start(web({ autoscaler: scaled(1, 6), schedules: lunch({ standby: "stop" }) }));
    cloud.setLoad("web", 5);
    await at(cloud, "12:20");
    cloud.setLoad("web", 1);

    await override(cloud, settings);
    await at(cloud, "13:00");

    expect([statuses(cloud, "web"), cloud.vmLog("web", "deleted")]).toEqual([{ TERMINATED: 5 }, []]);
  });

  test.each([
    [{ size: 20 }, { min: 10 }, { size: 3 }, 20],
    [{ min: 20 }, { wake: true }, { size: 3 }, 20],
    [{ min: 20 }, { min: 10 }, { autoscaler: scaled(3, 6) }, 20],
    [{ wake: true }, { min: 1 }, { size: 3, schedules: lunch({ size: 0 }) }, 3],
  ])("the VMs of %o stay for as long as the %o that replaces it", async (first, second, options, size) => {
    const cloud = await start(web(options));
    await override(cloud, first);
    await cloud.advance("15m");

    await override(cloud, second);
    await cloud.advance("19m");
    expect([running(cloud), removed(cloud)]).toEqual([size, []]);
    await cloud.advance("10m");
    expect(running(cloud)).toBe(options.schedules ? 0 : 3);
  });

  test("a --min that is renewed again and again does not keep an old override's VMs for ever", async () => {
    const cloud = await start(web({ size: 3 }));
    await override(cloud, { size: 20 });

    for (let renewal = 0; renewal < 4; renewal += 1) {
      await cloud.advance("10m");
      await override(cloud, { min: 5 });
    }

    expect(running(cloud)).toBe(5);
  });

  test("--min below the autoscaler's own minimum leaves that as it is", async () => {
    const cloud = await start(web({ autoscaler: scaled(5, 9) }));

    await override(cloud, { min: 2 });
    await cloud.advance("1h");

    expect([running(cloud), removed(cloud)]).toEqual([5, []]);
  });

  test.each([{ minNumReplicas: 15, maxNumReplicas: 30 }, { maxNumReplicas: 30 }])(
    "--min keeps an autoscaler's %o that was set by hand",
    async (bounds) => {
      const cloud = await start(web({ autoscaler: scaled(3, 6), management: REPORT }));
      cloud.setLoad("web", bounds.minNumReplicas ? 1 : 15);
      await scaleByHand(cloud, bounds);

      await override(cloud, { min: 10 });
      await cloud.advance("1h");

      expect([running(cloud), removed(cloud)]).toEqual([15, []]);
      expect(policyOf(cloud)).toMatchObject({ minNumReplicas: 3, ...bounds });
    },
  );
});

describeBothWays("an override carries nothing else through a pause", (start) => {
  test.each(FLOORS.flatMap((settings) => [2, 30].map((size) => [settings, size])))(
    "%o leaves 20 VMs beside a waiting apply of size %i",
    async (settings, size) => {
      const cloud = await start(web({ size: 20 }));
      await pause(cloud);
      await cloud.apply(web({ size }));

      await override(cloud, settings);
      await cloud.advance("1h");
      expect(cloud.writes).toEqual([]);

      await cloud.send({ type: "group.resume", group: "web" });
      await cloud.advance("5m");
      expect(running(cloud)).toBe(size);
    },
  );

  test("--min does not lower the autoscaler's minimum for an apply that the pause overtook", async () => {
    const cloud = await start(web({ autoscaler: scaled(5, 6) }));
    await override(cloud, { min: 3 });
    await cloud.advance("1m");
    await cloud.apply(web({ autoscaler: scaled(1, 4), manager: { description: "goes first" } }));
    await pause(cloud);
    await cloud.advance("10m");

    expect(policyOf(cloud)).toMatchObject({ minNumReplicas: 5, maxNumReplicas: 6 });
    expect(running(cloud)).toBe(5);
  });

  test.each(["ends", "is cleared"])("--size goes back to what it found when it %s", async (how) => {
    const cloud = await start(web({ size: 20 }));
    await pause(cloud);
    await cloud.apply(web({ size: 2 }));
    await override(cloud, { size: 5 });
    await cloud.advance("5m");
    expect(running(cloud)).toBe(5);

    if (how === "is cleared") await cloud.send({ type: "schedule.clear", group: "web" });
    await cloud.advance("1h");
    expect(running(cloud)).toBe(20);

    await cloud.send({ type: "group.resume", group: "web" });
    await cloud.advance("5m");
    expect(running(cloud)).toBe(2);
  });

  test("its end lets in no window that opened meanwhile", async () => {
    const cloud = await start(web({ size: 3, schedules: lunch({ size: 0 }) }));
    await pause(cloud);

    await override(cloud, { size: 5 });
    await at(cloud, "12:40");

    expect(running(cloud)).toBe(3);
  });

  test.each([
    ["deleted VMs", (size) => web({ size, schedules: lunch({ size: 0 }) })],
    ["stopped VMs", (size) => web({ size, schedules: lunch({ standby: "stop" }) })],
    ["stateful VMs", (size) => web({ size, manager: { statefulPolicy }, schedules: lunch({ size: 0 }) })],
    ["an autoscaler", (size) => web({ autoscaler: scaled(size, size), schedules: lunch({ size: 0 }) })],
  ])(
    "--wake brings back %s as they were before the pause, and its end puts them back to sleep",
    async (_, manifest) => {
      const cloud = await start(manifest(4));
      await at(cloud, "12:20");
      await pause(cloud);
      await cloud.apply(manifest(2), DESTROY);

      await override(cloud, { wake: true });
      await at(cloud, "12:35");
      expect(statuses(cloud, "web")).toEqual({ RUNNING: 4 });
      await at(cloud, "12:55");
      expect(running(cloud)).toBe(0);

      await cloud.send({ type: "group.resume", group: "web" });
      await at(cloud, "13:25");
      expect(statuses(cloud, "web")).toEqual({ RUNNING: 2 });
    },
  );

  test.each([{ size: 3 }, { autoscaler: scaled(3, 6) }])(
    "the end of --wake does not put %o back to sleep for a window that has closed",
    async (options) => {
      const cloud = await start(web({ ...options, schedules: lunch({ size: 0 }) }));
      await at(cloud, "13:00");
      await pause(cloud);
      cloud.forget();

      await override(cloud, { wake: true });
      await at(cloud, "14:00");

      expect([running(cloud), removed(cloud)]).toEqual([3, []]);
    },
  );

  test("--wake makes no stateful VM for a waiting apply", async () => {
    const manifest = (targetSize) => dbGroup({ name: "web", size: 0, manager: { targetSize, statefulPolicy } });
    const cloud = await start(manifest(2));
    await pause(cloud);
    await cloud.apply(manifest(5));

    await override(cloud, { wake: true });
    await cloud.advance("1h");

    expect(cloud.writes).toEqual([]);
  });

  test.each([{ min: 10 }, { size: 10 }])("%o changes none of the autoscaler's waiting fields", async (settings) => {
    const cloud = await start(web({ autoscaler: scaled(8, 20) }));
    const before = policyOf(cloud);
    const size = cloud.track("web", (vms) => vms.length);
    await pause(cloud);
    await cloud.apply(web({ autoscaler: scaled(1, 2, { coolDownPeriodSec: 90 }) }));

    await override(cloud, settings);
    await cloud.advance("10m");
    expect(running(cloud)).toBe(10);
    await cloud.advance("1h");

    expect(policyOf(cloud)).toEqual(before);
    expect([size.min, running(cloud)]).toEqual([8, 8]);
  });

  test.each([
    ["adds", { size: 3 }, { autoscaler: scaled(1, 2) }],
    ["removes", { autoscaler: scaled(3, 6) }, { size: 1 }],
  ])("--min works beside a waiting apply that %s the autoscaler", async (_, before, after) => {
    const cloud = await start(web(before));
    await pause(cloud);
    await cloud.apply(web(after));

    await override(cloud, { min: 10 });
    await cloud.advance("10m");
    expect(running(cloud)).toBe(10);
    await cloud.advance("1h");

    expect([running(cloud), cloud.autoscalerOf("web") !== undefined]).toEqual([3, "autoscaler" in before]);
  });

  test("a wait on --wake ends although the apply is still waiting", async () => {
    const cloud = await start(web({ size: 20 }));
    await pause(cloud);
    await cloud.apply(web({ size: 2 }));

    const receipt = await override(cloud, { wake: true });
    await cloud.advance("1m");

    expect(cloud.outcomeOf(receipt).state).toBe("done");
    expect(cloud.conditionOf("web", "Synced").message).toContain("resize from 20 to 2 VMs");
  });
});

describeBothWays("a named VM that is added during a window", (start) => {
  const put = (cloud, name) => cloud.send({ type: "instance.put", group: "web", instances: { [name]: {} } });

  test.each([{ standby: "stop" }, { standby: "stop", size: 1 }, { size: 0 }, { size: 1 }])(
    "of %o grows a group that has no targetSize",
    async (settings) => {
      const cloud = await start(web({ schedules: lunch(settings) }));
      await resizeByHand(cloud, 3);
      await at(cloud, "12:20");
      cloud.forget();

      await put(cloud, "extra");
      await at(cloud, "13:20");

      expect([statuses(cloud, "web"), cloud.vmLog("web", "deleted")]).toEqual([{ RUNNING: 4 }, []]);
    },
  );

  test("grows the group when an apply names it, and not when it was there already", async () => {
    const schedules = lunch({ standby: "stop" });
    const cloud = await start(web({ schedules }));
    await resizeByHand(cloud, 3);
    await at(cloud, "12:20");

    await cloud.apply(web({ schedules, instances: { extra: {}, [cloud.vms("web")[0].name]: {} } }));
    await at(cloud, "13:20");

    expect([statuses(cloud, "web"), cloud.vmLog("web", "deleted")]).toEqual([{ RUNNING: 4 }, []]);
  });

  test.each([{ min: 5 }, { size: 1 }])("or an override of %o costs no other VM its place", async (settings) => {
    const cloud = await start(web({}));
    await resizeByHand(cloud, 3);
    await override(cloud, settings);
    await cloud.advance("5m");
    cloud.forget();

    await put(cloud, "extra");
    await cloud.advance("10m");
    expect(cloud.vmLog("web", "deleted")).toEqual([]);
    await cloud.advance("20m");
    expect(running(cloud)).toBeGreaterThanOrEqual(4);
  });
});

describeBothWays("an autoscaler that someone turns on during one night, under drift: report", (start) => {
  test.each([{ size: 0 }, { standby: "stop" }])("sleeps again in the next window of %o", async (settings) => {
    const cloud = await start(web({ autoscaler: scaled(3, 6), management: REPORT, schedules: lunch(settings) }));
    await at(cloud, "12:20");

    await scaleByHand(cloud, { mode: "ON" });
    await at(cloud, "13:00");
    expect(running(cloud)).toBe(3);
    await at(cloud, "14:00");
    expect([statuses(cloud, "web"), policyOf(cloud).mode]).toEqual([{ RUNNING: 3 }, "ON"]);

    await at(cloud, "12:20", "05");
    expect(running(cloud)).toBe(0);
  });

  test("is bounded again in the next window, when its minimum was put back by hand", async () => {
    const management = { ...REPORT, initOnly: ["autoscaler.autoscalingPolicy.minNumReplicas"] };
    const cloud = await start(web({ autoscaler: scaled(3, 9), management, schedules: lunch({ min: 6 }) }));
    await at(cloud, "12:20");

    await scaleByHand(cloud, { minNumReplicas: 3 });
    await at(cloud, "12:20", "05");

    expect(running(cloud)).toBe(6);
  });
});

test.each([
  [{ size: 1200 }, {}, "PAGINATED"],
  [{ min: 1200 }, {}, "PAGINATED"],
  [{ size: 2001 }, { location: REGION }, "PAGINATED"],
  [{ size: 2000 }, { manager: { listManagedInstancesResults: "PAGINATED", targetStoppedSize: 1 } }, "at most 2000"],
  [{ size: 1000 }, { autoscaler: undefined, size: 3, manager: { targetStoppedSize: 2 } }, "PAGINATED"],
])("an override of %o beyond the ceiling of a group with %o changes nothing", async (settings, options, advice) => {
  const cloud = await sandboxWith(web({ autoscaler: scaled(3, 6), ...options }));

  const receipt = await override(cloud, settings);
  await cloud.advance("10m");

  expect(receipt).toMatchObject({ accepted: false, reason: "ComputeRule", message: expect.stringContaining(advice) });
  expect(cloud.writes).toEqual([]);
});

test("an override of 1,200 is carried out in a group that lists its VMs in pages", async () => {
  const cloud = await sandboxWith(web({ autoscaler: scaled(3, 6) }));
  await cloud.apply(web({ autoscaler: scaled(3, 6), manager: { listManagedInstancesResults: "PAGINATED" } }));

  await override(cloud, { size: 1200 });
  await cloud.advance("3m");

  expect(cloud.vms("web")).toHaveLength(1200);
});

test("--size stops no VM for a standby window that closed under an earlier override", async () => {
  const cloud = await sandboxWith(web({ autoscaler: scaled(3, 6), schedules: lunch({ standby: "stop" }) }));
  await at(cloud, "13:00");
  await override(cloud, { wake: true });
  await at(cloud, "13:15");

  await override(cloud, { size: 1 });
  await cloud.advance("5m");

  expect(statuses(cloud, "web")).toEqual({ RUNNING: 1 });
});
