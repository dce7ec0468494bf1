export interface Clock {
  now(): number;
  /** Called as each event arrives. */
  synchronize(): Promise<void>;
}

export const systemClock: Clock = { now: Date.now, synchronize: async () => {} };

/** The sandbox's clock stands still while a function runs, so one reading serves a whole event. */
export function sandboxClock(endpoint: string): Clock {
  let latest = 0;
  return {
    now: () => latest,
    async synchronize() {
      const response = await fetch(new URL("/sandbox/clock", endpoint));
      const { now } = (await response.json()) as { now: string };
      latest = Math.max(latest, Date.parse(now));
    },
  };
}
