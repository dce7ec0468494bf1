import { expect, test } from "vitest";
import { nextStart, parseCron } from "../../../sandbox/compute/autoscaler/cron.ts";
import { cloud, REGION, ZONE } from "./harness.ts";

function autoscaled(policy = {}, options = {}) {
  const c = cloud(options).create();
  const target = c.group().selfLink;
  const body = (more) => ({
    name: "auto",
    target,
    autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 10, ...more },
  });
  c.change("POST", "autoscalers", body(policy));
  return {
    ...c,
    tune: (autoscalingPolicy) => c.change("PATCH", "autoscalers", { autoscalingPolicy }, { autoscaler: "auto" }),
    replace: (more) => c.change("PUT", "autoscalers", body(more), { autoscaler: "auto" }),
    autoscaler: () => c.ok("GET", "autoscalers/auto"),
    sizeAfter(seconds, load) {
      if (load !== undefined) c.sim.setLoad(c.key, load);
      c.wait(seconds);
      return c.group().targetSize;
    },
  };
}

const afternoons = (minRequiredReplicas) => ({
  scalingSchedules: {
    busy: { schedule: "0 14 * * *", timeZone: "Europe/Berlin", durationSec: 7200, minRequiredReplicas },
  },
});

test("it scales out at once and in after the stabilisation period, within its bounds, then goes quiet", () => {
  const c = autoscaled();
  expect(c.autoscaler().autoscalingPolicy).toMatchObject({
    mode: "ON",
    coolDownPeriodSec: 60,
    cpuUtilization: { utilizationTarget: 0.6 },
  });
  expect(c.group().status.autoscaler).toBe(c.autoscaler().selfLink);
  expect([c.sizeAfter(30, 50), c.sizeAfter(590, 0), c.sizeAfter(60)]).toEqual([10, 10, 2]);
  expect(c.sim.vmLog.at(-1)).toMatchObject({ kind: "deleted", cause: "autoscaler" });
  c.wait(60);
  expect(c.sim.nextEventAt()).toBeUndefined();
});

test("scale-in control takes the group down in steps", () => {
  const c = autoscaled({
    stabilizationPeriodSec: 0,
    scaleInControl: { maxScaledInReplicas: { fixed: 3 }, timeWindowSec: 300 },
  });
  expect([c.sizeAfter(30, 10), c.sizeAfter(30, 0), c.sizeAfter(300), c.sizeAfter(300)]).toEqual([10, 7, 4, 2]);
});

test("ONLY_SCALE_OUT never shrinks, OFF only recommends, and ON catches up at once", () => {
  const c = autoscaled({ mode: "ONLY_SCALE_OUT" });
  c.sizeAfter(30, 8);
  c.tune({ maxNumReplicas: 5 });
  expect(c.sizeAfter(3600, 4)).toBe(8);
  c.tune({ mode: "OFF" });
  c.post("resize", undefined, { size: "0" });
  expect(c.sizeAfter(3600)).toBe(0);
  expect(c.autoscaler().recommendedSize).toBe(2);
  c.tune({ mode: "ON" });
  expect(c.sizeAfter(0)).toBe(2);
});

test("only a group without per-VM signals reaches zero", () => {
  expect(autoscaled({ minNumReplicas: 0 }).sizeAfter(3600)).toBe(1);
  const queue = { minNumReplicas: 0, customMetricUtilizations: [{ metric: "backlog", singleInstanceAssignment: 5 }] };
  const c = autoscaled(queue);
  expect([c.sizeAfter(3600), c.sizeAfter(30, 4)]).toEqual([0, 4]);
});

test.each([
  [REGION, true, 412],
  [ZONE, true, 200],
  [ZONE, false, 412],
])("a manual resize in %s (zonal accepted: %s) gets %i and does not last", (location, accepted, status) => {
  const c = autoscaled({}, { location, switches: { zonalResizeUnderAutoscalerAccepted: accepted } });
  c.sizeAfter(30, 5);
  expect(c.send("POST", `${c.web}/resize`, undefined, { size: "9" }).status).toBe(status);
  expect(c.sizeAfter(60)).toBe(5);
});

test.each([true, false])("its resizes change the fingerprint: %s", (changes) => {
  const c = autoscaled({}, { switches: { autoscalerResizeChangesFingerprint: changes } });
  const { fingerprint } = c.group();
  c.sizeAfter(30, 5);
  expect(c.group().fingerprint !== fingerprint).toBe(changes);
});

test("a schedule is a floor for its window, even one it was created inside", () => {
  const c = autoscaled(afternoons(6));
  expect([c.sizeAfter(3000), c.sizeAfter(600), c.sizeAfter(7200), c.sizeAfter(600)]).toEqual([2, 6, 6, 2]);
  expect(c.autoscaler().scalingScheduleStatus.busy).toMatchObject({
    state: "READY",
    nextStartTime: "2027-01-05T05:00:00.000-08:00",
  });

  c.wait(22 * 3600);
  c.tune(afternoons(20));
  expect(c.sizeAfter(30)).toBe(10);
  expect(c.autoscaler().statusDetails[0].type).toBe("SCHEDULED_INSTANCES_GREATER_THAN_AUTOSCALER_MAX");
});

test("a patch keeps schedules unless it nulls them, and PUT drops them", () => {
  const c = autoscaled(afternoons(6));
  const schedules = () => Object.keys(c.autoscaler().autoscalingPolicy.scalingSchedules ?? {});
  c.tune({ scalingSchedules: { past: { schedule: "0 0 1 1 * 2020", durationSec: 300, minRequiredReplicas: 1 } } });
  expect(c.autoscaler().scalingScheduleStatus.past.state).toBe("OBSOLETE");
  c.tune({ scalingSchedules: { past: null } });
  expect(schedules()).toEqual(["busy"]);
  c.replace();
  expect(schedules()).toEqual([]);
});

test("an autoscaled group cannot become stateful, and deleting it orphans the autoscaler", () => {
  const c = autoscaled();
  expect(c.send("PATCH", c.web, { statefulPolicy: { preservedState: { disks: { data: {} } } } }).status).toBe(400);
  c.change("DELETE", c.web);
  c.wait(60);
  expect(c.autoscaler().status).toBe("ERROR");
  c.change("DELETE", "autoscalers/auto");
  expect(c.ok("GET", "autoscalers").items).toBeUndefined();
});

test.each([
  ["30 2 * * *", "America/New_York", "2026-03-08T00:00Z", "2026-03-08T07:30Z"],
  ["30 2 * * *", "America/New_York", "2026-03-08T07:10Z", "2026-03-08T07:30Z"],
  ["30 1 * * *", "America/New_York", "2025-11-02T00:00Z", "2025-11-02T05:30Z"],
  ["30 1 * * *", "America/New_York", "2025-11-02T05:30Z", "2025-11-03T06:30Z"],
  ["15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00Z", "2026-10-03T15:45Z"],
  ["0 8 * * 7", "America/Chicago", "2026-03-07T00:00Z", "2026-03-08T13:00Z"],
  ["0 9 1 * MON", "UTC", "2027-03-30T00:00Z", "2027-04-01T09:00Z"],
  ["0 9 1 * MON", "UTC", "2027-04-02T00:00Z", "2027-04-05T09:00Z"],
  ["*/20 6-7 * feb Sat-Sun 2030", "UTC", "2030-02-02T07:40Z", "2030-02-03T06:00Z"],
])("%s in %s after %s starts at %s", (cron, zone, after, start) => {
  expect(nextStart(parseCron(cron), zone, Date.parse(after))).toBe(Date.parse(start));
});

test.each(["* * * *", "60 * * * *", "0 0 * * 0-7", "0 0 * * Sun-Sun", "0 0 1 1 * 2037", "*/0 * * * *"])(
  "%s is no cron",
  (text) => {
    expect(() => parseCron(text)).toThrow(/Invalid cron/);
  },
);
