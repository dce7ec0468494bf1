import { bodyOf } from "../../shared/google/http/api-call.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import type { Message } from "../memory/topics.ts";
import { EMULATED_PROJECT } from "./google-emulator.ts";

/** The topics that the functions publish on. */
const TAPPED = [TOPICS.wakeups, TOPICS.events];
const ACK_DEADLINE_SECONDS = 600;

interface Pulled {
  receivedMessages?: { ackId: string; message: { messageId: string } }[];
}

export const topicPath = (topic: string): string => `projects/${EMULATED_PROJECT}/topics/${topic}`;

/** Drover's topics in the Pub/Sub emulator. */
export class EmulatedTopics {
  private readonly host: string;

  constructor(host: string) {
    this.host = host;
  }

  /** Creates each topic, and has it pushed to its own path at `origin`, as a deployment does. */
  async create(origin: string, ofTeams: string[]): Promise<void> {
    for (const name of [...Object.values(TOPICS), ...ofTeams]) {
      const topic = topicPath(name);
      const settings = { topic, ackDeadlineSeconds: ACK_DEADLINE_SECONDS };
      await this.call("PUT", topic, {});
      await this.call("PUT", subscription(name), { ...settings, pushConfig: { pushEndpoint: `${origin}/${topic}` } });
      if (TAPPED.some((tapped) => tapped === name)) await this.call("PUT", subscription(`${name}-tap`), settings);
    }
  }

  async publish(topic: string, message: Message): Promise<string> {
    const reply = await this.call<{ messageIds: [string] }>("POST", `${topicPath(topic)}:publish`, {
      messages: [message],
    });
    return reply.messageIds[0];
  }

  /** The ids of all that the functions have published since the last call, pushed yet or not. */
  async newlyPublished(): Promise<string[]> {
    return (await Promise.all(TAPPED.map((name) => this.drain(subscription(`${name}-tap`))))).flat();
  }

  private async drain(tap: string): Promise<string[]> {
    const ids: string[] = [];
    for (;;) {
      const request = { maxMessages: 1000, returnImmediately: true };
      const { receivedMessages = [] } = await this.call<Pulled>("POST", `${tap}:pull`, request);
      if (receivedMessages.length === 0) return ids;
      await this.call("POST", `${tap}:acknowledge`, { ackIds: receivedMessages.map(({ ackId }) => ackId) });
      ids.push(...receivedMessages.map(({ message }) => message.messageId));
    }
  }

  private async call<Reply>(method: string, path: string, body: object): Promise<Reply> {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`http://${this.host}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    return bodyOf({ status: response.status, body: await response.json() }, `${method} ${path} on the emulator`);
  }
}

function subscription(name: string): string {
  return `projects/${EMULATED_PROJECT}/subscriptions/${name}`;
}
