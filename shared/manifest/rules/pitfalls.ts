import { cronOf, firesWhenever } from "../../time/cron.ts";
import { datesIn, HOLIDAYS } from "../../time/days.ts";
import { countriesIn, nextHoliday } from "../../time/holidays.ts";
import { type Path, show } from "../problems.ts";
import type { Problem, Recurrence, Spec } from "../types.ts";
import { selectsVms } from "../vm-placeholders.ts";

// Mistakes in a manifest that is otherwise valid. Groups may have been stored with them, so they are not among the rules
// that every command is held to.

/** Windows that open again whenever they close. Dates in `except` make gaps, so those windows do close. */
export function endlessWindows({ schedules = [], rollout }: Spec): Problem[] {
  const among = (windows: Recurrence[], path: Path): Problem[] =>
    windows.flatMap(({ start, end, except = [], disabled }, index) => {
      if (
        start === undefined ||
        end === undefined ||
        disabled ||
        except.length > 0 ||
        !firesWhenever(cronOf(start), cronOf(end))
      )
        return [];
      const fault = `is ${show(end)}, and start (${show(start)}) fires at the same times, so the window never closes`;
      return { path: ["spec", ...path, index, "end"], message: `${fault}; give end another time, or use duration` };
    });
  return [...among(schedules, ["schedules"]), ...among(rollout?.freeze ?? [], ["rollout", "freeze"])];
}

/** Checks that would miss a bad release: a few VMs are averaged away, or no fall is deep enough to count. */
export function blindChecks({ rollout }: Spec): Problem[] {
  const ofWholeGroup =
    "has no ${instances}, so the check cannot see the canary in a total or an average of all VMs; " +
    'select the new ones, as in {instance_name=~"${instances}"}';
  return (rollout?.checks ?? []).flatMap(({ promql, worse, minEffect = 0 }, index) => {
    const at = (field: string): Path => ["spec", "rollout", "checks", index, field];
    if (promql !== undefined && !selectsVms(promql)) return { path: at("promql"), message: ofWholeGroup };
    const message = `is ${minEffect}, so even a fall to zero passes; it is a share, such as 0.25 for 25%`;
    return worse === "lower" && minEffect >= 1 ? { path: at("minEffect"), message } : [];
  });
}

/** `except` keeps a window from starting, so on a schedule that saves VMs it keeps them running through the holiday. */
export function exceptedHolidays({ schedules = [], manager, autoscaler }: Spec): Problem[] {
  const usual = autoscaler?.autoscalingPolicy.minNumReplicas ?? manager?.targetSize ?? 1;
  return schedules.flatMap(({ except = [], allDay = [], size, min, max, standby, timeZone, disabled }, index) => {
    const scalesDown = standby !== undefined || (size ?? min ?? max ?? usual) < usual;
    const holiday =
      scalesDown && !disabled && except.find((entry) => !allDay.includes(entry) && namesHoliday(entry, timeZone));
    const message = `has ${holiday}, so the group is not scaled down then; to have it sleep through a holiday, use allDay`;
    return holiday ? { path: ["spec", "schedules", index, "except"], message } : [];
  });
}

/** A date is looked up in the countries of the time zone. In a zone that has none, any date may be a holiday. */
function namesHoliday(entry: string, timeZone = "UTC"): boolean {
  const countries = entry.startsWith(HOLIDAYS) ? [] : countriesIn(timeZone);
  const [first = 0, last = first] = datesIn(entry).map(Date.parse);
  return countries.length === 0 || countries.some((country) => (nextHoliday(country, first) ?? Infinity) <= last);
}
