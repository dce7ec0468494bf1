import * as z from "zod";
import { decodeMessage, type MessageBody } from "./message-codec.ts";

export interface Delivery {
  messageId: string;
  /** Epoch milliseconds. */
  publishTime: number;
  by?: string;
  body: MessageBody;
}

const id = z.string().min(1).optional().catch(undefined);
const time = z.string().transform(Date.parse).pipe(z.number()).optional().catch(undefined);

const message = z.object({
  data: z.string().catch(""),
  attributes: z.record(z.string(), z.string()).catch({}),
  messageId: id,
  message_id: id,
  publishTime: time,
  publish_time: time,
});

/** A CloudEvent holds the message in its `data`, and a push subscription's body holds it directly. */
const envelope = z.object({
  id,
  time,
  data: z.object({ message }).optional().catch(undefined),
  message: message.optional().catch(undefined),
});

/** The Pub/Sub message in an event. Undefined if there is none, or it has no id to key a receipt by. */
export function readDelivery(event: unknown, now: number): Delivery | undefined {
  const outer = envelope.safeParse(event).data;
  const inner = outer?.data?.message ?? outer?.message;
  const messageId = inner?.messageId ?? inner?.message_id ?? outer?.id;
  if (!inner || messageId === undefined) return undefined;
  return {
    messageId,
    publishTime: inner.publishTime ?? inner.publish_time ?? outer?.time ?? now,
    by: inner.attributes.by || undefined,
    body: decodeMessage({ data: Buffer.from(inner.data, "base64"), attributes: inner.attributes }),
  };
}

/** Undefined for a body that is not JSON. */
export function jsonOf(body: MessageBody): unknown {
  try {
    return "text" in body ? JSON.parse(body.text) : undefined;
  } catch {
    return undefined;
  }
}
