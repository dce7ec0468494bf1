import type { Style, Tone } from "../terminal/style.ts";

const WORDS: Partial<Record<Tone, string[]>> = {
  green: ["True", "Succeeded", "Adopted", "HEALTHY", "pass", "settled", "accepted", "done"],
  cyan: ["Progressing", "InProgress", "working"],
  yellow: [
    "False",
    "AwaitingApproval",
    "Paused",
    "Frozen",
    "Asleep",
    "noData",
    "held",
    "paused",
    "superseded",
    "Superseded",
    "interrupted",
    "warning",
  ],
  red: [
    "RollingBack",
    "RolledBack",
    "Failed",
    "UNHEALTHY",
    "TIMEOUT",
    "fail",
    "failed",
    "refused",
    "timedOut",
    "critical",
  ],
};

/** Paints `text` in the colour of a state, which is the same in every view. */
export function toned(state: string, style: Style, text = state): string {
  const tone = (Object.keys(WORDS) as Tone[]).find((known) => WORDS[known]?.includes(state));
  return tone ? style[tone](text) : text;
}
