import { groupId, isZone } from "../manifest/group-id.ts";
import { nameOf, resourcePath } from "../manifest/links.ts";
import { owningService } from "../manifest/owning-service.ts";
import type { TemplateFacts } from "../model/compute.ts";
import type { GroupPlan } from "../model/plan.ts";
import type { GroupRecord } from "../model/record.ts";
import { type Cause, isActive } from "../model/rollout.ts";
import { survey } from "./decide.ts";
import { brokenComputeRules } from "./group/compute-rules.ts";
import { namedInstances, versionsOf, zoneCountOf } from "./group/traits.ts";
import { leavesTemplateToOthers } from "./group/versions.ts";
import type { Snapshot } from "./observed.ts";
import { isPaused, mayUpdate, type Pass } from "./pass.ts";
import { standbyRefusal } from "./size/standby.ts";
import { describeDrift } from "./status/drift.ts";
import { standingWarnings } from "./status/warnings.ts";

/** The templates that the record would put on VMs. */
export function templatesToReview({ intent, rollout, stable, group }: GroupRecord): string[] {
  if (isActive(rollout) && !rollout.retreat) return [rollout.template];
  if (leavesTemplateToOthers(intent.spec)) return [];
  const named = versionsOf(intent.spec.manager).map((version) => version.instanceTemplate);
  return stable ? [stable.template] : named.map((name) => resourcePath("instanceTemplates", name, groupId(group)));
}

/** What the engine would do about this record, found by the same decision that would do it. */
export function review(record: GroupRecord, snapshot: Snapshot, now: number): GroupPlan & { drift?: string } {
  const { pass } = survey(structuredClone(record), snapshot, now);
  const writes = mayUpdate(pass.record);
  const refusals = [...pass.obstacles.filter(({ kind }) => kind === "refusal"), ...foreseenRefusals(pass, record)];
  const warnings = [...pass.warnings, ...standingWarnings(pass)];
  const owner = owningService(pass.group.name);
  if (owner && writes) warnings.push(`${owner}; let go of it with drover delete --orphan`);
  if (isPaused(record)) warnings.push("the group is paused, so changes wait for drover resume");
  if (!writes)
    warnings.push(...pass.changes.map(({ summary }) => `management.policies does not let Drover ${summary}`));
  return {
    group: record.group,
    changes: writes ? pass.changes : [],
    refusals: refusals
      .filter(({ reason }) => writes || reason === "GroupNotFound")
      .map(({ reason, message }) => ({ reason, message })),
    warnings,
    ...(pass.drift.length > 0 && { drift: describeDrift(pass.drift) }),
  };
}

/** Faults that Compute would only show later, or one VM at a time. */
function foreseenRefusals(pass: Pass, record: GroupRecord): Cause[] {
  const refusals = templatesToReview(record).flatMap((path): Cause[] => {
    const template = pass.templates[path];
    if (template !== null) return template ? sharedDisks(pass, nameOf(path), template) : [];
    return [
      {
        reason: "UnknownTemplate",
        message: `instance template ${path} does not exist; check its name, or create it first`,
      },
    ];
  });
  const sleeper = record.intent.spec.schedules?.find(({ standby, disabled }) => standby && !disabled);
  const refusal = sleeper && standbyRefusal(pass);
  if (refusal) refusals.push({ reason: "StandbyRefused", message: `schedule ${sleeper.name}: ${refusal}` });
  return [...refusals, ...brokenComputeRules(pass)];
}

/** A template that names a read-write disk gives it to every VM, unless the VM's config has its own. */
function sharedDisks(pass: Pass, name: string, template: TemplateFacts): Cause[] {
  const { record, group, manager } = pass;
  const { spec } = record.intent;
  const named = namedInstances(record);
  const size =
    spec.autoscaler?.autoscalingPolicy.maxNumReplicas ??
    spec.manager?.targetSize ??
    Math.max(named.length, manager?.targetSize ?? 0);
  return template.disks.flatMap(({ deviceName = "", mode, source, diskName }): Cause[] => {
    const ownDisks = named.filter((vm) => record.instances[vm]?.spec.preservedState?.disks?.[deviceName]).length;
    const disk = mode === "READ_ONLY" ? diskName : (source ?? diskName);
    if (!disk || size - ownDisks <= zoneCountOf(pass)) return [];
    const where = isZone(group.location) ? group.location : "one zone";
    const message =
      `template ${name} names disk ${nameOf(disk)}, which only one VM in ${where} can have, but the group needs ` +
      `${size - ownDisks} VMs; leave the name out of the template, or give each VM its own disk in spec.instances`;
    return [{ reason: "SharedDisk", message }];
  });
}
