import type { Happening, SavedEvent } from "./events.ts";
import type { DeepReadonly } from "./readonly.ts";

export const RECORD_FORMAT = 2;

/** What the loop needs of a record of any kind. Records are plain JSON, and their times are epoch milliseconds. */
export interface BaseRecord {
  format: number;
  /** Counts accepted commands. */
  generation: number;
  outbox: Outbox;
  /** When the next pass should run. */
  dueAt?: number;
}

export interface Outbox {
  /** Saved but not yet published. */
  events: SavedEvent[];
  /** How many there have ever been. */
  count: number;
  /** `incident.opened` has been announced, and `incident.resolved` has not followed. */
  hasIncident?: boolean;
}

export function withEvents(
  outbox: DeepReadonly<Outbox>,
  at: number,
  happenings: readonly Happening[],
): DeepReadonly<Outbox> {
  const added = happenings.map((happening, index) => ({ ...happening, number: outbox.count + index + 1, at }));
  return { ...outbox, events: [...outbox.events, ...added], count: outbox.count + added.length };
}

export function announce({ outbox }: BaseRecord, at: number, happening: Happening): void {
  outbox.count += 1;
  outbox.events.push({ ...happening, number: outbox.count, at });
}
