import type { BaseRecord } from "../../model/base-record.ts";
import { EVENT_SEVERITY } from "../../model/events.ts";
import type { Ports, Stored } from "../ports.ts";
import { amend } from "./amend.ts";
import type { Kind } from "./kind.ts";

const LOG_LEVEL = { info: "info", warning: "warn", error: "error" } as const;

/** Publishes the record's events, then clears them. Until they are cleared, they keep the record due. */
export async function publishEvents<Saved extends BaseRecord>(
  ports: Ports,
  kind: Kind<Saved>,
  stored: Stored<Saved>,
): Promise<Stored<Saved>> {
  const { messenger, log } = ports;
  const { events } = stored.record.outbox;
  const last = events.at(-1);
  if (!last) return stored;
  const key = kind.keyOf(stored.record);
  const subject = kind.subject(key);
  try {
    await messenger.publishEvents(events.map((event) => kind.toCloudEvent(key, event)));
  } catch (error) {
    const fields = { ...subject, reason: "EventsNotPublished", error: String(error) };
    log.warn(fields, "could not publish events; the tick will retry");
    return stored;
  }
  for (const { type, reason, message } of events)
    log[LOG_LEVEL[EVENT_SEVERITY[type]]]({ ...subject, event: type, reason }, message);
  return amend(kind.records(ports), key, stored, (record) => {
    const { outbox } = record;
    const unpublished = outbox.events.filter(({ number }) => number > last.number);
    return unpublished.length < outbox.events.length
      ? { ...record, outbox: { ...outbox, events: unpublished } }
      : undefined;
  });
}
