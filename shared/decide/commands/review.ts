import { groupId, isZone } from "../../manifest/group-id.ts";
import { nameOf, resourcePath } from "../../manifest/links.ts";
import { owningService } from "../../manifest/owning-service.ts";
import { formatProblem } from "../../manifest/problems.ts";
import type { Problem } from "../../manifest/types.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import type { TemplateFacts } from "../../model/compute.ts";
import type { GroupPlan } from "../../model/plan.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";
import type { Facts } from "../group/facts.ts";
import type { Findings } from "../group/findings.ts";
import type { Snapshot } from "../group/observed.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { namedInstances, zoneCountOf } from "../group/traits.ts";
import { leavesTemplateToOthers, versionsOf } from "../group/versions.ts";
import { standbyRefusal } from "../size/standby.ts";
import { advance } from "../stages/advance.ts";
import { throughGate } from "../stages/gate.ts";
import { withMemory } from "../stages/next-record.ts";
import { propose } from "../stages/propose.ts";
import { want } from "../stages/want.ts";
import { describeDrift } from "../status/drift.ts";
import { standingWarnings } from "../status/warnings.ts";
import { brokenComputeRules, notAmong, refusalFor } from "./compute-rules.ts";

/** The templates that the record would put on VMs. */
export function templatesToReview({ intent, rollouts: { current, stable }, group }: GroupRecord): string[] {
  if (isActive(current) && !rollbackOf(current)) return [current.template];
  if (leavesTemplateToOthers(intent.spec)) return [];
  const named = versionsOf(intent.spec.manager).map((version) => version.instanceTemplate);
  return stable ? [stable.template] : named.map((name) => resourcePath("instanceTemplates", name, groupId(group)));
}

function rehearse(record: GroupRecord, snapshot: Snapshot, now: number): { facts: Facts; findings: Findings } {
  const advanced = advance(record, snapshot, now);
  const wanted = want(advanced);
  const proposed = propose(wanted, advanced);
  const facts = withMemory(advanced, proposed.memory);
  return { facts, findings: throughGate(proposed, facts, wanted) };
}

/** The rules of Compute's that were broken before the command. */
function storedBreaches(previous: GroupRecord | undefined, snapshot: Snapshot, now: number): Problem[] {
  if (!previous || previous.intent.deletion) return [];
  const { facts, findings } = rehearse(previous, snapshot, now);
  return brokenComputeRules(facts, findings.changes);
}

/**
 * What the engine would do about this record, found by the same stages that would do it. A rule of Compute's that
 * `previous` broke too is only a warning, so a manifest that was once accepted still is.
 */
export function review(
  record: GroupRecord,
  snapshot: Snapshot,
  now: number,
  previous?: GroupRecord,
): GroupPlan & { drift?: string } {
  const { facts, findings } = rehearse(record, snapshot, now);
  const { changes, drift } = findings;
  const refusals = findings.obstacles.filter(({ kind }) => kind === "refusal").map(causeOf);
  const writes = mayUpdate(facts.record);

  const breaches = brokenComputeRules(facts, changes);
  const fresh = breaches.length > 0 ? notAmong(breaches, storedBreaches(previous, snapshot, now)) : [];
  const warnings = [...findings.warnings, ...standingWarnings(facts), ...notAmong(breaches, fresh).map(formatProblem)];
  const owner = owningService(facts.group.name);
  if (owner && writes) warnings.push(`${owner}; let go of it with drover delete --orphan`);
  if (isPaused(record)) warnings.push("the group is paused, so changes wait for drover resume");
  if (!writes) warnings.push(...changes.map(({ summary }) => `management.policies does not let Drover ${summary}`));
  // Nothing can be wrong with a group that is only watched, except that it is not there.
  const whenWatching = facts.manager ? [] : refusals;
  return {
    group: record.group,
    changes: writes ? changes : [],
    refusals: writes ? [...refusals, ...foreseenRefusals(facts, record), ...fresh.map(refusalFor)] : whenWatching,
    warnings,
    ...(drift.length > 0 && { drift: describeDrift(drift) }),
  };
}

export function unknownTemplates(record: GroupRecord, { templates }: Pick<Snapshot, "templates">): Cause[] {
  return templatesToReview(record)
    .filter((path) => templates[path] === null)
    .map((path) => ({
      reason: "UnknownTemplate",
      message: `instance template ${path} does not exist; check its name, or create it first`,
    }));
}

/** Faults that Compute would only show later, or one VM at a time. */
function foreseenRefusals(facts: Facts, record: GroupRecord): Cause[] {
  const shared = templatesToReview(record).flatMap((path) => {
    const template = facts.templates[path];
    return template ? sharedDisks(facts, nameOf(path), template) : [];
  });
  const sleeper = record.intent.spec.schedules?.find(({ standby, disabled }) => standby && !disabled);
  const refusal = sleeper && standbyRefusal(facts);
  const sleepless = refusal ? [{ reason: "StandbyRefused", message: `schedule ${sleeper.name}: ${refusal}` }] : [];
  return [...unknownTemplates(record, facts), ...shared, ...sleepless];
}

/** A template that names a read-write disk gives it to every VM, unless the VM's config has its own. */
function sharedDisks(facts: Facts, name: string, template: TemplateFacts): Cause[] {
  const { record, group, manager } = facts;
  const { spec } = record.intent;
  const named = namedInstances(record);
  const size =
    spec.autoscaler?.autoscalingPolicy.maxNumReplicas ??
    spec.manager?.targetSize ??
    Math.max(named.length, manager?.targetSize ?? 0);
  return template.disks.flatMap(({ deviceName = "", mode, source, diskName }): Cause[] => {
    const ownDisks = named.filter((vm) => record.intent.instances[vm]?.spec.preservedState?.disks?.[deviceName]).length;
    const disk = mode === "READ_ONLY" ? diskName : (source ?? diskName);
    if (!disk || size - ownDisks <= zoneCountOf(facts)) return [];
    const where = isZone(group.location) ? group.location : "one zone";
    const message =
      `template ${name} names disk ${nameOf(disk)}, which only one VM in ${where} can have, but the group needs ` +
      `${size - ownDisks} VMs; leave the name out of the template, or give each VM its own disk in spec.instances`;
    return [{ reason: "SharedDisk", message }];
  });
}
