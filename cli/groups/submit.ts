import { randomUUID } from "node:crypto";
import pMap from "p-map";
import { outcomeOf } from "../../shared/decide/views/outcome.ts";
import { encodeMessage } from "../../shared/google/messaging/message-codec.ts";
import { formatProblem } from "../../shared/manifest/problems.ts";
import type { CommandTopic } from "../../shared/model/commands.ts";
import { type PipelineCommand, type SentToGroup, subjectOf, topicOf } from "../../shared/model/commands.ts";
import type { Signature } from "../../shared/model/journal.ts";
import { parseCommand } from "../../shared/model/parse-command.ts";
import { keyOfSubject, type Receipt, type Subject } from "../../shared/model/receipt.ts";
import { type Backend, RECEIPT_TIMEOUT_MS } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import { pauseFor, poll } from "../backend/poll.ts";
import { RepeatedReads } from "../backend/repeated-reads.ts";
import type { Context } from "../context/context.ts";
import { CliError, type ExitCode, InputError, messageOf, mostSerious } from "../errors/errors.ts";
import { type Outcome, renderOutcome } from "../views/outcome.ts";
import { deadlineOf, EXIT_FOR, follow, readFailed, type WaitOptions } from "./follow.ts";
import { Interruption, interrupted } from "./interruption.ts";

/** These refusals name a deployment's setting, which a sandbox does not have. */
const SANDBOX_NOTES: Record<string, string> = {
  WebhookHostNotAllowed:
    "note: a sandbox has no webhook_hosts, and calls only 127.0.0.1, localhost and [::1]. " +
    'Point the webhooks at a local server: "Webhooks" in docs/sandbox.md has one to paste. ' +
    "A check with no prometheus URL reads the sandbox's own metrics.",
  VmPortNotAllowed: "note: a sandbox takes its vm_ports from --vm-ports.",
  HookSecretNotAllowed: "note: a sandbox takes its hook_secrets from --hook-secrets FILE.",
  NetworkNotReachable: "note: a sandbox takes its vpc_egress from --vpc-egress.",
};

const OLDER_DEPLOYMENT =
  "note: the deployment could not read this command, so it is probably older than the drover command. Upgrade it.";

export type Sendable = SentToGroup | PipelineCommand;

/** What became of one command. A pipeline's has `release` where a group's has `revision`. */
export interface Result extends Subject, Outcome {
  type?: Sendable["type"];
  id?: string;
  revision?: number;
  release?: number;
}

export interface SubmitOptions extends WaitOptions, Signature {
  /** What to send instead to a deployment that is too old to read the command. */
  olderForm?(): Promise<Sendable>;
  /** What to say in place of such a deployment's own refusal. */
  ifUnreadable?: string;
  /** The result's `type`, which scripts know the command by whichever form was sent. */
  shownAs?: Sendable["type"];
  /** Those of the groups that were sent nothing. */
  unsent?: Result[];
}

interface Submission {
  backend: Backend;
  key: string;
  topic: CommandTopic;
  command: Sendable & Signature & { id: string };
  /** Publishing has begun, so the message may arrive. */
  isSent?: boolean;
  /** Why publishing failed. */
  error?: unknown;
  receipt?: Receipt;
  /** Why the latest look for the receipt failed. */
  unread?: string;
}

/**
 * Sends one command to each group or pipeline, waits for the receipts (and the work, with `--wait`) and prints the results.
 * Nothing is sent unless all can be. `via` is the backend that the groups were found on.
 */
export async function submit(
  context: Context,
  commands: Sendable[],
  options: SubmitOptions,
  via?: Backend,
): Promise<ExitCode> {
  const deadline = deadlineOf(options);
  const checked = commands.map((command) => sendable(command, options));
  const submissions = await pMap(
    checked,
    async (command): Promise<Submission> => {
      const key = keyOf(command);
      const [project] = key.split("/");
      return {
        backend: via ?? (await context.backend(project)),
        key,
        topic: topicOf(command.type, context.options.team),
        command,
      };
    },
    FLEET_CONCURRENCY,
  );
  const interruption = new Interruption(context.io);
  await interruption.cutsShort(pMap(submissions, (one) => publish(one, interruption), FLEET_CONCURRENCY));

  const outcomes = await awaitOutcomes(context, submissions, options, interruption, deadline).catch((cause) => {
    const reason = cause instanceof CliError ? cause.reason : "Error";
    throw new CliError(reason, `sent, but could not follow it: ${messageOf(cause)}`, { cause });
  });
  const results = submissions.map((submission): Result => {
    const { key, command, receipt } = submission;
    const outcome = outcomes.get(key) ?? outcomeOfSending(submission, options, interruption);
    const subject = subjectOf(command);
    const number = subject.pipeline ? { release: receipt?.revision } : { revision: receipt?.revision };
    return { ...subject, type: options.shownAs ?? command.type, id: command.id, ...outcome, ...number };
  });
  const exitCode = report(context, [...results, ...(options.unsent ?? [])]);
  const notes = results.flatMap(({ reason = "" }) => SANDBOX_NOTES[reason] ?? []);
  if (context.options.endpoint !== undefined) for (const note of new Set(notes)) context.output.note(note);
  if (submissions.some(wasUnreadable)) context.output.note(OLDER_DEPLOYMENT);
  return exitCode;
}

/** Prints the results, and gives the exit code that they come to. */
export function report({ output }: Context, results: Result[], { dryRun }: { dryRun?: true } = {}): ExitCode {
  output.result({ dryRun, results }, (shown, style) => {
    const lines = shown.results.map((result) =>
      renderOutcome(result.group ?? `pipeline/${result.pipeline}`, result, style),
    );
    return [...lines, ...(dryRun ? ["This was a dry run: nothing was sent."] : [])].join("\n");
  });
  return mostSerious(results.map(({ state }) => EXIT_FOR[state]));
}

function keyOf(command: Sendable): string {
  return keyOfSubject(subjectOf(command)) ?? "";
}

/** Asks what the functions will ask, so that bad input fails here and at once. */
function sendable(unsigned: Sendable, { by, note }: Signature): Submission["command"] {
  const command = { ...unsigned, id: randomUUID(), by, note };
  try {
    encodeMessage(command);
  } catch (error) {
    throw new InputError(`${keyOf(command)}: ${messageOf(error)}`);
  }
  refuseInvalid(command);
  return command;
}

export function refuseInvalid(command: Sendable): void {
  const parsed = parseCommand(JSON.stringify(command));
  if ("problems" in parsed) throw new InputError(parsed.problems.map(formatProblem).join("\n"));
}

/** Only the receipt of a command that could not be read has no type. This one was valid here, so the schemas differ. */
function wasUnreadable({ receipt }: Submission): boolean {
  return receipt !== undefined && receipt.type === undefined;
}

/** One failure must not hide what became of the other commands. */
async function publish(submission: Submission, interruption: Interruption): Promise<void> {
  const { backend, topic, command } = submission;
  submission.isSent = !interruption.hasHappened;
  if (!submission.isSent) return;
  await backend.publish(topic, command).catch((error) => {
    submission.error = error;
  });
}

async function awaitOutcomes(
  context: Context,
  submissions: Submission[],
  { wait, olderForm, by, note }: SubmitOptions,
  interruption: Interruption,
  deadline?: AbortSignal,
): Promise<Map<string, Outcome>> {
  const reads = new RepeatedReads((text) => context.output.note(text, "yellow"));
  const unanswered = (): Submission[] => submissions.filter(({ error, receipt }) => !error && !receipt);
  const look = async (): Promise<boolean> => {
    if (interruption.hasHappened) return true;
    await pMap(
      unanswered(),
      async (submission) => {
        const { backend, key, topic, command } = submission;
        const read = await reads.attempt(key, () => backend.store.getReceipt(topic, command.id));
        submission.receipt = read?.value;
        submission.unread = reads.failureOf(key);
      },
      FLEET_CONCURRENCY,
    );
    return unanswered().length === 0;
  };
  const awaitReceipts = () =>
    interruption.cutsShort(poll(look, pauseFor(1), deadline ?? AbortSignal.timeout(RECEIPT_TIMEOUT_MS)));
  await awaitReceipts();
  if (olderForm) {
    for (const submission of submissions.filter(wasUnreadable)) {
      submission.command = sendable(await olderForm(), { by, note });
      submission.receipt = undefined;
      await publish(submission, interruption);
      await awaitReceipts();
    }
  }

  const works = submissions.flatMap(({ backend, key, receipt }) =>
    receipt?.accepted ? [{ backend, key, receipt }] : [],
  );
  if (!wait || works.length === 0) return new Map();
  // The outcome replaces the receipt in the result, and some warnings are only in the receipt.
  for (const { key, receipt } of works) {
    context.output.note(`${receipt.pipeline ? "pipeline/" : ""}${key} accepted: ${receipt.message}`);
  }
  return (await follow(context, works, deadline, interruption)).outcomes;
}

function outcomeOfSending(
  submission: Submission,
  { wait, ifUnreadable }: SubmitOptions,
  interruption: Interruption,
): Outcome {
  const { error, receipt, unread, isSent } = submission;
  if (ifUnreadable && wasUnreadable(submission)) return { state: "refused", reason: "Invalid", message: ifUnreadable };
  if (receipt) {
    const { accepted, reason, message } = receipt;
    // A wait ends the same way whether the later command arrived just before this one or just after.
    const overtaken = wait && outcomeOf(undefined, receipt).state === "superseded";
    return { state: accepted ? "accepted" : overtaken ? "superseded" : "refused", reason, message };
  }
  if (error) return { state: "failed", reason: "PublishFailed", message: messageOf(error) };
  const published = "the command was published and may still take effect";
  if (interruption.hasHappened) return interrupted(isSent ? published : "the command was not sent");
  if (unread) return readFailed(`${published}, but its receipt could not be read: ${unread}`);
  return { state: "timedOut", reason: "NoReceipt", message: `${published}, but no receipt came; run drover doctor` };
}
