import fc from "fast-check";
import { expect, test } from "vitest";
import { cronProblem, recurrenceProblems, timeZoneProblem } from "../../../shared/manifest/recurrence.ts";
import { nearestMatch, parseCron } from "../../../shared/time/cron.ts";

test.each([
  ["0 9 * * mon-fri", "0 9 * * 1-5"],
  ["  0\t9  * * Monday,TUE\r\n", "0 9 * * 1,2"],
  ["00 09 * * 7", "0 9 * * 0"],
  ["0 9 * * FRI-SUN", "0 9 * * 0,5,6"],
  ["0 9 * * 1-7", "0 9 * * 0-6"],
  ["0 9 * * 1/2", "0 9 * * 1,3,5"],
  ["5/20 */12 * JAN-MAY/2 * *", "5,25,45 0,12 * 1,3,5 *"],
  ["0 0 1 1 * 2030-2034/2", "0 0 1 1 * 2030,2032,2034"],
])("%j means %j", (text, plain) => {
  expect(parseCron(text)).toHaveProperty("cron");
  expect(parseCron(text)).toEqual(parseCron(plain));
});

test.each([
  ["", "has 0 fields"],
  ["0 9 * *", "has 4 fields"],
  ["60 9 * * *", "has minute 60, but the minute must be 0 to 59"],
  ["0 24 * * *", "has hour 24"],
  ["0 9 0 * *", "has day 0"],
  ["0 9 * SEPT *", "has month SEPT, but the month must be 1 to 12 or JAN to DEC"],
  ["0 9 * * 8", "has weekday 8"],
  ["0 9 * * * 2037", "has year 2037, but the year must be 2000 to 2036"],
  ["0 9 * * 0-7", "Sunday to Sunday"],
  ["0 9 * * Sun-Sun", "Sunday to Sunday"],
  ["0 22-6 * * *", "write 22-23,0-6"],
  ["0 9 * * FRI-TUE", "write FRI-SUN,MON-TUE"],
  ["*/0 9 * * *", "has step 0"],
  ["*/90 * * * *", "a step there is 1 to 60"],
  ["0 9 ? * MON", "write * for any value"],
  ["0 9 * * MON#2", '"MON#2" in its weekday field'],
  ["0 9,,10 * * *", "in its hour field"],
  ["@daily", "shorthand"],
  ["CRON_TZ=Europe/Berlin 0 9 * * *", "move that to timeZone"],
  ["0 0 30 2 *", "never fires: month 2 has no day 30"],
  ["0 0 31 APR,JUN *", "never fires"],
  ["0 0 29 2 * 2027", "never fires: month 2 has no day 29 in 2027"],
  ["0,".repeat(600), "the limit is 1000"],
])("%j is refused: %s", (text, cause) => {
  expect(cronProblem(text)).toContain(cause);
});

test.each(["0 30 8 * * *", "0 0 8 * * MON-FRI", "0 0 8 * * ? 2027"])("%j gets the hint about seconds", (text) => {
  expect(cronProblem(text)).toContain("The sixth field is the year");
});

test("a mistake in a cron that has a year gets no hint about seconds", () => {
  expect(cronProblem("0 25 * * * 2027")).toBe("has hour 25, but the hour must be 0 to 23");
});

test.each(["0 0 29 2 *", "0 0 30 2 MON", "0 0 1 1 * 2000"])("%j is rare or past, and valid", (text) => {
  expect(cronProblem(text)).toBeUndefined();
});

test("any text is either a cron that fires or gets a printable error", () => {
  const usual = fc.constantFrom("*", "*", "1", "2", "7", "1-5", "*/2", "3,4");
  const piece = fc.constantFrom(
    ..."* - , / 0 1 7 29 31 60 2027 1e3 99999999999999999999 SUN feb L ? \u001b ٣".split(" "),
  );
  const odd = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(""));
  const field = fc.oneof({ weight: 4, arbitrary: usual }, odd);
  const nearMiss = fc.array(field, { minLength: 5, maxLength: 6 }).map((fields) => fields.join(" "));
  let accepted = 0;
  const property = fc.property(fc.oneof({ weight: 5, arbitrary: nearMiss }, fc.string({ unit: "binary" })), (text) => {
    const parsed = parseCron(text);
    if ("error" in parsed) {
      expect(parsed.error).toMatch(/^(has|uses|starts|never) /);
      expect(parsed.error).not.toContain("\u001b");
    } else {
      accepted += 1;
      expect(nearestMatch(parsed.cron, 0, 1)).toBeGreaterThanOrEqual(0);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 3000 });
  expect(accepted).toBeGreaterThan(300);
});

test.each(["UTC", "utc", "Europe/Berlin", "Asia/Kathmandu", "Etc/GMT+5", "US/Pacific", "CET"])(
  "%s is a zone",
  (zone) => {
    expect(timeZoneProblem(zone)).toBeUndefined();
  },
);

test.each([
  ["Europe/Berln", "did you mean Europe/Berlin?"],
  ["New York", "did you mean America/New_York?"],
  ["America/Los Angeles", "did you mean America/Los_Angeles?"],
  ["Europe/Tokyo", "did you mean Asia/Tokyo?"],
  ["Asia/Kolkatta", "did you mean Asia/Kolkata?"],
  ["BST", "use an IANA name"],
  ["CEST", "use an IANA name"],
  ["+02:00", "use an IANA name"],
  ["", "use an IANA name"],
])("%j is not a zone: %s", (zone, advice) => {
  expect(timeZoneProblem(zone)).toContain(advice);
});

test("every fault in a recurrence is reported at once, each at its field", () => {
  const except = ["2027-11-26", "2027-02-30", "26.11.2027"];
  expect(recurrenceProblems({ start: "0 25 * * *", duration: "8", lead: "400d", timeZone: "Mars", except })).toEqual([
    { path: ["start"], message: expect.stringContaining("hour 25") },
    { path: ["timeZone"], message: expect.stringContaining("not a time zone") },
    { path: ["duration"], message: expect.stringContaining("needs a unit") },
    { path: ["lead"], message: expect.stringContaining("the limit is 366d") },
    { path: ["except", 1], message: expect.stringContaining("does not exist") },
    { path: ["except", 2], message: expect.stringContaining("YYYY-MM-DD") },
  ]);
});

test.each([
  [{ start: "0 8 * * *" }, "needs a duration"],
  [{ start: "0 8 * * *", duration: "1h", end: "0 9 * * *" }, "keep one"],
  [{ start: "0 8 * * *", duration: "0s" }, "at least 1m"],
  [{ start: "0 8 26 11 *", end: "0 8 27 11 * 2027" }, "would never close"],
  [{ start: "0 8 26 12 * 2027", end: "0 8 2 1 * 2027" }, "would never close"],
])("%j needs one way to end: %s", (recurrence, cause) => {
  expect(recurrenceProblems(recurrence).map(({ message }) => message)).toEqual([expect.stringContaining(cause)]);
});

test("an end may have a year, if it follows every start", () => {
  expect(recurrenceProblems({ start: "0 8 26 12 * 2027", end: "0 8 2 1 * 2028" })).toEqual([]);
});
