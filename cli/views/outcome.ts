import type { Outcome } from "../follow.ts";
import type { Style } from "../style.ts";
import { toned } from "./tones.ts";

/** The engine speaks of message fields; a person at a terminal needs the flag or the command. */
const NEXT_STEP: Record<string, (group: string) => string> = {
  NeedsAllowDestroy: () => "To go ahead, add --allow-destroy.",
  AwaitingApproval: (group) => `To go on: drover rollout promote ${group}`,
};

export function renderOutcome(group: string, { state, reason, message }: Outcome, style: Style): string {
  const word = toned(state, style, state === "timedOut" ? "timed out" : state);
  const line = `${group} ${word}${message && `: ${message}`}`;
  const next = NEXT_STEP[reason]?.(group);
  return next ? `${line}\n  ${next}` : line;
}
