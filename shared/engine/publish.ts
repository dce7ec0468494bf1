import { EVENT_SEVERITY, toCloudEvent } from "../model/events.ts";
import { amend } from "./amend.ts";
import type { Ports, Stored } from "./ports.ts";

const LOG_LEVEL = { info: "info", warning: "warn", error: "error" } as const;

/** Publishes the record's events, then clears them. Until they are cleared, they keep the record due. */
export async function publishEvents({ messenger, store, log }: Ports, stored: Stored): Promise<Stored> {
  const { group, events } = stored.record;
  const last = events.at(-1);
  if (!last) return stored;
  try {
    await messenger.publishEvents(events.map((event) => toCloudEvent(group, event)));
  } catch (error) {
    log.warn(
      { group, reason: "EventsNotPublished", error: String(error) },
      "could not publish events; the tick will retry",
    );
    return stored;
  }
  for (const { type, reason, message } of events)
    log[LOG_LEVEL[EVENT_SEVERITY[type]]]({ group, event: type, reason }, message);
  return amend(store, stored, (record) => {
    const unpublished = record.events.filter(({ number }) => number > last.number);
    return unpublished.length < record.events.length ? { ...record, events: unpublished } : undefined;
  });
}
