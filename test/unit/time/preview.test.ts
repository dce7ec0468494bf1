import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { renderScheduleChart } from "../../../cli/views/schedule-chart.ts";
import { PreviewRefusal, previewSchedules } from "../../../shared/decide/schedules/preview.ts";
import { winningSchedule } from "../../../shared/decide/schedules/winning-schedule.ts";
import { dbGroup, group } from "../../support/manifests.ts";

const at = Date.parse;
const MONDAY = [at("2027-11-22"), at("2027-11-23")];
const WEEK = [at("2027-11-22"), at("2027-11-29")];
const nights = { name: "nights", start: "0 20 * * *", duration: "11h", size: 0 };
const lunch = { schedule: "0 11 * * *", durationSec: 7200, minRequiredReplicas: 50 };
const autoscaled = (schedules, policy = {}) =>
  group({ schedules, autoscaler: { autoscalingPolicy: { minNumReplicas: 4, maxNumReplicas: 30, ...policy } } });
const timelineOf = ({ timeline }) => timeline.map(({ from, min, max }) => [from.slice(11, 16), min, max]);

test("windows are listed whole, and the hours saved count only the range", () => {
  const preview = previewSchedules(group({ size: 10, schedules: [nights] }), ...MONDAY);
  expect(preview.windows).toEqual([
    { schedule: "nights", from: "2027-11-21T20:00:00.000Z", to: "2027-11-22T07:00:00.000Z", timeZone: "UTC", size: 0 },
    { schedule: "nights", from: "2027-11-22T20:00:00.000Z", to: "2027-11-23T07:00:00.000Z", timeZone: "UTC", size: 0 },
  ]);
  expect(preview.vmHours).toEqual({ baseline: 240, scheduled: 130, saved: 110 });
  expect(preview.assumption).toContain("the manifest's size of 10");
});

test("a stateful group's size is the number of its named VMs", () => {
  const schedules = [{ ...nights, standby: "stop", size: 1 }];
  expect(previewSchedules(dbGroup({ size: 3, schedules }), ...MONDAY).vmHours?.saved).toBe(22);
});

test("a native schedule is marked, and raises the floor no higher than the maximum in force", () => {
  const cap = { name: "cap", start: "0 12 * * *", duration: "2h", max: 8 };
  const scalingSchedules = { lunch, early: { ...lunch, schedule: "0 2 * * *" }, off: { ...lunch, disabled: true } };
  const preview = previewSchedules(autoscaled([nights, cap], { scalingSchedules }), ...MONDAY);
  expect(preview.windows.filter(({ native }) => native).map(({ schedule }) => schedule)).toEqual(["early", "lunch"]);
  expect(timelineOf(preview)).toEqual([
    ["00:00", 0, 0],
    ["07:00", 4, 30],
    ["11:00", 30, 30],
    ["12:00", 8, 8],
    ["13:00", 4, 8],
    ["14:00", 4, 30],
    ["20:00", 0, 0],
  ]);
  expect(preview.vmHours?.saved).toBe(44 - 26 - 4);
});

test("without a size in the manifest, no saving is claimed", () => {
  const preview = previewSchedules(group({ schedules: [nights] }), ...MONDAY);
  expect(preview.vmHours).toBeUndefined();
  expect(preview.timeline.map(({ schedule }) => schedule)).toEqual(["nights", "nights"]);
});

test("the timeline names the schedule that the engine would follow", () => {
  const amount = fc.integer({ min: 0, max: 8 });
  const schedule = fc.tuple(
    fc.constantFrom("0 */5 * * *", "30 8 * * *", "0 20 * * *", "0 9-12 * * *"),
    fc.constantFrom("30m", "3h", "11h"),
    fc.oneof(fc.record({ size: amount }), fc.record({ min: amount }), fc.record({ max: amount })),
  );
  const property = fc.property(fc.array(schedule, { maxLength: 5 }), (drawn) => {
    const manifest = autoscaled(
      drawn.map(([start, duration, sets], index) => ({ name: `s${index}`, start, duration, ...sets })),
    );
    const { timeline } = previewSchedules(manifest, ...MONDAY);
    for (let now = MONDAY[0]; now < MONDAY[1]; now += 30 * 60_000) {
      const spans = timeline.filter(({ from, to }) => at(from) <= now && now < at(to));
      expect(spans.map((span) => span.schedule)).toEqual([winningSchedule(manifest.spec, now)?.schedule.name]);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 60 });
});

test.each([
  ["2027-01-02", "2027-01-01", "must end after it starts"],
  ["2027-01-01", "9999-01-01", "covers at most 732"],
  ["2027-01-01", "2028-01-01", 'at most 100,000 windows, and "nights" takes it past that'],
])("%s to %s, by the minute, is refused: %s", (from, to, cause) => {
  const preview = () => previewSchedules(group({ schedules: [{ ...nights, start: "* * * * *" }] }), at(from), at(to));
  expect(preview).toThrow(PreviewRefusal);
  expect(preview).toThrow(cause);
});

test("the chart draws each day's sizes, a legend and the saving", () => {
  const preview = previewSchedules(autoscaled([nights], { scalingSchedules: { lunch }, maxNumReplicas: 8 }), ...MONDAY);
  expect(renderScheduleChart(preview, { columns: 80, color: false }).split("\n").slice(1, 12)).toEqual([
    "2027-11-22 00:00 to 2027-11-23 00:00, UTC",
    "",
    "            00    03    06    09    12    15    18    21      VMs",
    "Mon 22 Nov  ··············▄▄▄▄▄▄▄▄████▄▄▄▄▄▄▄▄▄▄▄▄▄▄········  0–8",
    "            └ nights ────┘        lun…              nights──",
    "",
    "Bars show the fewest VMs running: · is none and █ is 8.",
    "■ nights          0 VMs            2 windows, holds 11h",
    "■ lunch (native)  at least 50 VMs  1 window, holds 2h",
    "",
    "36 VM-hours saved (38%): 60 in place of 96.",
  ]);
});

test("the chart is in the schedules' own zone, and leaves a skipped hour blank", () => {
  const manifest = group({ size: 2, schedules: [{ ...nights, timeZone: "America/New_York" }] });
  const preview = previewSchedules(manifest, at("2026-03-07"), at("2026-03-10"));
  expect(renderScheduleChart(preview, { columns: 60, color: false })).toContain("Sun 08 Mar  ·· ·····████████████····");
  expect(renderScheduleChart(preview, { columns: 60, color: false, timeZone: "UTC" })).toContain(
    "Sun 08 Mar  █···········████████████",
  );
});

test.each([60, 80, 200])("the chart fits %i columns, and colour changes nothing else", (columns) => {
  const preview = previewSchedules(autoscaled([nights], { scalingSchedules: { lunch } }), ...WEEK);
  const plain = renderScheduleChart(preview, { columns, color: false });
  const coloured = renderScheduleChart(preview, { columns, color: true });
  expect(plain.split("\n").filter((line) => line.length > columns)).toEqual([]);
  expect(coloured).not.toBe(plain);
  expect(stripVTControlCharacters(coloured)).toBe(plain);
});

test("control characters in names do not reach the terminal", () => {
  const name = "a\u001b[2J\r\n\u009b\u202eb";
  const manifest = { ...autoscaled([{ ...nights, name }], { scalingSchedules: { [name]: lunch } }) };
  manifest.metadata.name = name;
  const chart = renderScheduleChart(previewSchedules(manifest, ...MONDAY), { columns: 200, color: false });
  expect(chart).toContain("a\\u001b[2J");
  expect(chart.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});
