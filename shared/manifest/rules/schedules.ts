import { type GroupId, isZone } from "../group-id.ts";
import type { Path } from "../problems.ts";
import { recurrenceProblems } from "../recurrence.ts";
import type { Recurrence, ScheduleSpec, Spec } from "../types.ts";
import { type Findings, repeats } from "./finding.ts";
import { REDISTRIBUTION } from "./location.ts";
import { NEEDS_REPAIRS, repairsAreOff } from "./manager.ts";
import { declaresState } from "./stateful.ts";

export function* recurrenceFindings(recurrence: Recurrence, path: Path): Findings {
  for (const problem of recurrenceProblems(recurrence)) {
    // The one problem of a recurrence as a whole is that nothing ends it.
    const absent = problem.path.length === 0 ? ["duration", "end"].map((field) => [...path, field]) : [];
    yield { path: [...path, ...problem.path], message: problem.message, absent };
  }
}

export function* scheduleFindings(spec: Spec, { location }: GroupId): Findings {
  const schedules = spec.schedules ?? [];
  const stateful = declaresState(spec);
  yield* repeats(
    schedules.map(({ name }) => name),
    (index) => ["schedules", index, "name"],
  );
  for (const [index, schedule] of schedules.entries()) {
    const path = ["schedules", index];
    yield* recurrenceFindings(schedule, path);
    if (schedule.standby) {
      yield* standbyFindings(spec, location, stateful, [...path, "standby"]);
    } else if (stateful && schedule.size !== undefined && repairsAreOff(spec.manager)) {
      yield { path: [...path, "size"], message: `stops VMs in a stateful group, and that ${NEEDS_REPAIRS}` };
    }
    if (schedule.min !== undefined || schedule.max !== undefined) {
      yield* boundFindings(schedule, spec, stateful, path);
    } else if (schedule.size === undefined && !schedule.standby) {
      const absent = ["size", "min", "max", "standby"].map((field) => [...path, field]);
      yield { path, message: "needs size, min, max or standby, to say what happens meanwhile", absent };
    }
  }
}

function* boundFindings(schedule: ScheduleSpec, spec: Spec, stateful: boolean, schedulePath: Path): Findings {
  const { min, max } = schedule;
  const path = [...schedulePath, min === undefined ? "max" : "min"];
  const ownsSize = spec.manager?.targetSize !== undefined && !spec.management?.initOnly?.includes("manager.targetSize");

  if (min !== undefined && max !== undefined && min > max) {
    yield { path, message: `is ${min}, but must be at most max, which is ${max}` };
  }
  if (schedule.size !== undefined) {
    yield { path, message: "cannot go with size; keep size for an exact size, or min and max to bound the autoscaler" };
  } else if (schedule.standby) {
    yield { path, message: "cannot go with standby; use size for the VMs left running" };
  } else if (stateful) {
    yield { path, message: "bounds an autoscaler, which a stateful group cannot have; use size or standby" };
  } else if (ownsSize && !spec.autoscaler) {
    const message = "bounds an autoscaler, but this group has a fixed targetSize; use size, or add an autoscaler";
    yield { path, message, absent: [["autoscaler"], ["management", "initOnly"]] };
  }
}

function* standbyFindings({ manager }: Spec, location: string, stateful: boolean, path: Path): Findings {
  if (repairsAreOff(manager)) yield { path, message: NEEDS_REPAIRS };
  // The engine turns redistribution off for a stateful group.
  if (!manager || stateful || location === "" || isZone(location)) return;

  const even = (manager.distributionPolicy?.targetShape ?? "EVEN") === "EVEN";
  if (even && manager.updatePolicy?.instanceRedistributionType !== "NONE") {
    yield {
      path,
      message: `is refused by a regional group that evens out its zones; set ${REDISTRIBUTION.join(".")} to NONE`,
      absent: [
        REDISTRIBUTION,
        ["manager", "distributionPolicy", "targetShape"],
        ["manager", "statefulPolicy"],
        ["instances"],
      ],
    };
  }
}
