import type { Cause } from "./cause.ts";

/** When a command was published, and when it is being handled. */
export interface Times {
  at: number;
  now: number;
}

export type Verdict = ({ accepted: false } & Cause) | { accepted: true; message: string; revision?: number };

export function accept(message: string, revision?: number): Verdict {
  return { accepted: true, message, revision };
}

export function refuse(reason: string, message: string): Verdict {
  return { accepted: false, reason, message };
}

export function superseded(by: string): Verdict {
  return refuse("Superseded", `${by} has taken its place`);
}
