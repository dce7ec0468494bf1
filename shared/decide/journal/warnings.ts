import type { Cause } from "../../model/cause.ts";
import type { IntentCommand, PipelineCommand } from "../../model/commands.ts";
import type { Happening } from "../../model/events.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isActive } from "../../model/rollout-state.ts";

/** The event for an accepted command that sets a safeguard aside. `answer` is what its receipt says. */
export function groupWarning(
  command: IntentCommand,
  answer: string,
  { intent, rollouts: { current } }: ReadonlyRecord,
): Happening | undefined {
  switch (command.type) {
    case "schedule.override": {
      const { size, min } = command;
      const asks = size !== undefined ? `size ${size}` : min !== undefined ? `at least ${min}` : "awake";
      return { type: "size.overridden", reason: "Overridden", message: `${asks}: ${answer}` };
    }
    case "rollout.promote":
      return command.full ? { type: "rollout.forced", reason: "Forced", message: answer } : undefined;
    case "group.apply":
    case "rollout.start": {
      // One apply has every group's manifest, and most have nothing to roll out.
      const isHotfix = intent.releases?.request?.ignoreFreeze || (isActive(current) && current.controls.ignoreFreeze);
      return command.ignoreFreeze && isHotfix ? { type: "rollout.freezeIgnored", ...freezeIgnored(answer) } : undefined;
    }
    default:
      return undefined;
  }
}

export function pipelineWarning(command: PipelineCommand, answer: string): Happening | undefined {
  const isHotfix = command.type === "release.start" && command.ignoreFreeze;
  return isHotfix ? { type: "release.freezeIgnored", ...freezeIgnored(answer) } : undefined;
}

function freezeIgnored(answer: string): Cause {
  return { reason: "FreezeIgnored", message: `freezes are ignored: ${answer}` };
}
