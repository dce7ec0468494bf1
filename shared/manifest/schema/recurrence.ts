import { SECOND } from "../../time/duration.ts";
import { list } from "../blocks.ts";
import { duration, flag, scalar } from "../scalars.ts";
import { description } from "./common.ts";

/** Only the form is checked here. What a cron, zone or date means is for the rules. */
const phrase = (wanted: string, maxLength: number) =>
  scalar({
    wanted,
    read: (typed) => (typeof typed === "string" && typed.length <= maxLength ? typed.trim() : undefined),
    editor: { type: "string" },
  });

export const cron = phrase('a cron in quotes, such as "0 8 * * MON-FRI"', 512).describe(
  "A cron: minute, hour, day, month, weekday and an optional year.",
);

export const timeZone = phrase("a time zone such as Europe/Berlin", 64).describe("An IANA time zone. Default UTC.");

const DAYS = "2027-11-26, 2027-12-24..2028-01-02 or holidays/DE-BE";
const days = list(phrase("a date such as 2027-11-26", 64));

export const recurrenceFields = {
  start: cron.optional(),
  duration: duration(SECOND).describe("Elapsed time from the start. Give this or end.").optional(),
  end: cron.describe("A cron for the wall-clock end, in place of duration.").optional(),
  timeZone: timeZone.optional(),
  lead: duration(0).describe("Begins this much early.").optional(),
  except: days.describe(`Local days on which it does not start: ${DAYS}.`).optional(),
  allDay: days.describe(`Local days for the whole of which it is open: ${DAYS}.`).optional(),
  disabled: flag.describe("Keeps the entry, but switches it off.").optional(),
  description: description.optional(),
};
