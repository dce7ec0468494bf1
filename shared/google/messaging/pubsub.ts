import type { ClientConfig, PubSub, Topic } from "@google-cloud/pubsub";
import { CALL_DEADLINE_MS } from "../../model/compute.ts";
import { within } from "../runtime/within.ts";
import type { Message } from "./message-codec.ts";

export interface Publisher {
  /** Gives each message's id, once Pub/Sub holds them all. */
  publish(topic: string, messages: Message[]): Promise<string[]>;
  close(): Promise<void>;
}

/** Most passes publish nothing, so the library loads with the first message. */
export function pubsubPublisher(config: ClientConfig): Publisher {
  let client: PubSub | undefined;
  const topics = new Map<string, Topic>();

  async function topicNamed(name: string): Promise<Topic> {
    const { PubSub } = (await import("@google-cloud/pubsub")).default;
    client ??= new PubSub(config);
    const topic = topics.get(name) ?? client.topic(name, { gaxOpts: { timeout: CALL_DEADLINE_MS } });
    topics.set(name, topic);
    return topic;
  }

  return {
    async publish(name, messages) {
      if (messages.length === 0) return [];
      const topic = await topicNamed(name);
      return within(CALL_DEADLINE_MS, Promise.all(messages.map((message) => topic.publishMessage(message))));
    },
    close: async () => client?.close(),
  };
}
