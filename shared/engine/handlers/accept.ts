import { pipelineOutOfReach, teamRefusal } from "../../decide/teams/permit.ts";
import { formatPath, formatProblem } from "../../manifest/problems.ts";
import type { Cause } from "../../model/cause.ts";
import { type Command, type CommandTopic, isPipelineCommand, subjectOf, topicOf } from "../../model/commands.ts";
import { MAX_BY_LENGTH } from "../../model/journal.ts";
import { own } from "../../model/own.ts";
import { parseCommand } from "../../model/parse-command.ts";
import type { PipelineRecord } from "../../model/pipeline-record.ts";
import { teamOfTopic } from "../../model/team-name.ts";
import { listOf } from "../../model/wording.ts";
import { GROUPS } from "../groups/kind.ts";
import { commitCommand, refuse } from "../loop/commit-command.ts";
import type { Guard } from "../loop/letter.ts";
import { tick } from "../loop/tick.ts";
import { PIPELINES, pipelineCommands } from "../pipelines/kind.ts";
import { fleetReader } from "../pipelines/resolve.ts";
import type { Ports } from "../ports.ts";

/** Every kind that the tick looks after. */
const KINDS = [GROUPS, PIPELINES];

export interface Delivery {
  /** It is the sender's permission, so it is never taken from the message. */
  topic: CommandTopic;
  messageId: string;
  publishTime: number;
  /** The message's attribute of that name. */
  by?: string;
  body: { text: string } | { unreadable: string };
}

/** Gives the message a receipt and acts on it. It throws only when it could not record that. */
export async function acceptCommand(ports: Ports, delivery: Delivery): Promise<void> {
  const { topic, messageId, publishTime, body } = delivery;
  const envelope = { at: publishTime, via: topic, by: delivery.by?.slice(0, MAX_BY_LENGTH) };
  if ("unreadable" in body) {
    const letter = { ...envelope, heading: { topic, id: messageId } };
    return refuse(ports, letter, { reason: "Invalid", message: body.unreadable });
  }
  const parsed = parseCommand(body.text);
  if ("problems" in parsed) {
    const { problems, id, subject, said } = parsed;
    const heading = id === undefined ? { topic, id: messageId } : { topic, id, ...subject };
    const letter = { ...envelope, heading, by: said?.by ?? envelope.by, note: said?.note };
    const cause = { reason: "Invalid", message: listOf(problems.map(formatProblem), 20) };
    // A problem may quote a secret, so the journal only says where it is.
    const places = listOf([...new Set(problems.map(({ path }) => formatPath(path) || "its JSON"))]);
    const shown = { ...subject, type: said?.type ?? "unknown", message: `the message has a fault in ${places}` };
    return refuse(ports, letter, cause, undefined, shown);
  }

  const { command } = parsed;
  const heading = { topic, id: command.id ?? messageId, type: command.type, ...subjectOf(command) };
  const letter = { ...envelope, heading, by: command.by ?? envelope.by, note: command.note };
  const name = teamOfTopic(topic);
  const team = name === undefined ? undefined : { name, rule: own(ports.settings.teams, name) };
  const barred = team ? teamRefusal(team, command) : wrongTopic(command, topic);
  if (barred) return refuse(ports, letter, barred, command);
  if (isPipelineCommand(command)) {
    const fleet = fleetReader(ports);
    const guard: Guard<PipelineRecord> | undefined =
      team && (async (records) => pipelineOutOfReach(team, records, await fleet()));
    return commitCommand(ports, { ...PIPELINES, ...pipelineCommands(fleet) }, command, letter, guard);
  }
  if (command.type !== "tick") return commitCommand(ports, GROUPS, command, letter);

  const message = await tick(ports, KINDS);
  // Scheduler's own ticks have no id, and nobody waits for a receipt each minute.
  if (command.id)
    await ports.store.addReceipt({ ...heading, accepted: true, reason: "Accepted", message, at: ports.now() });
}

function wrongTopic({ type }: Command, topic: CommandTopic): Cause | undefined {
  const message = `${type} belongs on topic ${topicOf(type)}, not ${topic}`;
  return topicOf(type) === topic ? undefined : { reason: "WrongTopic", message };
}
