import type { GroupRecord } from "../../model/record.ts";
import type { GroupRow } from "../../model/row.ts";
import { groupStateOf } from "../../model/states.ts";
import { describeGroup } from "./describe.ts";

export function describeRow(record: GroupRecord): GroupRow {
  const { metadata, spec, status } = describeGroup(record);
  const { attention, conditions, templatesInUse, size, observedAt, instances, rollout } = status;
  // Making a group, or patching a template in, is a rollout in name only. How that goes is the group's state.
  const isShown = rollout && (rollout.phase !== "Progressing" || (rollout.strategy !== "direct" && status.manager));
  return {
    group: record.group,
    labels: metadata.labels ?? {},
    state: groupStateOf(status),
    attention,
    note: attention ? undefined : conditions.findLast((condition) => condition.status !== "True")?.message,
    vms: { total: instances.length, ready: instances.filter((vm) => vm.ready).length },
    templatesInUse,
    size,
    observedAt,
    timeZone: spec.schedules?.[0]?.timeZone,
    rollout: isShown
      ? {
          phase: rollout.phase,
          template: rollout.template,
          change: rollout.change,
          step: rollout.step,
          steps: rollout.steps.length,
        }
      : undefined,
  };
}
