import type { Happening } from "../../model/events.ts";
import type { SizeStatus } from "../../model/status.ts";
import { countOf } from "../../model/wording.ts";
import type { Facts } from "../group/facts.ts";
import { describeRequests } from "../group/resize-requests.ts";
import { attachedAutoscaler, namedInstances } from "../group/traits.ts";
import { describeDemand, nextSizeBoundary, sizeDemand, wantsNone } from "../size/demand.ts";
import type { SizeGoal } from "../size/goal.ts";

/** Boundaries of schedules that lose to another change nothing, and are looked past up to this many. */
const MAX_BOUNDARIES_AHEAD = 8;

export function reportSize(facts: Facts, goal: SizeGoal): { status: SizeStatus; events: Happening[] } {
  const { record } = facts;
  const { demand, requested } = goal;
  const named = goal.owner === "none" ? namedInstances(record).length : 0;
  const owner = named > 0 ? "targetSize" : goal.owner;
  const usual = {
    autoscaler: "the autoscaler",
    targetSize: named > 0 ? countOf(named, "named VM") : `targetSize ${goal.counts?.total}`,
    none: "no setting in the manifest",
  };
  const setting = owner === "schedule" || owner === "override" ? describeDemand(demand) : usual[owner];
  const description = requested ? `${setting}, left alone for ${describeRequests(requested)}` : setting;
  const next = nextChange(facts, describeDemand(demand));
  const sleep = wantsNone(demand) ? { until: wakingTime(facts) } : undefined;
  const status = { owner, description, schedule: demand?.schedule, next, sleep, resizeRequests: requested?.names };
  const last = record.status.size;
  if (!last || (last.owner === owner && last.schedule === demand?.schedule)) return { status, events: [] };
  const message = `the size follows ${description}`;
  return { status, events: [{ type: "size.ownerChanged", reason: "SizeOwnerChanged", message }] };
}

export function sizeWarnings(facts: Facts, { demand }: SizeGoal): string[] {
  if (demand?.max === undefined || attachedAutoscaler(facts) || facts.record.intent.spec.autoscaler) return [];
  return [`schedule ${demand.schedule} has a max, but the group has no autoscaler to bound`];
}

function nextChange({ record, now }: Facts, current: string): SizeStatus["next"] {
  let at = nextSizeBoundary(record, now);
  for (let looked = 1; at !== undefined; looked += 1) {
    const description = describeDemand(sizeDemand(record, at));
    if (description !== current || looked === MAX_BOUNDARIES_AHEAD) return { at, description };
    at = nextSizeBoundary(record, at);
  }
  return undefined;
}

/** Undefined where one sleep follows another for as far as is looked. */
function wakingTime({ record, now }: Facts): number | undefined {
  let at = nextSizeBoundary(record, now);
  for (let looked = 0; at !== undefined && looked < MAX_BOUNDARIES_AHEAD; looked += 1) {
    if (!wantsNone(sizeDemand(record, at))) return at;
    at = nextSizeBoundary(record, at);
  }
  return undefined;
}
