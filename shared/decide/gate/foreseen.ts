import { groupId, isZone } from "../../manifest/group-id.ts";
import { nameOf, resourcePath } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";
import type { Facts } from "../group/facts.ts";
import type { Snapshot } from "../group/observed.ts";
import { namedInstances, zoneCountOf } from "../group/traits.ts";
import { leavesTemplateToOthers, versionsOf } from "../group/versions.ts";
import { standbyRefusal } from "../size/standby.ts";

/** The templates that the record would put on VMs. One that is `initOnly` counts only for a group that `isNew`. */
export function templatesToReview(
  { intent, rollouts: { current, stable }, group }: ReadonlyRecord,
  isNew = false,
): string[] {
  if (isActive(current) && !rollbackOf(current)) return [current.template];
  const named = versionsOf(intent.spec.manager).map(({ instanceTemplate }) =>
    resourcePath("instanceTemplates", instanceTemplate, groupId(group)),
  );
  if (leavesTemplateToOthers(intent.spec)) return isNew ? named : [];
  return stable ? [stable.template] : named;
}

export function unknownTemplates(
  record: ReadonlyRecord,
  { templates, manager }: Pick<Snapshot, "templates" | "manager">,
): Cause[] {
  return templatesToReview(record, !manager)
    .filter((path) => templates[path] === null)
    .map((path) => ({
      reason: "UnknownTemplate",
      message: `instance template ${path} does not exist; check its name, or create it first`,
    }));
}

/** Faults that Compute would only show later, or one VM at a time. */
export function foreseenRefusals(facts: Facts, record = facts.record): Cause[] {
  const shared = templatesToReview(record).flatMap((path) => sharedDisks(facts, path));
  const sleeper = record.intent.spec.schedules?.find(({ standby, disabled }) => standby && !disabled);
  const refusal = sleeper && standbyRefusal(facts);
  const sleepless = refusal ? [{ reason: "StandbyRefused", message: `schedule ${sleeper.name}: ${refusal}` }] : [];
  const unreleased = facts.releaseRefusal ? [facts.releaseRefusal] : [];
  return [...unreleased, ...unknownTemplates(record, facts), ...shared, ...sleepless];
}

/** A template that names a read-write disk gives it to every VM, unless the VM's config has its own. */
export function sharedDisks(facts: Facts, path: string): Cause[] {
  const { record, group, manager } = facts;
  const { spec } = record.intent;
  const named = namedInstances(record);
  const size =
    spec.autoscaler?.autoscalingPolicy.maxNumReplicas ??
    spec.manager?.targetSize ??
    Math.max(named.length, manager?.targetSize ?? 0);
  return (facts.templates[path]?.disks ?? []).flatMap(({ deviceName = "", mode, source, diskName }): Cause[] => {
    const ownDisks = named.filter((vm) => record.intent.instances[vm]?.spec.preservedState?.disks?.[deviceName]).length;
    const disk = mode === "READ_ONLY" ? diskName : (source ?? diskName);
    if (!disk || size - ownDisks <= zoneCountOf(facts)) return [];
    const where = isZone(group.location) ? group.location : "one zone";
    const message =
      `template ${nameOf(path)} names disk ${nameOf(disk)}, which only one VM in ${where} can have, but the group needs ` +
      `${size - ownDisks} VMs; leave the name out of the template, or give each VM its own disk in spec.instances`;
    return [{ reason: "SharedDisk", message }];
  });
}
