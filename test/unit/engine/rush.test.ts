import { describe, expect, test } from "vitest";
import { planMinute } from "../../../shared/decide/fleet/pacing.ts";
import { scanWithinQuota } from "../../../shared/decide/fleet/scan.ts";
import { groupKey } from "../../../shared/manifest/group-id.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { Fleet, times } from "../../bench/fleet.ts";
import { KINDS, rushHour } from "../../bench/rush-hour.ts";
import { group } from "../../support/manifests.ts";

// Times here are the simulator's, so they are the same on every run.
const callsPerMinute = 300;

describe("many groups at one schedule boundary", () => {
  test.each([
    ["fit in one minute's quota, but not with their polling", { groups: 60 }],
    ["need several minutes' quota", { groups: 120 }],
    ["are autoscaled, asleep or plain", { groups: 60, kinds: Object.values(KINDS) }],
    ["share the region with several rollouts", { groups: 60, rollouts: 3 }],
  ])("stay within the quota and hold up no rollback when they %s", async (_case, fleet) => {
    const quiet = await rushHour({ ...fleet, groups: 1, callsPerMinute });
    const crowded = await rushHour({ ...fleet, callsPerMinute });

    expect(crowded.throttled).toBe(0);
    expect(crowded.rolledBack).toBe(quiet.rolledBack);
    expect(crowded.settled / 60).toBeLessThanOrEqual(1.5 * Math.ceil(crowded.calls / callsPerMinute));
  });

  test("keep their own timers when the tick has stopped", async () => {
    const fleet = new Fleet({ settings: { callsPerMinute } });
    const manifests = times(30, (index) => KINDS.resized(`app-${index}`));
    await fleet.apply(manifests);
    fleet.world.addFault({ type: "lost-events", sources: ["tick"] });
    await fleet.advance(65 * MINUTE);

    const sizes = manifests.map(({ metadata }) => fleet.simulator.vmsOf(groupKey(metadata)).length);
    expect(sizes).toEqual(Array(30).fill(2));
  });

  test("are not woken beyond the quota by a tick that comes twice", async () => {
    const fleet = new Fleet({ settings: { callsPerMinute } });
    await fleet.apply(times(120, (index) => KINDS.resized(`app-${index}`)));
    await fleet.until(() => new Date(fleet.now).getUTCHours() === 13);
    await fleet.advance(20 * SECOND);
    fleet.world.resetCounts();
    fleet.send({ type: "tick" });
    await fleet.advance(SECOND);

    expect(fleet.unsettled.size).toBeGreaterThan(0);
    expect(fleet.world.counts.computeCalls).toBe(0);
  });
});

test("a group in a quiet region does not wait for the tick", async () => {
  const fleet = new Fleet({ settings: { callsPerMinute } });
  await fleet.advance(MINUTE);
  const began = fleet.now;
  await fleet.apply([group({ template: "v1", size: 1 })]);

  expect(fleet.now - began).toBeLessThan(MINUTE);
});

const summaries = (count, quota, fields = {}) =>
  times(count, (index) => ({
    group: `${quota}/${fields.priority}-${index}`,
    quota,
    dueAt: 0,
    priority: 0,
    cost: 3,
    ...fields,
  }));

test("each region has a quota of its own", () => {
  const { woken, paced } = planMinute([...summaries(200, "p/east"), ...summaries(5, "p/west")], 0, callsPerMinute, []);

  expect(woken.filter(({ quota }) => quota === "p/west")).toHaveLength(5);
  expect(woken.filter(({ quota }) => quota === "p/east")).toHaveLength(85);
  expect(paced).toEqual(["p/east"]);
});

test("among a crowd of rollouts, a rollback goes first and schedules still move", () => {
  const rollback = summaries(1, "p/east", { priority: 2, cost: 48 });
  const busy = [...summaries(50, "p/east", { priority: 1, cost: 48 }), ...summaries(50, "p/east"), ...rollback];
  const { woken } = planMinute(busy, 0, callsPerMinute, []);

  expect(woken[0]).toBe(rollback[0]);
  expect(woken.some(({ priority }) => priority === 0)).toBe(true);
});

test("when more groups differ than a scan can pay for, each has its turn", () => {
  const differing = summaries(100, "p/east");
  const rounds = times(12, (round) => scanWithinQuota(differing, callsPerMinute, [], round));

  expect(rounds[0]).toHaveLength(70);
  expect(new Set(rounds.flat()).size).toBe(100);
});
