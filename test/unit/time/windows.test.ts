import { expect, test } from "vitest";
import { nextBoundary, openWindow, windowsBetween } from "../../../shared/decide/schedules/windows.ts";
import { winningSchedule } from "../../../shared/decide/schedules/winning-schedule.ts";

const at = Date.parse;
const short = (instant) => `${new Date(instant).toISOString().slice(0, 16)}Z`;
const listed = (recurrence, from, to) =>
  windowsBetween(recurrence, at(from), at(to)).map((window) => [short(window.from), short(window.to)]);

test.each([
  ["a skipped start runs an hour later", "30 2 * * *", "America/New_York", "2026-03-08", "2026-03-08T07:30Z"],
  ["a repeated start runs once", "30 1 * * *", "America/New_York", "2025-11-02", "2025-11-02T05:30Z"],
  ["a start after the change keeps its hour", "0 8 * * 0", "America/Chicago", "2026-03-08", "2026-03-08T13:00Z"],
  ["a half-hour gap delays by half an hour", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03", "2026-10-03T15:45Z"],
  ["a skipped midnight is not lost", "0 0 * * *", "America/Santiago", "2026-09-06", "2026-09-06T04:00Z"],
])("%s", (_story, start, timeZone, day, expected) => {
  const windows = listed({ start, timeZone, duration: "5m" }, day, `${day}T23:59Z`);
  expect(windows.map(([from]) => from)).toEqual([expected]);
});

test("with both a day and a weekday, either one matches", () => {
  const windows = listed({ start: "0 9 1 * MON", duration: "1h" }, "2026-04-01", "2026-05-02");
  expect(windows.map(([from]) => from.slice(5, 10))).toEqual(["04-01", "04-06", "04-13", "04-20", "04-27", "05-01"]);
});

test("over a clock change, a duration is elapsed time and an end keeps its hour", () => {
  const friday = { start: "0 19 * * FRI", timeZone: "Europe/Berlin" };
  const weekend = ["2026-03-27", "2026-03-31"];
  expect(listed({ ...friday, duration: "61h" }, ...weekend)).toEqual([["2026-03-27T18:00Z", "2026-03-30T07:00Z"]]);
  expect(listed({ ...friday, end: "0 8 * * MON-FRI" }, ...weekend)).toEqual([
    ["2026-03-27T18:00Z", "2026-03-30T06:00Z"],
  ]);
});

test("a window is open from its lead until just before its end", () => {
  const sale = { start: "0 8 26 11 * 2027", duration: "12h", lead: "15m" };
  const window = { from: at("2027-11-26T07:45Z"), to: at("2027-11-26T20:00Z") };
  const moments = [window.from - 1, window.from, window.to - 1, window.to];
  expect(moments.map((now) => openWindow(sale, now))).toEqual([undefined, window, window, undefined]);
  expect(moments.map((now) => nextBoundary(sale, now))).toEqual([window.from, window.to, window.to, undefined]);
});

test("except names the local date of the start, whatever the lead and UTC say", () => {
  const nightly = { start: "0 0 * * *", duration: "1h", lead: "30m", timeZone: "Asia/Tokyo", except: ["2027-01-02"] };
  expect(listed(nightly, "2026-12-31", "2027-01-03").map(([from]) => from)).toEqual([
    "2026-12-31T14:30Z",
    "2027-01-02T14:30Z",
  ]);
});

test("a disabled schedule has no windows", () => {
  const always = { start: "* * * * *", duration: "1h", disabled: true };
  expect([openWindow(always, 0), nextBoundary(always, 0), windowsBetween(always, 0, 1e9)]).toEqual([
    undefined,
    undefined,
    [],
  ]);
});

test("rare starts and long windows are found from far away", () => {
  const leapDay = { start: "0 0 29 2 *", duration: "366d" };
  expect(short(nextBoundary(leapDay, at("2097-06-01")))).toBe("2104-02-29T00:00Z");
  expect(short(openWindow(leapDay, at("2029-02-01")).from)).toBe("2028-02-29T00:00Z");
  const holidays = { start: "0 8 26 12 * 2035", end: "0 8 2 1 * 2036" };
  expect(short(nextBoundary(holidays, at("2026-01-01")))).toBe("2035-12-26T08:00Z");
  expect(short(nextBoundary(holidays, at("2036-01-01")))).toBe("2036-01-02T08:00Z");
});

const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 30 } };

test.each([
  ["a larger size", { size: 5 }, { size: 4 }],
  ["a minimum above a size", { min: 20 }, { size: 0 }],
  ["a size above a minimum", { size: 6 }, { min: 5, max: 100 }],
  ["any running VM, against standby", { size: 1 }, { standby: "stop" }],
  ["standby that leaves more running", { standby: "stop", size: 2 }, { size: 1 }],
  ["a maximum, counted as the manifest's minimum", { max: 10 }, { size: 2 }],
  ["a size above a maximum that lowers the minimum", { size: 2 }, { max: 1 }],
  ["the higher maximum, in a tie", { min: 5 }, { min: 5, max: 10 }],
  ["standby, in a tie with deleting", { standby: "stop" }, { size: 0 }],
])("of two open schedules, in either order, %s wins", (_story, stronger, weaker) => {
  const open = { start: "0 0 * * *", duration: "2h" };
  const pair = [
    { name: "stronger", ...open, ...stronger },
    { name: "weaker", ...open, ...weaker },
  ];
  for (const schedules of [pair, pair.toReversed()]) {
    expect(winningSchedule({ autoscaler, schedules }, at("2027-01-01T01:00Z"))?.schedule.name).toBe("stronger");
    expect(winningSchedule({ autoscaler, schedules }, at("2027-01-01T02:00Z"))).toBeUndefined();
  }
});
