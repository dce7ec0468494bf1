import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../shared/time/duration.ts";
import { dbGroup, group } from "../../support/cloud.ts";
import { DOOMED, describeBothWays, statuses } from "../../support/stateful.ts";

const FIRST_DAY = Date.parse("2027-03-01T00:00:00Z");
const CLOCKS_GO_FORWARD = Date.parse("2027-03-28T01:00:00Z");

/** Each weekday's 08:00 and 19:00 in Berlin, worked out without the code under test. */
function boundaries() {
  const days = Array.from({ length: 31 }, (_, index) => FIRST_DAY + index * DAY);
  return days
    .filter((day) => ![0, 6].includes(new Date(day).getUTCDay()))
    .flatMap((day) => {
      const midnight = day - (day > CLOCKS_GO_FORWARD ? 2 : 1) * HOUR;
      return [
        { time: midnight + 8 * HOUR, awake: true },
        { time: midnight + 19 * HOUR, awake: false },
      ];
    });
}

describeBothWays("a month with a fifth of all ticks and timers lost", (start) => {
  test("acts on each boundary within five minutes, and deletes no stateful VM or disk", async () => {
    const nights = { name: "nights", start: "0 19 * * MON-FRI", end: "0 8 * * MON-FRI", timeZone: "Europe/Berlin" };
    const statefulPolicy = { preservedState: { disks: { logs: { autoDelete: DOOMED } } } };
    const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 6 } };
    const cloud = await start(
      [
        dbGroup({ size: 2, manager: { targetSize: 3, statefulPolicy }, schedules: [{ ...nights, standby: "stop" }] }),
        group({ template: "v1", autoscaler, schedules: [{ ...nights, size: 0 }] }),
      ],
      { startTime: new Date(FIRST_DAY).toISOString() },
    );
    const holdings = () => cloud.vms("db").map(({ name, id, disks }) => ({ name, id, disks }));
    const held = holdings();
    const running = () => ["db", "web"].map((name) => statuses(cloud, name).RUNNING ?? 0);
    cloud.addFault({ type: "lost-events", sources: ["tick", "timer"], percent: 20 });

    for (const { time, awake } of boundaries()) {
      const when = new Date(time).toISOString();
      await cloud.advance(time - 1 - cloud.now);
      expect(running(), `just before ${when}`).toEqual(awake ? [0, 0] : [3, 3]);
      await cloud.advance(5 * MINUTE);
      expect(running(), `five minutes after ${when}`).toEqual(awake ? [3, 3] : [0, 0]);
    }

    expect(new Set(cloud.vmLog("db").map(({ kind }) => kind))).toEqual(new Set(["started", "stopped"]));
    expect(holdings()).toEqual(held);
    expect(cloud.simulator.deletedDisks).toEqual([]);
  }, 180_000);
});
