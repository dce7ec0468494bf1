import type { ScheduleCommand } from "../../model/commands.ts";
import type { KeptFloor, Override } from "../../model/intent.ts";
import type { GroupRecord } from "../../model/record.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { isoTime } from "../../model/wording.ts";
import { durationMs } from "../../time/duration.ts";
import { overrideRefusal } from "./override-rules.ts";

export function setOverride(record: GroupRecord, command: ScheduleCommand, { at }: Times): Verdict {
  const { intent } = record;
  if (at < (intent.override?.at ?? at)) return superseded("a newer override");
  intent.overrideIn = record.generation;
  if (command.type === "schedule.clear") {
    intent.override = { at, until: 0, restored: intent.override ? intent.override.restored : true };
    return accept("the override is cleared");
  }
  const { size, min, wake } = command;
  const override = { at, until: at + durationMs(command.for), size, min, wake };
  const refusal = overrideRefusal(record, override);
  if (refusal) return refuse(refusal.reason, refusal.message);
  const keeps = keptFrom(intent.override, override);
  intent.override = keeps.length > 0 ? { ...override, keeps } : override;
  const note =
    keeps.length > 0 ? ", and keeps the VMs of the one that it replaces; use a size or clear to have fewer" : "";
  return accept(`the override holds until ${isoTime(override.until)}${note}`);
}

/**
 * `--min` and `--wake` remove no VM, so what they replace goes on as a floor for as long as they were meant to last.
 * Renewing them does not renew that.
 */
function keptFrom(earlier: Override | undefined, next: Override): KeptFloor[] {
  if (!earlier || earlier.until <= next.at || next.size !== undefined) return [];
  const replaced = { min: earlier.size ?? earlier.min, wake: earlier.wake, until: next.until };
  const addsToNext = ({ min = 0, wake }: KeptFloor): boolean => min > (next.min ?? 0) || (!!wake && !next.wake);
  return [...(earlier.keeps ?? []), replaced].filter((floor) => floor.until > next.at && addsToNext(floor));
}
