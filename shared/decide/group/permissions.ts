import type { Policy } from "../../manifest/types.ts";
import { COMMANDS, type IntentCommand } from "../../model/commands.ts";
import type { ReadonlyRecord } from "../../model/record.ts";

export function permits({ spec }: ReadonlyRecord["intent"], policy: Policy): boolean {
  return spec.management?.policies?.includes(policy) ?? true;
}

/** Setting up a group that Drover has just made is still part of creating it. */
export function isPermitted({ intent, live }: ReadonlyRecord, policy: Policy): boolean {
  return permits(intent, policy) || (policy === "Update" && live.creating === true && permits(intent, "Create"));
}

export function mayUpdate(record: ReadonlyRecord): boolean {
  return isPermitted(record, "Update");
}

export function isPaused({ intent }: ReadonlyRecord): boolean {
  return intent.pause?.paused ?? false;
}

/** Whether a pause holds up work that is done for this command, or for none in particular. */
export function isPausedFor(record: ReadonlyRecord, serves: IntentCommand["type"] | undefined): boolean {
  return isPaused(record) && !(serves && COMMANDS[serves].passesPause);
}

export function repairsDrift(record: ReadonlyRecord): boolean {
  return record.intent.spec.management?.drift !== "report" && !isPaused(record);
}
