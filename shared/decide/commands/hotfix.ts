import type { GroupRecord } from "../../model/record.ts";
import { isActive } from "../../model/rollout-state.ts";
import { copyAt } from "../group/copies.ts";
import { releasedValues } from "../templates/recipe.ts";

/**
 * `apply --ignore-freeze` also frees what an earlier apply left waiting, which is `revision` or a request. It never takes
 * along values that a release is bringing. Gives what the receipt adds.
 */
export function freeWaitingApply(record: GroupRecord, revision: number | undefined): string {
  const { current, stable } = record.rollouts;
  const request = record.intent.releases?.request;
  if (request?.manifestKeys && Object.keys(request.values).length === 0) request.ignoreFreeze = true;
  if (!isActive(current) || current.revision !== revision || current.controls.ignoreFreeze) return "";
  const finished = copyAt(record, stable?.template)?.values ?? {};
  if (Object.entries(releasedValues(record)).some(([key, value]) => finished[key] !== value)) {
    return `; revision ${revision} also has a release's values, so it keeps to any freeze unless drover rollout start ignores that`;
  }
  current.controls.ignoreFreeze = true;
  return `; no freeze holds revision ${revision}`;
}
