import { DAY, MINUTE, SECOND } from "../../shared/time/duration.ts";
import type { Clock } from "../compute/core/clock.ts";

/** A Pub/Sub message as its REST API spells it: `data` is base64. */
export interface Message {
  data?: string;
  attributes?: Record<string, string>;
}

export interface Delivery {
  topic: string;
  message: Message & { messageId: string; publishTime: string };
  attempt: number;
}

const FIRST_BACKOFF_MS = 10 * SECOND;
const MAX_BACKOFF_MS = 10 * MINUTE;
const RETENTION_MS = DAY;

export function jsonMessage(value: unknown): Message {
  return { data: Buffer.from(JSON.stringify(value)).toString("base64") };
}

/** The CloudEvent in which Eventarc hands a message to a function. */
export function pushEventOf({ topic, message }: Delivery) {
  return {
    specversion: "1.0",
    id: message.messageId,
    type: "google.cloud.pubsub.topic.v1.messagePublished",
    source: `//pubsub.googleapis.com/projects/sandbox/topics/${topic}`,
    time: message.publishTime,
    data: { message, subscription: `projects/sandbox/subscriptions/${topic}` },
  };
}

/** At-least-once delivery on a virtual clock, with Eventarc's retry policy. */
export class Topics {
  /** Messages that were still failing when their retention ended. */
  readonly deadLetters: Delivery[] = [];
  private readonly clock: Clock;
  private readonly onDue: (delivery: Delivery) => void;
  private published = 0;

  constructor(clock: Clock, onDue: (delivery: Delivery) => void) {
    this.clock = clock;
    this.onDue = onDue;
  }

  /** Delivers one copy after each of `delays`, and gives the message id. */
  publish(topic: string, content: Message, delays: number[]): string {
    const messageId = String(++this.published);
    const message = { ...content, messageId, publishTime: new Date(this.clock.now).toISOString() };
    for (const delay of delays) this.deliverAfter(delay, { topic, message, attempt: 1 });
    return messageId;
  }

  /** Call when a handler has thrown. */
  retry(delivery: Delivery): void {
    const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (delivery.attempt - 1), MAX_BACKOFF_MS);
    const expiresAt = Date.parse(delivery.message.publishTime) + RETENTION_MS;
    if (this.clock.now + backoff > expiresAt) this.deadLetters.push(delivery);
    else this.deliverAfter(backoff, { ...delivery, attempt: delivery.attempt + 1 });
  }

  private deliverAfter(delay: number, delivery: Delivery): void {
    this.clock.at(this.clock.now + delay, () => this.onDue(delivery));
  }
}
