import type { IntentCommand, PipelineCommand } from "../../model/commands.ts";
import type { Happening } from "../../model/events.ts";

/** The event for an accepted command that sets a safeguard aside. `answer` is what its receipt says. */
export function warningOf(command: IntentCommand | PipelineCommand, answer: string): Happening | undefined {
  const ignoresFreeze = { reason: "FreezeIgnored", message: `no freeze holds this: ${answer}` };
  switch (command.type) {
    case "schedule.override": {
      const { size, min } = command;
      const asks = size !== undefined ? `size ${size}` : min !== undefined ? `at least ${min}` : "awake";
      return { type: "size.overridden", reason: "Overridden", message: `${asks}: ${answer}` };
    }
    case "rollout.promote":
      return command.full ? { type: "rollout.forced", reason: "Forced", message: answer } : undefined;
    case "group.apply":
    case "rollout.start":
      return command.ignoreFreeze ? { type: "rollout.freezeIgnored", ...ignoresFreeze } : undefined;
    case "release.start":
      return command.ignoreFreeze ? { type: "release.freezeIgnored", ...ignoresFreeze } : undefined;
    default:
      return undefined;
  }
}
