import { type GroupId, isZone } from "../../manifest/group-id.ts";
import { managerFields, UPDATE_POLICY, unnamedDeleteRules } from "../fields/named.ts";
import { type Fields, valueAt } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { isStateful, namedInstances, shapeOf, updatePolicyOf, wantsState } from "../group/traits.ts";
import { wantsProactive } from "../group/updater.ts";

/** Larger groups must list their VMs in pages. */
const PAGELESS_LIMIT = { zonal: 1000, regional: 2000 };

export const LISTING = "manager.listManagedInstancesResults";
const SURGE = `${UPDATE_POLICY}.maxSurge`;
const METHOD = `${UPDATE_POLICY}.replacementMethod`;
export const REDISTRIBUTION = `${UPDATE_POLICY}.instanceRedistributionType`;

/** A setting that Google requires while another field has one of these values. It comes and goes with that field. */
export interface Implication {
  cause: string;
  whenOneOf: unknown[];
  path: string;
  value: unknown;
}

const IMPLICATIONS: Implication[] = [
  {
    cause: "manager.distributionPolicy.targetShape",
    whenOneOf: ["BALANCED", "ANY_SINGLE_ZONE"],
    path: REDISTRIBUTION,
    value: "NONE",
  },
  { cause: METHOD, whenOneOf: ["RECREATE"], path: SURGE, value: { fixed: 0 } },
];

/** Of these fields, laid over any that the group holds. */
export function implicationsOf(named: Fields, held?: object): Implication[] {
  return IMPLICATIONS.filter(({ cause, whenOneOf }) => whenOneOf.includes(named.get(cause) ?? valueAt(held, cause)));
}

/** The manifest's fields, over the settings that Google requires of such a group. */
export function wantedManagerFields(facts: Facts): Fields {
  const { record, group } = facts;
  const { manager, autoscaler, schedules = [] } = record.intent.spec;
  if (!manager) return new Map();
  const named = managerFields(record.intent.spec, group);
  // A new group gets them by default.
  const implied: Fields = facts.manager ? unnamedDeleteRules(named) : new Map();
  const regional = !isZone(group.location);

  // A group that evens out its zones starts no VM by name.
  const evensOut = shapeOf(facts) === "EVEN" && facts.manager?.updatePolicy?.instanceRedistributionType !== "NONE";
  if (regional && (isStateful(facts) || (evensOut && record.live.asleep.length > 0)))
    implied.set(REDISTRIBUTION, "NONE");
  const { replacementMethod, maxSurge } = manager.updatePolicy ?? {};
  const surges = replacementMethod === "SUBSTITUTE" || !!(maxSurge?.fixed || maxSurge?.percent);
  const isProactive = updatePolicyOf(facts).type === "PROACTIVE" || wantsProactive(facts);
  // Compute holds a group to this until its last config is gone.
  const recreates = !surges && (facts.manager ? isProactive && isStateful(facts) : wantsState(record));
  if (recreates) implied.set(METHOD, "RECREATE").set(SURGE, { fixed: 0 });
  for (const { path, value } of implicationsOf(named)) implied.set(path, value);

  const largest = Math.max(
    manager.targetSize ?? namedInstances(record).length,
    autoscaler?.autoscalingPolicy.maxNumReplicas ?? 0,
    ...schedules.map((schedule) => schedule.size ?? schedule.max ?? schedule.min ?? 0),
  );
  if (needsPages(group, largest)) implied.set(LISTING, "PAGINATED");
  return new Map([...implied, ...named]);
}

export function needsPages({ location }: GroupId, size: number): boolean {
  return size > PAGELESS_LIMIT[isZone(location) ? "zonal" : "regional"];
}
