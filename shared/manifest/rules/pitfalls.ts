import { cronOf, firesWhenever } from "../../time/cron.ts";
import { type Path, show } from "../problems.ts";
import type { Problem, Recurrence, Spec } from "../types.ts";

// Mistakes in a manifest that is otherwise valid. Groups may have been stored with them, so they are not among the rules
// that every command is held to.

/** Windows that open again whenever they close. Dates in `except` make gaps, so those windows do close. */
export function endlessWindows({ schedules = [], rollout }: Spec): Problem[] {
  const among = (windows: Recurrence[], path: Path): Problem[] =>
    windows.flatMap(({ start, end, except = [], disabled }, index) => {
      if (end === undefined || disabled || except.length > 0 || !firesWhenever(cronOf(start), cronOf(end))) return [];
      const fault = `is ${show(end)}, and start (${show(start)}) fires at the same times, so the window never closes`;
      return { path: ["spec", ...path, index, "end"], message: `${fault}; give end another time, or use duration` };
    });
  return [...among(schedules, ["schedules"]), ...among(rollout?.freeze ?? [], ["rollout", "freeze"])];
}

/** Bounds on a query of the whole group, in which a few bad VMs are averaged away. */
export function blindChecks({ rollout }: Spec): Problem[] {
  const message =
    "has no ${instances}, so the check cannot see the canary in a total or an average of all VMs; " +
    'select the new ones, as in {instance_name=~"${instances}"}';
  return (rollout?.checks ?? []).flatMap(({ promql }, index) =>
    promql === undefined || promql.includes("${instances}")
      ? []
      : { path: ["spec", "rollout", "checks", index, "promql"], message },
  );
}
