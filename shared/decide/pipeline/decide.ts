import type { MemberCommand } from "../../model/member-commands.ts";
import { type Member, membersOf, type PipelineRecord } from "../../model/pipeline-record.ts";
import { MINUTE } from "../../time/duration.ts";
import { earliest } from "../group/facts.ts";
import { goForward } from "./forward.ts";
import { noteReceipt, type Sightings, takeDueCommands, type Work } from "./members.ts";
import { followReturn, followStop } from "./returning.ts";
import { beginRelease, hasEnded } from "./transitions.ts";

/** A group's progress wakes the pipeline. These looks stand in for a wake-up that is lost. */
const LOOK_EVERY_MS = { working: MINUTE, awaitingPerson: 5 * MINUTE };

export interface PipelineDecision {
  record: PipelineRecord;
  /** To send once the record is saved. */
  commands: MemberCommand[];
}

/** The groups that a pass has to read: the running stage's, and all that have been sent anything. */
export function membersToRead({ current }: PipelineRecord): Member[] {
  if (!current || hasEnded(current)) return [];
  const running = new Set(current.course.kind === "forward" ? current.stages[current.stage]?.members : []);
  return membersOf(current).filter((member) => member.engaged || running.has(member));
}

/** One step of the running release. It changes none of its arguments. */
export function decidePipeline(previous: PipelineRecord, sightings: Sightings, now: number): PipelineDecision {
  const record = structuredClone(previous);
  delete record.dueAt;
  const release = hasEnded(record.current) ? undefined : record.current;
  record.status = { generation: record.generation, observedAt: release ? now : record.status.observedAt };
  const commands = release ? advanceRelease({ record, release, now }, sightings) : [];
  const { waiting } = record;
  if (waiting && waiting.heldAt === undefined && hasEnded(record.current)) {
    delete record.waiting;
    beginRelease(record, waiting, now);
    record.dueAt = now;
  }
  return { record, commands };
}

function advanceRelease(work: Work, sightings: Sightings): MemberCommand[] {
  const { record, release, now } = work;
  for (const member of membersOf(release)) noteReceipt(member, sightings.get(member.group)?.receipt, now);
  if (release.course.kind === "forward") goForward(work, release.course, sightings);
  const { course } = release;
  if (course.kind === "stopping") followStop(work, course.setback, sightings);
  if (course.kind === "returning") followReturn(work, course.setback, sightings);
  if (hasEnded(release)) return [];

  const commands = takeDueCommands(work);
  const isStill = course.kind === "forward" && (course.gate || (course.paused && release.standing.next));
  const retries = membersOf(release).flatMap(({ sent }) => (sent && sent.dueAt > now ? sent.dueAt : []));
  record.dueAt = earliest(now, [record.dueAt, now + LOOK_EVERY_MS[isStill ? "awaitingPerson" : "working"], ...retries]);
  return commands;
}
