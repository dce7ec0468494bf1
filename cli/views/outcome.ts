import type { Cause } from "../../shared/model/cause.ts";
import type { Style } from "../terminal/style.ts";
import { toned } from "./tones.ts";

export interface Outcome extends Cause {
  state: "accepted" | "done" | "refused" | "failed" | "timedOut" | "held" | "superseded" | "interrupted" | "skipped";
  releaseFailed?: true;
}

export function renderOutcome(subject: string, { state, message }: Outcome, style: Style): string {
  const word = toned(state, style, state === "timedOut" ? "timed out" : state);
  return `${subject} ${word}${message && `: ${message}`}`;
}
