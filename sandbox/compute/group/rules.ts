import { isDeepStrictEqual } from "node:util";
import { invalid } from "../core/errors.ts";
import { parseLink, type Ref, regionOf, scopeAt } from "../core/links.ts";
import { checkExclusions } from "./exclusions.ts";
import { type FixedOrPercent, type GroupSpec, isStronger, zonesIn } from "./spec.ts";
import type { World } from "./world.ts";

export interface RuleContext {
  world: World;
  ref: Ref;
  /** The spec being replaced. */
  current?: GroupSpec;
  hasStatefulConfigs: boolean;
  autoscaled: boolean;
  /** The spec comes from a patch, and not from a method such as `resize`. */
  patched?: boolean;
}

function forbid(broken: boolean, field: string, problem: string): void {
  if (broken) throw invalid(`resource.${field}`, problem);
}

const isZero = ({ fixed, percent }: FixedOrPercent): boolean => (fixed ?? percent) === 0;

/** Throws the first rule that the spec breaks. */
export function checkRules(spec: GroupSpec, context: RuleContext): void {
  checkZones(spec, context);
  checkSize(spec, context);
  checkVersions(spec);
  checkUpdatePolicy(spec, context);
  checkPercentages(spec, context);
  checkStatefulness(spec, context);
  checkRepairs(spec, context);
  checkReferences(spec, context);
  const { world, ref, current, autoscaled } = context;
  const held = current && { spec: current, autoscaled: world.groups.get(ref)?.autoscaler !== undefined };
  checkExclusions(ref, { spec, autoscaled }, held);
}

function checkZones(spec: GroupSpec, { ref, current }: RuleContext): void {
  const { distributionPolicy, updatePolicy } = spec;
  if (ref.kind === "zones") {
    forbid(distributionPolicy !== undefined, "distributionPolicy", "It applies only to regional groups.");
    const redistributes = updatePolicy.instanceRedistributionType !== undefined;
    forbid(redistributes, "updatePolicy.instanceRedistributionType", "It applies only to regional groups.");
    return;
  }
  const zones = zonesIn(ref, spec);
  const stray = zones.find((zone) => zone === ref.location || regionOf(scopeAt(ref.project, zone)) !== ref.location);
  forbid(stray !== undefined, "distributionPolicy.zones", `'${stray}' is not a zone of ${ref.location}.`);
  const moved = current !== undefined && !isDeepStrictEqual(zones.toSorted(), zonesIn(ref, current).toSorted());
  forbid(moved, "distributionPolicy.zones", "Zones cannot be changed after the group is created.");

  const shape = distributionPolicy?.targetShape;
  forbid(
    (shape === "BALANCED" || shape === "ANY_SINGLE_ZONE") && updatePolicy.instanceRedistributionType !== "NONE",
    "distributionPolicy.targetShape",
    `${shape} needs instanceRedistributionType NONE.`,
  );
  forbid(
    spec.baseInstanceName.includes("#") && zones.length > 1 && shape !== "ANY_SINGLE_ZONE",
    "baseInstanceName",
    "Sequential names cannot be used in more than one zone.",
  );
}

function checkSize(spec: GroupSpec, { ref }: RuleContext): void {
  const limit = sizeLimit(ref, spec);
  const total = spec.targetSize + spec.targetStoppedSize + spec.targetSuspendedSize;
  forbid(total > limit, "targetSize", `'${total}'. Must be less than or equal to ${limit}.`);
}

export function sizeLimit(ref: Ref, spec: GroupSpec): number {
  return 1000 * (ref.kind === "regions" ? 2 : 1) * (spec.listManagedInstancesResults === "PAGINATED" ? 2 : 1);
}

function checkVersions({ versions, distributionPolicy, standbyPolicy }: GroupSpec): void {
  const remainders = versions.filter((version) => !version.targetSize);
  forbid(remainders.length !== 1, "versions", "Exactly one version must leave targetSize unset.");
  const [first, second] = versions;
  if (!first || !second) return;
  forbid(
    first.instanceTemplate === second.instanceTemplate,
    "versions",
    "Each version needs its own instance template.",
  );
  forbid(first.name !== undefined && first.name === second.name, "versions", "Version names must be unique.");
  const shape = distributionPolicy?.targetShape ?? "EVEN";
  forbid(shape !== "EVEN", "versions", `Two versions are not supported with target shape ${shape}.`);
  forbid(standbyPolicy.mode === "SCALE_OUT_POOL", "versions", "Two versions are not supported with SCALE_OUT_POOL.");
}

function checkUpdatePolicy(spec: GroupSpec, { ref }: RuleContext): void {
  const policy = spec.updatePolicy;
  const zoneCount = zonesIn(ref, spec).length;
  for (const limit of ["maxSurge", "maxUnavailable"] as const) {
    const fixed = policy[limit].fixed ?? 0;
    forbid(
      fixed > 0 && fixed < zoneCount,
      `updatePolicy.${limit}.fixed`,
      `'${fixed}'. Fixed ${limit} of a regional group has to be either 0 or at least equal to the number of zones.`,
    );
  }
  forbid(
    policy.replacementMethod === "RECREATE" && !isZero(policy.maxSurge),
    "updatePolicy.maxSurge",
    "maxSurge must be 0 when replacementMethod is RECREATE.",
  );
  forbid(
    isZero(policy.maxSurge) && policy.maxUnavailable.fixed === 0,
    "updatePolicy.maxUnavailable",
    "maxSurge and maxUnavailable cannot both be 0.",
  );
  forbid(
    isStronger(policy.minimalAction, policy.mostDisruptiveAllowedAction ?? "REPLACE"),
    "updatePolicy.minimalAction",
    "It is more disruptive than mostDisruptiveAllowedAction.",
  );
}

function percentagesIn(spec: GroupSpec | undefined): Record<string, number | undefined> {
  return {
    "updatePolicy.maxSurge": spec?.updatePolicy.maxSurge.percent,
    "updatePolicy.maxUnavailable": spec?.updatePolicy.maxUnavailable.percent,
    "versions.targetSize": spec?.versions.find((version) => version.targetSize)?.targetSize?.percent,
  };
}

// A group may shrink below ten VMs and keep the percentages it has.
function checkPercentages(spec: GroupSpec, { world, current, patched }: RuleContext): void {
  if (!world.switches.percentNeedsTenVms || spec.targetSize >= 10) return;
  for (const [field, percent] of Object.entries(percentagesIn(spec))) {
    const isKept = percent === percentagesIn(current)[field] && !(patched && world.switches.patchRechecksPercentages);
    forbid(
      percent !== undefined && !isKept,
      `${field}.percent`,
      "A percentage is allowed only in groups of at least 10 instances.",
    );
  }
}

function checkStatefulness(spec: GroupSpec, { hasStatefulConfigs, autoscaled }: RuleContext): void {
  if (!spec.statefulPolicy && !hasStatefulConfigs) return;
  const { type, replacementMethod, instanceRedistributionType } = spec.updatePolicy;
  forbid(autoscaled, "statefulPolicy", "A stateful group cannot be autoscaled.");
  forbid(
    instanceRedistributionType === "PROACTIVE",
    "updatePolicy.instanceRedistributionType",
    "A stateful regional group needs instanceRedistributionType NONE.",
  );
  forbid(
    type === "PROACTIVE" && replacementMethod !== "RECREATE",
    "updatePolicy.replacementMethod",
    "Proactive updates of a stateful group need replacementMethod RECREATE.",
  );
}

function checkRepairs(spec: GroupSpec, { autoscaled }: RuleContext): void {
  if (spec.instanceLifecyclePolicy.defaultActionOnFailure !== "DO_NOTHING") return;
  const field = "instanceLifecyclePolicy.defaultActionOnFailure";
  forbid(autoscaled, field, "An autoscaled group needs repairs enabled.");
  forbid(spec.targetStoppedSize + spec.targetSuspendedSize > 0, field, "Stopping and suspending need repairs enabled.");
}

function referencesIn(spec: GroupSpec | undefined): Record<string, (string | undefined)[]> {
  return {
    instanceTemplates: spec?.versions.map((version) => version.instanceTemplate) ?? [],
    healthChecks: spec?.autoHealingPolicies?.map((policy) => policy.healthCheck) ?? [],
    targetPools: spec?.targetPools ?? [],
  };
}

function checkReferences(spec: GroupSpec, { world, ref, current }: RuleContext): void {
  for (const [collection, links] of Object.entries(referencesIn(spec))) {
    for (const link of links) {
      if (!link || referencesIn(current)[collection]?.includes(link)) continue;
      const target = parseLink(link, collection, ref.project);
      const elsewhere = target.kind !== "global" && target.location !== regionOf(ref);
      forbid(elsewhere, collection, `'${link}' is in another region than the group.`);
      world.resources.named(target);
    }
  }
}

export function refersTo(spec: GroupSpec, link: string): boolean {
  return Object.values(referencesIn(spec)).some((links) => links.includes(link));
}
