import { groupId } from "../../manifest/group-id.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { countOf } from "../../model/wording.ts";
import { gcloudCommand } from "../group/gcloud.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { MODE } from "../size/bounds.ts";
import { sizeDemand } from "../size/demand.ts";
import { type Concern, command, resumeGroup } from "./concern.ts";

/** Long enough to get the autoscaler turned on. */
const STOPGAP = "12h";

/** Nothing will bring the group up to its minimum, and nobody asked for that. */
export function autoscalerOff(record: ReadonlyRecord): Concern | undefined {
  const { status, intent, live } = record;
  const { mode, minNumReplicas: min = 0 } = status.autoscaler?.autoscalingPolicy ?? {};
  const size = status.manager?.targetSize ?? 0;
  if (mode !== "OFF" || !status.manager || intent.deletion) return undefined;
  // The stopgap brings the VMs and leaves the autoscaler off, so the trouble is back when it ends.
  const isProppedUp = status.size?.owner === "override" && intent.override?.min !== undefined;
  const sizeOfItsOwn = isProppedUp ? Math.min(size, live.displaced?.counts.value.running ?? size) : size;
  if (sizeOfItsOwn >= min) return undefined;

  const declared = intent.spec.autoscaler?.autoscalingPolicy.mode;
  const isAsked = declared === "OFF" || (!intent.spec.autoscaler && intent.spec.manager?.targetSize !== undefined);
  const isBorrowed = MODE in live.autoscaler.borrowed;
  const isComingBack = status.activity === "working" && (isBorrowed || declared !== undefined);
  if (isAsked || isComingBack || (!isProppedUp && isSizeTakenOver(record))) return undefined;

  const waitsForResume = isPaused(record) && (isBorrowed || declared !== undefined);
  const fix = waitsForResume
    ? "the group is paused"
    : "turn it on with gcloud, or apply the manifest with spec.autoscaler.autoscalingPolicy.mode: ON";
  const state = size < min ? `with ${countOf(size)}, below` : "and only an override keeps the group at";
  const stopgap = command(record, "schedule override", "--min", String(min), "--for", STOPGAP);
  return {
    notice: "autoscalerOff",
    level: size === 0 ? "critical" : "warning",
    reason: "AutoscalerOff",
    message: `the autoscaler is off ${state} its minimum of ${min}; ${fix}`,
    next: [
      waitsForResume ? resumeGroup(record) : turnOn(record),
      mayUpdate(record) && size < min ? stopgap : command(record, "get"),
    ],
  };
}

/** No command of Drover's changes a setting for good: only a manifest does, and that is in the user's hands. */
function turnOn({ group }: ReadonlyRecord): string {
  return gcloudCommand(groupId(group), "update-autoscaling", "--mode", "on");
}

/** A window or an override sets the size itself. One that only bounds the autoscaler does not. */
function isSizeTakenOver(record: ReadonlyRecord): boolean {
  const { size, observedAt } = record.status;
  if (size?.owner !== "schedule" && size?.owner !== "override") return false;
  if (observedAt === undefined) return true;
  // The window may have opened between the read and the decision.
  const demand = sizeDemand(record, observedAt);
  return (
    demand?.schedule !== size.schedule ||
    demand?.owner !== size.owner ||
    demand.size !== undefined ||
    demand.min !== undefined
  );
}
