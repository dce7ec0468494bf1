import { groupId } from "../../manifest/group-id.ts";
import { causeOf } from "../../model/cause.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isRestarting } from "../../model/restarts.ts";
import { workActivityOf } from "../../model/status.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { type Concern, command, steering } from "./concern.ts";
import { doubtAboutRelease } from "./release.ts";

/** Compute's words for a permission that is missing. */
const DENIED = /forbidden|permission/i;

/** A call was refused, a read failed, or a change ran out of time: whichever feature it was for. */
export function failedWork(record: ReadonlyRecord): Concern | undefined {
  const { status, calls, intent, rollouts } = record;
  const synced = status.conditions.find(({ type }) => type === "Synced");
  if (workActivityOf(status) !== "failed" || !synced) return undefined;
  const isDenied = Object.values(calls.attempts).some(({ reason = "" }) => DENIED.test(reason));
  const isUnread = synced.status === "Unknown";
  const { current } = rollouts;
  const mayAbort = mayUpdate(record) && !isUnread && !intent.deletion && rollouts.stable !== undefined;
  const isReleasing = current?.state === "forward" || current?.state === "direct";
  const abort = mayAbort && isReleasing ? [steering(record, "abort")] : [];
  const callOffRestart =
    mayUpdate(record) && !intent.deletion && isRestarting(intent) && (current?.state ?? "ended") === "ended";
  const look = [
    ...(isDenied || isUnread ? [`drover doctor --project ${groupId(record.group).project}`] : []),
    command(record, status.instances.some(({ waitingFor }) => waitingFor) ? "instance list" : "get"),
    ...(callOffRestart ? [command(record, "rollout abort")] : []),
  ];
  const next = doubtAboutRelease(record) ? [...abort, ...look] : [...look, ...abort];
  return { level: "critical", ...causeOf(synced), next };
}

/** A change is held back by something that neither the clock nor a pause explains. */
export function heldWork(record: ReadonlyRecord): Concern | undefined {
  const { obstacle } = record.status;
  const isHeld = workActivityOf(record.status) === "held" && !isPaused(record);
  if (!isHeld || obstacle?.kind !== "hold" || obstacle.endsByClock) return undefined;
  return { notice: "changeHeld", level: "warning", ...causeOf(obstacle), next: [command(record, "get")] };
}
