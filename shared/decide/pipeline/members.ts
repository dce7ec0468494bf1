import { type Cause, causeOf } from "../../model/cause.ts";
import type { MemberCommand } from "../../model/member-commands.ts";
import type { Member, PipelineRecord, Release, SentCommand, Stage } from "../../model/pipeline-record.ts";
import type { Receipt } from "../../model/receipt.ts";
import { HOUR, MINUTE, SECOND } from "../../time/duration.ts";
import { backoffMs } from "../calls/action.ts";
import type { MemberReport } from "../member/report.ts";

// A pipeline has at most one command out for each group. It is saved, then sent until there is a receipt for it.

/** How long a lease lasts. It is renewed halfway, so a pipeline that has stopped lets the group sleep again. */
export const LEASE_MS = HOUR;
const RESEND_AFTER_MS = 20 * SECOND;
/** Some refusals come of a race or a failed read. These many are tried again before a person is told. */
const REFUSALS_TOLERATED = 2;

/** What a pass has read of one group. The receipt was read first, so the report is at least as new. */
export interface Sighting {
  receipt?: Receipt;
  report: MemberReport;
}

export type Sightings = ReadonlyMap<string, Sighting>;

/** What a pass or a command works on. The record is its own copy. */
export interface Work {
  record: PipelineRecord;
  release: Release;
  now: number;
}

/** It takes the place of any command that is out, and the group refuses that one if it comes later. */
export function order(
  { record, release, now }: Work,
  member: Member,
  type: SentCommand["type"],
  byPerson?: boolean,
): void {
  record.counts.commands += 1;
  const refusal = member.sent?.type === type ? member.sent.refusal : undefined;
  member.engaged = true;
  member.sent = {
    type,
    serial: record.counts.commands,
    release: release.number,
    savedAt: now,
    dueAt: now,
    refusal,
    byPerson,
  };
}

export function commandId({ pipeline }: PipelineRecord, { serial }: SentCommand): string {
  return `pipeline:${pipeline}/${serial}`;
}

export function isUnanswered({ sent }: Member): boolean {
  return sent !== undefined && !sent.isRefused;
}

/** Whether the next command may be decided: none is out, and no refusal is being waited out. */
export function isFree({ sent }: Member, now: number): boolean {
  return !sent || (sent.isRefused === true && sent.dueAt <= now);
}

/** It stays on show while the command is tried again. */
export function lastingRefusal({ sent }: Member): Cause | undefined {
  return sent?.refusal && sent.refusal.count > REFUSALS_TOLERATED ? causeOf(sent.refusal) : undefined;
}

export function noteReceipt(member: Member, receipt: Receipt | undefined, now: number): void {
  const { sent } = member;
  if (!sent || sent.isRefused || !receipt) return;
  // A group refuses to be let go only if it is gone, or has had a later command.
  if (receipt.accepted || sent.type === "member.free" || sent.type === "member.return") {
    delete member.sent;
    return;
  }
  const count = (sent.refusal?.count ?? 0) + 1;
  member.sent = {
    ...sent,
    isRefused: true,
    refusal: { ...causeOf(receipt), count },
    dueAt: now + backoffMs(10 * SECOND, count, 5 * MINUTE),
  };
}

/** The commands to send once the record is saved. Each is due again shortly, in case it is lost. */
export function takeDueCommands(work: Work): MemberCommand[] {
  const { release, now } = work;
  const commands: MemberCommand[] = [];
  for (const stage of [...release.stages, { members: release.inherited }]) {
    for (const { group, sent } of stage.members) {
      if (!sent || sent.isRefused || sent.dueAt > now) continue;
      sent.dueAt = now + Math.min(5 * MINUTE, Math.max(RESEND_AFTER_MS, now - sent.savedAt));
      commands.push(commandFor(work, stage, group, sent));
    }
  }
  return commands;
}

function commandFor(
  { record, release, now }: Work,
  { wake, soak = "0s" }: Partial<Stage>,
  group: string,
  sent: SentCommand,
): MemberCommand {
  const { type, serial, savedAt } = sent;
  const { course, values, ignoreFreeze, since } = release;
  const heading = {
    id: commandId(record, sent),
    group,
    pipeline: record.pipeline,
    release: sent.release,
    serial,
    savedAt,
  };
  switch (type) {
    case "member.claim": {
      const paused = course.kind === "forward" && course.paused === true;
      return { type, ...heading, paused, wakeUntil: wake ? now + LEASE_MS : undefined };
    }
    case "member.start":
      return { type, ...heading, values, ignoreFreeze, since };
    case "member.soak":
      return { type, ...heading, for: soak };
    case "member.free":
      return { type, ...heading };
    case "member.return":
      return { type, ...heading, since, byPerson: sent.byPerson === true };
  }
}
