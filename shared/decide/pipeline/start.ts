import { isFamily } from "../../manifest/image-link.ts";
import { nameOf } from "../../manifest/links.ts";
import type { CommandOf } from "../../model/commands.ts";
import { sameJson } from "../../model/digest.ts";
import type { ReleasedValues } from "../../model/member-commands.ts";
import type { PipelineRecord, PlannedRelease, Stage } from "../../model/pipeline-record.ts";
import { membersOf, type Release } from "../../model/pipeline-record.ts";
import { describeReleased } from "../../model/template-changes.ts";
import { countOf } from "../../model/wording.ts";
import { shareOf } from "../disruption/budget.ts";
import type { Selection } from "./selection.ts";
import { announceRelease, beginRelease, hasEnded, setbackOf, supersede } from "./transitions.ts";

/** What a start comes to, once the fleet and the image have been looked up. */
export interface Resolution {
  values: ReleasedValues;
  selection: Selection;
  /** By group, the bare name of the template that it runs. */
  running: ReadonlyMap<string, string | undefined>;
  /** Some group has a rollout under way, or about to begin. */
  isAnyMoving: boolean;
}

type Start = CommandOf<"release.start">;

export interface Started {
  record: PipelineRecord;
  answer: { message: string; revision?: number };
}

/** The record with the release running, or waiting its turn. */
export function withRelease(previous: PipelineRecord, command: Start, resolution: Resolution, now: number): Started {
  const record = structuredClone(previous);
  const { current, waiting } = record;
  const { values } = resolution;
  const answer = (message: string, revision?: number): Started => ({ record, answer: { message, revision } });
  const leftOut = nothingToPatch(record, command, values);
  if (leftOut) return answer(leftOut);

  const isRepeat =
    current !== undefined &&
    (current.course.kind === "forward"
      ? !command.replace && isSame(current, command, values)
      : sameJson(current.values, values) && isStillEverywhere(current, resolution));
  if (!isRepeat && waiting && !command.replace && isSame(waiting, command, values)) {
    return answer(
      `release ${waiting.number} already has ${describeReleased(values)}, and waits its turn`,
      waiting.number,
    );
  }
  const number = isRepeat ? current.number : ++record.counts.releases;
  if (waiting) supersede(record, waiting, `release ${number} has taken its place`, now);
  delete record.waiting;
  if (isRepeat) return answer(`release ${number} already has ${describeReleased(values)}`, number);

  const planned = plan(record, number, command, resolution);
  const groups = countOf(planned.stages.flatMap(({ members }) => members).length, "group");
  const what = `release ${number} takes ${describeReleased(values)} to ${groups} in ${countOf(planned.stages.length, "stage")}`;
  const followsSetback = current && !hasEnded(current) && setbackOf(current) !== undefined;
  const heldAt = waiting ? waiting.heldAt : followsSetback ? planned.requestedAt : undefined;
  if (command.replace || (hasEnded(current) && heldAt === undefined)) {
    const replaced = current && !hasEnded(current) ? `, in place of release ${current.number}` : "";
    beginRelease(record, planned, now, command.replace);
    return answer(`${what}${replaced}`, number);
  }
  record.waiting = { ...planned, heldAt };
  const { reason, message } = whyWaiting(record);
  announceRelease(record, planned, now, { type: "release.queued", reason, message });
  return answer(`${what}; ${message}`, number);
}

export function whyWaiting({ current, waiting }: PipelineRecord): { reason: string; message: string } {
  if (waiting?.heldAt !== undefined) return { reason: "AwaitingResume", message: "it waits for drover release resume" };
  return {
    reason: "AwaitingTurn",
    message: `it waits for release ${current?.number} to end; --replace takes over at once`,
  };
}

function isSame(release: PlannedRelease, { ignoreFreeze }: Start, values: ReleasedValues): boolean {
  return sameJson(release.values, values) && (release.ignoreFreeze === true || !ignoreFreeze);
}

/** A release of a family and nothing else is a timer's. It does nothing unless the newest image is untried. */
function nothingToPatch(
  { current, past }: PipelineRecord,
  command: Start,
  { image }: ReleasedValues,
): string | undefined {
  if (!command.image || !isFamily(command.image) || command.machineType || command.metadata) return undefined;
  const latest = current && current.values.image === image ? current : undefined;
  if (latest?.course.kind === "forward") return undefined;
  const earlier = latest ?? past.findLast((one) => one.image === image && one.phase !== "Superseded");
  if (!earlier) return undefined;
  const lasted = "phase" in earlier ? earlier.phase === "Succeeded" : !setbackOf(earlier);
  const which = `${nameOf(image ?? "")}, the newest image of family ${nameOf(command.image)}`;
  const fate = `${lasted ? "went out" : "did not last"} in release ${earlier.number}`;
  return `${which}, ${fate}, so it is left out; release it by name to try again`;
}

/** Every group still runs what the release gave it. A new release would move nothing, and take the place of its undo. */
function isStillEverywhere(release: Release, { selection, running, isAnyMoving }: Resolution): boolean {
  const given = new Map(membersOf(release).map(({ group, shown }) => [group, shown.to]));
  const groups = selection.stages.flatMap((stage) => stage.groups);
  return (
    release.standing.phase === "Succeeded" &&
    !isAnyMoving &&
    groups.every((one) => given.get(one) && given.get(one) === running.get(one))
  );
}

function plan({ intent }: PipelineRecord, number: number, command: Start, resolution: Resolution): PlannedRelease {
  const { values, selection, running } = resolution;
  const stages = selection.stages.map(({ stage: { name, approve, wake, soak, maxParallel = 1 }, groups }): Stage => {
    const members = groups.map((group) => ({ group, shown: { phase: "Pending" as const, from: running.get(group) } }));
    return {
      name,
      approve,
      wake,
      soak,
      members,
      maxParallel: Math.max(1, shareOf(maxParallel, groups.length, Math.floor)),
    };
  });
  const { startedAt: requestedAt = 0, spec } = intent;
  return {
    number,
    requestedAt,
    values,
    ignoreFreeze: command.ignoreFreeze,
    onFailure: spec?.onFailure ?? "rollback",
    stages,
  };
}
