import type { Change, Forecast } from "../../../model/plan.ts";
import type { ReadonlyRecord } from "../../../model/record.ts";
import type { Facts } from "../../group/facts.ts";
import { permits } from "../../group/permissions.ts";
import type { Wanted } from "../../stages/want.ts";
import { freezeForecasts } from "./freeze.ts";
import { scheduleForecasts } from "./schedules.ts";
import { vmForecasts } from "./vms.ts";

/** What a reviewer should know of how the changes will go. `previous` is the record before the apply. */
export function forecastsOf(
  previous: ReadonlyRecord | undefined,
  { facts, wanted }: { facts: Facts; wanted: Wanted },
  changes: Change[],
): Forecast[] {
  const { record, now } = facts;
  if (!permits(record.intent, "Update")) return [];
  const ofLiveGroup =
    wanted.kind === "group" ? [...vmForecasts(facts, wanted, changes), ...freezeForecasts(facts, wanted.catchUp)] : [];
  return [...ofLiveGroup, ...scheduleForecasts(previous, record, now)];
}
