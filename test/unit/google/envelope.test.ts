import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readDelivery } from "../../../shared/google/messaging/envelope.ts";
import { decodeMessage, encodeMessage, MessageTooLargeError } from "../../../shared/google/messaging/message-codec.ts";
import { MAX_MESSAGE_BYTES } from "../../../shared/manifest/limits.ts";
import { corpusFiles, corpusJson, describeCorpus } from "../../support/corpus.ts";

const NOW = 1000;
const TIME = "2027-01-04T09:00:00.123456789Z";
const TICK = '{"type":"tick"}';
const GZIP = { "content-encoding": "gzip" };
const data = Buffer.from(TICK).toString("base64");

test.each([
  ["a CloudEvent", { id: "other", data: { message: { data, messageId: "7", publishTime: TIME } } }],
  ["a push body", { subscription: "s", message: { data, messageId: "7", publishTime: TIME } }],
  ["snake-case names", { message: { data, message_id: "7", publish_time: TIME, attributes: null } }],
  ["a message with only its event's id and time", { id: "7", time: TIME, data: { message: { data } } }],
])("%s gives the same delivery", (_form, event) => {
  expect(readDelivery(event, NOW)).toEqual({ messageId: "7", publishTime: Date.parse(TIME), body: { text: TICK } });
});

test("a message with no usable time counts as published now", () => {
  expect(readDelivery({ message: { data, messageId: "7", publishTime: "soon" } }, NOW).publishTime).toBe(NOW);
});

test.each([undefined, "text", {}, { data: { message: 3 } }, { message: { data } }])("%j holds no delivery", (event) => {
  expect(readDelivery(event, NOW)).toBeUndefined();
});

test("a small command stays readable, and a large one is compressed and comes back", () => {
  const large = { text: "日本".repeat(200_000) };

  expect(encodeMessage({ type: "tick" })).toEqual({ data: Buffer.from(TICK), attributes: {} });
  expect(encodeMessage(large).data.length).toBeLessThan(10_000);
  expect(decodeMessage(encodeMessage(large))).toEqual({ text: JSON.stringify(large) });
});

test("a command that could not be delivered or read is refused before it is sent", () => {
  expect(() => encodeMessage(randomBytes(400_000).toString("base64"))).toThrow(MessageTooLargeError);
  expect(() => encodeMessage("a".repeat(MAX_MESSAGE_BYTES))).toThrow(/the limit is 16 MiB/);
});

test("a byte-order mark is not part of the command", () => {
  expect(decodeMessage({ data: Buffer.from(`\ufeff${TICK}`), attributes: {} })).toEqual({ text: TICK });
});

test.each([
  ["has no data", Buffer.alloc(0), {}],
  ["needs the attribute content-encoding=gzip", gzipSync(TICK), {}],
  ["not valid gzip", Buffer.from(TICK), GZIP],
  ["not valid gzip", gzipSync(TICK).subarray(0, 20), GZIP],
  ["must be gzip", Buffer.from(TICK), { "content-encoding": "br" }],
  ["larger than 16 MiB when decompressed", gzipSync(Buffer.alloc(MAX_MESSAGE_BYTES + 1)), GZIP],
])("an unreadable message says why: %s", (why, bytes, attributes) => {
  expect(decodeMessage({ data: bytes, attributes })).toEqual({ unreadable: expect.stringContaining(why) });
});

test("any event gives a well-formed delivery or none", () => {
  const or = (valid) => fc.oneof({ arbitrary: valid, weight: 3 }, { arbitrary: fc.jsonValue(), weight: 1 });
  const message = fc.record({
    data: or(
      fc.oneof(
        fc.base64String(),
        fc.string().map((text) => gzipSync(text).toString("base64")),
      ),
    ),
    attributes: or(fc.constantFrom({}, GZIP)),
    messageId: or(fc.string()),
    publishTime: or(fc.constant(TIME)),
  });
  const events = or(fc.oneof(fc.record({ message: or(message) }), fc.record({ data: or(fc.record({ message })) })));

  const deliveries = fc.sample(events, { seed: 1, numRuns: 2000 }).flatMap((event) => readDelivery(event, NOW) ?? []);

  expect(deliveries.length).toBeGreaterThan(500);
  for (const { messageId, publishTime, body } of deliveries) {
    expect(messageId).not.toBe("");
    expect(Number.isFinite(publishTime)).toBe(true);
    expect(body.text ?? body.unreadable).toBeTypeOf("string");
  }
});

describeCorpus("Google's sample events", () => {
  test("each holds the message it should, or none", () => {
    const read = (file) => readDelivery(corpusJson(file), NOW);
    const sample = (text) => ({
      messageId: "message-id",
      publishTime: Date.parse("2021-02-05T04:06:14.109Z"),
      body: { text },
    });

    expect(Object.fromEntries(corpusFiles("events").map((file) => [file.slice("events/".length), read(file)]))).toEqual(
      {
        "LogEntryData-pubsubCreateTopic.json": undefined,
        "audit-envelope.json": undefined,
        "MessagePublishedData-binary.json": sample("\x01\x02\x03\x04"),
        "MessagePublishedData-duplicatedFields.json": sample("\x01\x02\x03\x04"),
        "MessagePublishedData-text.json": sample("test message 3"),
        "pubsub-envelope.json": sample("test message 3"),
      },
    );
  });
});
