/** Why something is so, for people and their programs. No decision reads either part. */
export interface Cause {
  /** One word, such as `CanaryUnhealthy`. */
  reason: string;
  message: string;
}

export function causeOf({ reason, message }: Cause): Cause {
  return { reason, message };
}
