import { formatProblem } from "../../manifest/problems.ts";
import { type CommandTopic, isPipelineCommand, subjectOf, topicOf } from "../../model/commands.ts";
import { parseCommand } from "../../model/parse-command.ts";
import { listOf } from "../../model/wording.ts";
import { GROUPS } from "../groups/kind.ts";
import { commitCommand, refuse } from "../loop/commit-command.ts";
import { tick } from "../loop/tick.ts";
import { PIPELINES } from "../pipelines/kind.ts";
import type { Ports } from "../ports.ts";

/** Every kind that the tick looks after. */
const KINDS = [GROUPS, PIPELINES];

export interface Delivery {
  topic: CommandTopic;
  messageId: string;
  publishTime: number;
  body: { text: string } | { unreadable: string };
}

/** Gives the message a receipt and acts on it. It throws only when it could not record that. */
export async function acceptCommand(ports: Ports, { topic, messageId, publishTime, body }: Delivery): Promise<void> {
  if ("unreadable" in body)
    return refuse(ports, { topic, id: messageId }, { reason: "Invalid", message: body.unreadable });
  const parsed = parseCommand(body.text);
  if ("problems" in parsed) {
    const { problems, id = messageId, ...subject } = parsed;
    return refuse(
      ports,
      { topic, id, ...subject },
      { reason: "Invalid", message: listOf(problems.map(formatProblem), 20) },
    );
  }
  const { command } = parsed;
  const heading = { topic, id: command.id ?? messageId, type: command.type, ...subjectOf(command) };
  if (topicOf(command.type) !== topic) {
    const message = `${command.type} belongs on topic ${topicOf(command.type)}, not ${topic}`;
    return refuse(ports, heading, { reason: "WrongTopic", message });
  }
  if (isPipelineCommand(command)) return commitCommand(ports, PIPELINES, command, heading, publishTime);
  if (command.type !== "tick") return commitCommand(ports, GROUPS, command, heading, publishTime);

  const message = await tick(ports, KINDS);
  // Scheduler's own ticks have no id, and nobody waits for a receipt each minute.
  if (command.id)
    await ports.store.addReceipt({ ...heading, accepted: true, reason: "Accepted", message, at: ports.now() });
}
