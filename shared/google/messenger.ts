import type { Messenger } from "../engine/ports.ts";
import { TOPICS } from "../model/commands.ts";
import type { CloudEvent } from "../model/events.ts";
import { encodeMessage, type Message } from "./messaging/message-codec.ts";
import type { Publisher } from "./messaging/pubsub.ts";
import type { SetTimer } from "./messaging/timers.ts";
import { noticesFor, type Receiver } from "./notifications/notifier.ts";

export function googleMessenger(publisher: Publisher, setTimer: SetTimer, receivers: Receiver[]): Messenger {
  return {
    wakeAt: setTimer,

    async wake(wakeups) {
      await publisher.publish(TOPICS.wakeups, wakeups.map(encodeMessage));
    },

    async publishEvents(events) {
      const notices = events.flatMap((event) => noticesFor(event, receivers));
      await Promise.all([
        publisher.publish(TOPICS.events, events.map(eventMessage)),
        publisher.publish(TOPICS.wakeups, notices.map(encodeMessage)),
      ]);
    },
  };
}

/** A structured CloudEvent, never compressed. A subscription's filter can read only the attributes. */
function eventMessage(event: CloudEvent): Message {
  return {
    data: Buffer.from(JSON.stringify(event)),
    attributes: {
      "content-type": "application/cloudevents+json",
      type: event.type,
      [event.data.pipeline ? "pipeline" : "group"]: event.subject,
      severity: event.data.severity,
    },
  };
}
