import type { Outcome } from "../follow.ts";
import type { Style } from "../style.ts";
import { toned } from "./tones.ts";

export function renderOutcome(group: string, { state, message }: Outcome, style: Style): string {
  const word = toned(state, style, state === "timedOut" ? "timed out" : state);
  return `${group} ${word}${message && `: ${message}`}`;
}
