import type { ScheduleSpec } from "../../../manifest/types.ts";
import { sameJson } from "../../../model/digest.ts";
import { isTombstone } from "../../../model/intent.ts";
import type { Forecast } from "../../../model/plan.ts";
import type { DeepReadonly } from "../../../model/readonly.ts";
import type { ReadonlyRecord } from "../../../model/record.ts";
import { isoTime } from "../../../model/wording.ts";
import { isPaused } from "../../group/permissions.ts";
import { nextBoundary, openWindow } from "../../schedules/windows.ts";
import { describeDemand, nextSizeBoundary, sizeDemand } from "../../size/demand.ts";

type Schedule = DeepReadonly<ScheduleSpec>;

/** Another schedule may outrank it for ever. */
const MAX_BOUNDARIES = 500;

/** When each new or changed schedule first sets the size. */
export function scheduleForecasts(
  previous: ReadonlyRecord | undefined,
  record: ReadonlyRecord,
  now: number,
): Forecast[] {
  const before = previous && !isTombstone(previous) ? (previous.intent.spec.schedules ?? []) : [];
  const isKnown = (schedule: Schedule): boolean =>
    before.some((one) => sameJson({ ...one, description: "" }, { ...schedule, description: "" }));
  const schedules = (record.intent.spec.schedules ?? []).filter((one) => !one.disabled && !isKnown(one));
  return schedules.map((schedule) => {
    const { at, lookedUntil } = firstActing(record, schedule, now);
    const message = at === undefined ? neverActs(schedule, lookedUntil) : acts(record, schedule, at, now);
    return { kind: "schedule", schedule: schedule.name, at: at === undefined ? at : isoTime(at), message };
  });
}

function firstActing(record: ReadonlyRecord, schedule: Schedule, now: number): { at?: number; lookedUntil?: number } {
  let time: number | undefined = now;
  for (let count = 0; time !== undefined && count < MAX_BOUNDARIES; count++) {
    if (!openWindow(schedule, time)) time = nextBoundary(schedule, time);
    else if (sizeDemand(record, time)?.schedule === schedule.name) return { at: time };
    else time = nextSizeBoundary(record, time);
  }
  return { lookedUntil: time };
}

function acts(record: ReadonlyRecord, schedule: Schedule, at: number, now: number): string {
  const when = at === now ? "at once" : `at ${isoTime(at)}`;
  const closes = isoTime(openWindow(schedule, at)?.to ?? at);
  const pause = isPaused(record) ? ", if the group has been resumed" : "";
  return `${describeDemand(sizeDemand(record, at))}; it first acts ${when}${pause}, in a window that ends at ${closes}`;
}

function neverActs({ name }: Schedule, lookedUntil: number | undefined): string {
  if (lookedUntil === undefined) return `schedule ${name} never acts: it has no window left that it would win`;
  return `schedule ${name} does not act before ${isoTime(lookedUntil)}: another schedule outranks it whenever it is open`;
}
