import { changeIntent, groupOf } from "../decide/commands/change-intent.ts";
import { beyondReach, needsReview, objection } from "../decide/commands/objections.ts";
import { listOf } from "../decide/wording.ts";
import { formatProblem } from "../manifest/problems.ts";
import { type CommandTopic, type IntentCommand, topicOf } from "../model/commands.ts";
import { ComputeError } from "../model/compute.ts";
import { parseCommand } from "../model/parse-command.ts";
import type { Receipt } from "../model/receipt.ts";
import type { GroupRecord } from "../model/record.ts";
import type { Cause } from "../model/rollout.ts";
import { NewerFormatError } from "../model/upgrade.ts";
import { readGroup } from "./observe.ts";
import type { Ports } from "./ports.ts";
import { isDue, reconcile } from "./reconcile.ts";
import { tick } from "./sweep.ts";

const MOST_COMMITS = 8;

export interface Delivery {
  topic: CommandTopic;
  messageId: string;
  publishTime: number;
  body: { text: string } | { unreadable: string };
}

type Heading = Pick<Receipt, "topic" | "id" | "type" | "group">;

/** Gives the message a receipt and acts on it. It throws only when it could not record that. */
export async function acceptCommand(ports: Ports, { topic, messageId, publishTime, body }: Delivery): Promise<void> {
  if ("unreadable" in body)
    return refuse(ports, { topic, id: messageId }, { reason: "Invalid", message: body.unreadable });
  const parsed = parseCommand(body.text);
  if ("problems" in parsed) {
    const message = listOf(parsed.problems.map(formatProblem), 20);
    return refuse(ports, { topic, id: parsed.id ?? messageId }, { reason: "Invalid", message });
  }
  const { command } = parsed;
  const group = command.type === "tick" ? undefined : groupOf(command);
  const heading = { topic, id: command.id ?? messageId, type: command.type, group };
  if (topicOf(command.type) !== topic) {
    const message = `${command.type} belongs on topic ${topicOf(command.type)}, not ${topic}`;
    return refuse(ports, heading, { reason: "WrongTopic", message });
  }
  if (command.type === "tick") {
    const message = await tick(ports);
    // Scheduler's own ticks have no id, and nobody waits for a receipt each minute.
    if (command.id)
      await ports.store.addReceipt({ ...heading, accepted: true, reason: "Accepted", message, at: ports.now() });
    return;
  }
  const barred = beyondReach(command, ports.settings);
  if (barred) return refuse(ports, heading, barred);
  try {
    await commit(ports, heading, command, publishTime);
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    await refuse(ports, heading, { reason: "NewerFormat", message: error.message });
  }
}

async function refuse({ store, log, now }: Ports, heading: Heading, { reason, message }: Cause): Promise<void> {
  const isNew = await store.addReceipt({ ...heading, accepted: false, reason, message, at: now() });
  if (isNew) log.warn({ group: heading.group, command: heading.type, id: heading.id, reason }, `refused: ${message}`);
}

async function commit(ports: Ports, heading: Heading, command: IntentCommand, at: number): Promise<void> {
  const { store, now } = ports;
  const group = groupOf(command);
  for (let tries = 0; tries < MOST_COMMITS; tries += 1) {
    // In this order, a repeat is never judged against a record that already holds it.
    const stored = await store.load(group);
    if (await store.getReceipt(heading.topic, heading.id)) {
      if (stored && isDue(stored.record, now())) await reconcile(ports, stored);
      return;
    }
    const previous = stored?.record;
    const { record, verdict } = changeIntent(previous, command, { at, now: now() });
    if (!verdict.accepted) return refuse(ports, heading, verdict);
    const objected = needsReview(previous, command) ? await objectionTo(ports, command, previous, record) : undefined;
    if (objected) return refuse(ports, heading, objected);

    const receipt = { ...heading, ...verdict, reason: "Accepted", at: now(), generation: record.generation };
    const version = await store.save(record, stored?.version, receipt);
    if (!version) continue;
    ports.log.info({ group, command: command.type, id: heading.id, reason: "Accepted" }, verdict.message);
    return reconcile(ports, { record, version });
  }
  throw new Error(`${group} kept changing while ${command.type} was being recorded`);
}

/** When Compute cannot be read the command is taken on trust, since each pass holds back what would be refused. */
async function objectionTo(
  ports: Ports,
  command: IntentCommand,
  previous: GroupRecord | undefined,
  next: GroupRecord,
): Promise<Cause | undefined> {
  try {
    return objection(command, { previous, next }, await readGroup(ports.compute, next, true), ports.now());
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    if (command.type !== "group.resume") return undefined;
    return {
      reason: "CannotRead",
      message: `could not look for outside changes: ${error.message}; try again, or use --revert`,
    };
  }
}
