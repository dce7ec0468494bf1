import { gunzipSync, gzipSync } from "node:zlib";
import { formatLimit, MAX_COMPRESSED_BYTES, MAX_MESSAGE_BYTES } from "../../manifest/limits.ts";
import { MAX_BY_LENGTH } from "../../model/journal.ts";

export interface Message {
  data: Buffer;
  attributes: Record<string, string>;
}

export type MessageBody = { text: string } | { unreadable: string };

/** Anything smaller stays readable in the console. */
const COMPRESS_ABOVE_BYTES = 32_000;
const ENCODING = "content-encoding";

export class MessageTooLargeError extends Error {
  override readonly name = "MessageTooLargeError";

  constructor(bytes: number, limit: number, state: string) {
    super(
      `the command is ${formatLimit(bytes)} ${state}, but the limit is ${formatLimit(limit)}: ` +
        'apply fewer instances, and add the rest with "drover instance put"',
    );
  }
}

export function encodeMessage(value: unknown): Message {
  const json = Buffer.from(JSON.stringify(value));
  if (json.length <= COMPRESS_ABOVE_BYTES) return { data: json, attributes: {} };
  if (json.length > MAX_MESSAGE_BYTES) throw new MessageTooLargeError(json.length, MAX_MESSAGE_BYTES, "as JSON");
  const data = gzipSync(json, { level: 9 });
  if (data.length > MAX_COMPRESSED_BYTES)
    throw new MessageTooLargeError(data.length, MAX_COMPRESSED_BYTES, "when compressed");
  return { data, attributes: { [ENCODING]: "gzip" } };
}

export function signedBy(message: Message, by: string | undefined): Message {
  return by ? { ...message, attributes: { ...message.attributes, by: by.slice(0, MAX_BY_LENGTH) } } : message;
}

export function decodeMessage({ data, attributes }: Message): MessageBody {
  const encoding = attributes[ENCODING];
  if (encoding !== undefined && encoding !== "gzip") {
    return { unreadable: `the message's ${ENCODING} attribute must be gzip, or be left out` };
  }
  if (data.length === 0) return { unreadable: "the message has no data" };
  try {
    const bytes = encoding ? gunzipSync(data, { maxOutputLength: MAX_MESSAGE_BYTES }) : data;
    return { text: new TextDecoder("utf-8", { fatal: true }).decode(bytes) };
  } catch (error) {
    return { unreadable: explain(error as NodeJS.ErrnoException) };
  }
}

function explain({ code }: NodeJS.ErrnoException): string {
  if (code === "ERR_BUFFER_TOO_LARGE")
    return `the message is larger than ${formatLimit(MAX_MESSAGE_BYTES)} when decompressed`;
  if (code?.startsWith("Z_")) return `the message has ${ENCODING}=gzip, but its data is not valid gzip`;
  return `the message is not UTF-8 text; compressed data needs the attribute ${ENCODING}=gzip`;
}
