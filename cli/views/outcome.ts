import type { Cause } from "../../shared/model/cause.ts";
import type { Style } from "../terminal/style.ts";
import { toned } from "./tones.ts";

export interface Outcome extends Cause {
  state: "accepted" | "done" | "refused" | "failed" | "timedOut" | "held" | "superseded" | "interrupted";
  releaseFailed?: true;
}

export function renderOutcome(group: string, { state, message }: Outcome, style: Style): string {
  const word = toned(state, style, state === "timedOut" ? "timed out" : state);
  return `${group} ${word}${message && `: ${message}`}`;
}
