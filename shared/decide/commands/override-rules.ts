import { groupId, isZone } from "../../manifest/group-id.ts";
import { MAX_GROUP_SIZE } from "../../manifest/limits.ts";
import { isBulk, placesInStandby } from "../../manifest/rules/compute.ts";
import type { ManagerSpec } from "../../manifest/types.ts";
import type { Cause } from "../../model/cause.ts";
import type { Override } from "../../model/intent.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { countOf } from "../../model/wording.ts";
import { usualSize } from "../gate/compute-rules.ts";
import { isPaused } from "../group/permissions.ts";
import { wantsState } from "../group/traits.ts";
import { scheduledDemand } from "../size/demand.ts";

/** Why Compute would not let the group follow the override. It is refused before the autoscaler is turned off for it. */
export function overrideRefusal(record: ReadonlyRecord, override: Override): Cause | undefined {
  return ceilingRefusal(record, override) ?? bulkRefusal(record, override);
}

function ceilingRefusal(record: ReadonlyRecord, { size, min }: Override): Cause | undefined {
  const { intent, status, live } = record;
  // No override makes a VM in a stateful group.
  if (wantsState(record)) return undefined;
  const manager = status.manager as ManagerSpec | undefined;
  const coming = isPaused(record) ? undefined : intent.spec.manager?.listManagedInstancesResults;
  const listing = coming ?? manager?.listManagedInstancesResults ?? "PAGELESS";
  const ceilings = MAX_GROUP_SIZE[isZone(groupId(record.group).location) ? "zonal" : "regional"];
  const inStandby = Math.max(0, placesInStandby(manager) - live.asleep.length);
  const total = (size ?? min ?? 0) + inStandby;
  if (total <= ceilings[listing]) return undefined;

  const need = `this override needs ${countOf(total)}${inStandby > 0 ? ", counting the standby pools" : ""}`;
  const paging = "while it is PAGELESS; first apply spec.manager.listManagedInstancesResults: PAGINATED";
  const limit = total > ceilings.PAGINATED ? `${ceilings.PAGINATED}; ask for fewer` : `${ceilings.PAGELESS} ${paging}`;
  return { reason: "ComputeRule", message: `${need}, but the group can hold at most ${limit}` };
}

/** Why a BULK group, as it was last seen, could not follow the override or come back from it. */
function bulkRefusal(record: ReadonlyRecord, { size, min, at, until }: Override): Cause | undefined {
  const manager = record.status.manager as ManagerSpec | undefined;
  if (!isBulk(manager)) return undefined;
  const usual = usualSize(record, manager);
  const sizeAt = (time: number): number => scheduledDemand(record.intent.spec, time)?.size ?? usual;
  const during = size ?? (min === undefined ? usual : Math.max(min, sizeAt(at)));
  const moves = [
    { from: manager?.targetSize ?? 0, to: during },
    { from: during, to: sizeAt(until) },
  ];
  const growth = moves.find(({ from, to }) => from > 0 && to > from);
  if (!growth) return undefined;
  const need = `this override would need it to grow from ${growth.from} to ${growth.to}`;
  return { reason: "ComputeRule", message: `a BULK group grows only from 0, and ${need}; use size 0` };
}
