import type { ScheduleCommand } from "../../model/commands.ts";
import type { GroupRecord } from "../../model/record.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { isoTime } from "../../model/wording.ts";
import { durationMs } from "../../time/duration.ts";
import { MIN, MODE } from "../size/bounds.ts";
import { overrideRefusal } from "./compute-rules.ts";

export function setOverride(record: GroupRecord, command: ScheduleCommand, { at }: Times): Verdict {
  const { intent, live, status } = record;
  if (at < (intent.override?.at ?? at)) return superseded("a newer override");
  if (command.type === "schedule.clear") {
    intent.override = { at, until: 0, restored: intent.override ? intent.override.restored : true };
    return accept("the override is cleared");
  }
  const { size, min, wake } = command;
  const override = { at, until: at + durationMs(command.for), size, min, wake };
  const refusal = overrideRefusal(record, override);
  if (refusal) return refuse(refusal.reason, refusal.message);
  intent.override = override;
  // It may ask for the very value that has drifted, which is then work even where drift is not repaired.
  if (size !== undefined || (min ?? 0) > (status.manager?.targetSize ?? 0)) delete live.size.confirmed;
  if (size !== undefined) delete live.autoscaler.confirmed[MODE];
  if (min !== undefined) delete live.autoscaler.confirmed[MIN];
  return accept(`the override holds until ${isoTime(intent.override.until)}`);
}
