import fc from "fast-check";
import { expect, test } from "vitest";
import { joinWindows, nextBoundary, openWindow, windowsBetween } from "../../../shared/decide/schedules/windows.ts";
import { recurrenceProblems } from "../../../shared/manifest/recurrence.ts";
import { exceptedHolidays } from "../../../shared/manifest/rules/pitfalls.ts";
import { DAY, HOUR } from "../../../shared/time/duration.ts";
import { regionsOf } from "../../../shared/time/holidays.ts";
import { sandboxWith, webGroup } from "../../support/cloud.ts";

const NIGHTS = { start: "0 19 * * MON-FRI", end: "0 8 * * MON-FRI", timeZone: "Europe/Berlin" };
const windowsIn = (recurrence, from, to) =>
  joinWindows(windowsBetween(recurrence, Date.parse(from), Date.parse(to))).map((window) =>
    [window.from, window.to].map((time) => new Date(time).toISOString().slice(5, 13)).join(" "),
  );

test.each([
  [
    "Easter in Berlin, over a clock change",
    "holidays/DE-BE",
    "Europe/Berlin",
    "2027-03-20",
    "2027-04-01",
    ["03-25T23 03-26T23", "03-28T22 03-29T22"],
  ],
  ["a state's own holiday", "holidays/DE-BE", "Europe/Berlin", "2045-03-01", "2045-03-15", ["03-07T23 03-08T23"]],
  ["which the country lacks", "holidays/de", "Europe/Berlin", "2045-03-01", "2045-03-15", []],
  [
    "a holiday on a Sunday, and the day given for it",
    "holidays/US",
    "America/New_York",
    "2027-07-01",
    "2027-07-10",
    ["07-04T04 07-06T04"],
  ],
  ["no half day", "holidays/AU-SA", "UTC", "2027-12-30", "2028-01-01", []],
  [
    "a range across a new year",
    "2027-12-24..2028-01-02",
    "Asia/Tokyo",
    "2027-12-01",
    "2028-02-01",
    ["12-23T15 01-02T15"],
  ],
])("allDay opens for %s", (_, days, timeZone, from, to, expected) => {
  expect(windowsIn({ allDay: [days], timeZone }, from, to)).toEqual(expected);
});

test("every country's holidays can be worked out", { timeout: 120_000 }, () => {
  const countries = Object.keys(regionsOf());
  const counts = countries.map(
    (country) => windowsIn({ allDay: [`holidays/${country}`] }, "2027-01-01", "2028-01-01").length,
  );

  expect(countries.length).toBeGreaterThan(190);
  expect(countries.filter((_, index) => counts[index] === 0)).toEqual([]);
  expect(windowsIn({ allDay: ["holidays/SG"] }, "2027-02-01", "2027-02-28")[0]).toMatch(/^02-06T00/);
});

test("except takes the same forms, and only keeps a window from starting", () => {
  const except = ["holidays/DE-BE", "2027-03-09..2027-03-10"];
  expect(windowsIn({ ...NIGHTS, except }, "2027-03-08", "2027-03-12")).toEqual([
    "03-05T18 03-08T07",
    "03-11T18 03-12T07",
  ]);
});

test("a window is open just when its cron or the local date says, and nothing changes before the next boundary", () => {
  const days = ["2027-03-27..2027-03-29", "2027-04-01"];
  const isListed = (date) => (date >= "2027-03-27" && date <= "2027-03-29") || date === "2027-04-01";
  const zones = fc.constantFrom("Europe/Berlin", "America/Santiago", "Pacific/Kiritimati", "Asia/Beirut");
  const times = fc.integer({ min: 0, max: 14 * 96 }).map((quarter) => Date.parse("2027-03-23") + (quarter * HOUR) / 4);
  const property = fc.property(zones, times, (timeZone, now) => {
    const [cron, both] = [
      { ...NIGHTS, timeZone },
      { ...NIGHTS, timeZone, allDay: days },
    ];
    const local = new Intl.DateTimeFormat("en-CA", { timeZone });
    const isOpen = (time) => openWindow(cron, time) !== undefined || isListed(local.format(time));
    const next = nextBoundary(both, now);

    expect(openWindow(both, now) !== undefined).toBe(isOpen(now));
    for (let time = now; time < next; time += HOUR) expect(isOpen(time)).toBe(isOpen(now));
    expect(isOpen(next)).toBe(!isOpen(now));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a freeze holds a rollout through a holiday of a later year, with no new apply", async () => {
  const freeze = [{ allDay: ["holidays/DE"], timeZone: "Europe/Berlin" }];
  const cloud = await sandboxWith(webGroup({ size: 2, rollout: { steps: [{ canary: 1 }], freeze } }), {
    startTime: "2027-12-30T12:00:00Z",
  });
  await cloud.advanceTo("2027-12-31T23:30:00Z");

  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });

  await cloud.advance(DAY - HOUR);
  expect(cloud.templatesOf("web")).toEqual({ v1: 2 });
  await cloud.advance(HOUR);
  expect(cloud.templatesOf("web")).toEqual({ v2: 2 });
});

test.each([
  ["holidays/Germany", "did you mean holidays/DE (Germany)?"],
  ["holidays/UK", "did you mean holidays/GB"],
  ["holidays/DE-BER", "did you mean holidays/DE-BE"],
  ["holidays/US-Califonia", "did you mean holidays/US-CA"],
  ["holidays/DE-QQ", "use one of BB, BE"],
  ["holidays/constructor", "names no country"],
  ["2028-01-02..2027-12-24", "runs backwards"],
  ["2027-01-01..2029-01-01", "at most 366 days"],
  ["2027-02-27..2027-02-30", "has 2027-02-30, a date that does not exist"],
  ["24.12.2027", "YYYY-MM-DD"],
])("%s is refused", (days, message) => {
  expect(recurrenceProblems({ allDay: [days] })).toEqual([
    { path: ["allDay", 0], message: expect.stringContaining(message) },
  ]);
});

test.each([
  [{ except: ["holidays/DE"], size: 0 }, true],
  [{ except: ["2027-12-25"], standby: "stop" }, true],
  [{ except: ["2027-12-20..2027-12-31"], size: 1 }, true],
  [{ except: ["2027-11-26"], size: 0 }, false],
  [{ except: ["holidays/DE"], size: 9 }, false],
  [{ except: ["holidays/DE"], allDay: ["holidays/DE"], size: 0 }, false],
])("the hint at allDay for %j: %s", (schedule, isHinted) => {
  expect(exceptedHolidays({ manager: { targetSize: 4 }, schedules: [{ ...NIGHTS, ...schedule }] })).toHaveLength(
    Number(isHinted),
  );
});
