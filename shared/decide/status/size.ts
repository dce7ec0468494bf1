import { attachedAutoscaler } from "../group/autoscaler.ts";
import { namedInstances } from "../group/traits.ts";
import { announce, type Pass, wakeAt } from "../pass.ts";
import { describeDemand, nextSizeBoundary, type SizeDemand, sizeDemand } from "../size/demand.ts";
import type { SizeGoal } from "../size/goal.ts";
import { describeRequests, type Requested } from "../size/resize-requests.ts";
import { countOf } from "../wording.ts";

/** Boundaries of schedules that lose to another change nothing, and are looked past up to this many. */
const MOST_BOUNDARIES_AHEAD = 8;

export function reportSize(pass: Pass, demand: SizeDemand | undefined, goal: SizeGoal, requested?: Requested): void {
  const { record, now } = pass;
  const named = goal.owner === "none" ? namedInstances(record).length : 0;
  const owner = named > 0 ? "targetSize" : goal.owner;
  const usual = {
    autoscaler: "the autoscaler",
    targetSize: named > 0 ? countOf(named, "named VM") : `targetSize ${goal.counts?.total}`,
    none: "no setting in the manifest",
  };
  const setting = owner === "schedule" || owner === "override" ? describeDemand(demand) : usual[owner];
  const description = requested ? `${setting}, left alone for ${describeRequests(requested)}` : setting;
  const last = record.status.size;
  const next = nextChange(pass, describeDemand(demand));
  wakeAt(pass, next?.at);
  record.status.size = { owner, description, schedule: demand?.schedule, next, resizeRequests: requested?.names };
  if (last && (last.owner !== owner || last.schedule !== demand?.schedule)) {
    announce(record, now, {
      type: "size.ownerChanged",
      reason: "SizeOwnerChanged",
      message: `the size follows ${description}`,
    });
  }
  if (demand?.max !== undefined && !attachedAutoscaler(pass) && !record.intent.spec.autoscaler) {
    pass.warnings.push(`schedule ${demand.schedule} has a max, but the group has no autoscaler to bound`);
  }
}

function nextChange({ record, now }: Pass, current: string): { at: number; description: string } | undefined {
  let at = nextSizeBoundary(record, now);
  for (let looked = 1; at !== undefined; looked += 1) {
    const description = describeDemand(sizeDemand(record, at));
    if (description !== current || looked === MOST_BOUNDARIES_AHEAD) return { at, description };
    at = nextSizeBoundary(record, at);
  }
  return undefined;
}
