import { causeOf } from "../../model/cause.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { hasSucceeded } from "../../model/rollout-state.ts";
import type { Rest, Status } from "../../model/status.ts";
import { mayUpdate } from "../group/permissions.ts";

/** Far more than can pass between two looks of a wait. */
const RESTS_KEPT = 20;

/** What the outcome of a command depends on, as the record has it now. */
export function restOf({ generation, intent, rollouts: { current } }: ReadonlyRecord): Rest {
  const { changedIn, restartAbortedIn, overrideIn, override } = intent;
  const ended =
    current?.state === "ended"
      ? { revision: current.revision, succeeded: hasSucceeded(current), ...causeOf(current.result) }
      : undefined;
  return { generation, changedIn, restartAbortedIn, overrideIn, overrideMet: override?.wasMet, ended };
}

/** Notes the first time after a command that all work is done and the VMs show it. */
export function withRest(
  record: ReadonlyRecord,
  { activity, conditions }: Pick<Status, "activity" | "conditions">,
): DeepReadonly<Rest[]> | undefined {
  const { rests } = record.status;
  const [ready, synced] = conditions.map(({ status }) => status === "True");
  const isAtRest = activity === "settled" && ready && (synced || mayUpdate(record));
  if (!isAtRest || rests?.at(-1)?.generation === record.generation) return rests;
  return [...(rests ?? []), restOf(record)].slice(-RESTS_KEPT);
}
