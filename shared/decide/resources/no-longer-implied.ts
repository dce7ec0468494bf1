import type { Manager } from "../../model/compute.ts";
import { differences } from "../fields/compare.ts";
import { isInitOnly, managerFields } from "../fields/named.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { mayUpdate } from "../group/permissions.ts";
import { isStateful, isUneven, zoneCountOf } from "../group/traits.ts";
import { implicationsOf, LISTING, needsPages, REDISTRIBUTION, wantedManagerFields } from "./implied.ts";

/**
 * Notes the settings that Drover makes because the group is stateful or large, and retires each when the group no longer
 * is. One that the group already had is its owner's. An apply retires those that a field of the manifest implied.
 */
export function followImpliedSettings(draft: Draft, manager: Manager): void {
  const { intent, live } = draft.record;
  const named = managerFields(intent.spec, draft.group);
  const wanted = wantedManagerFields(draft);
  // A new group was given its settings in the call that made it.
  const made = live.creating
    ? [...wantedManagerFields({ ...draft, manager: undefined }).keys()]
    : differences(new Map([...wanted].filter(([path]) => !named.has(path))), manager, zoneCountOf(draft)).map(
        ({ path }) => path,
      );
  const byManifest = new Set([...named.keys(), ...implicationsOf(named).map(({ path }) => path)]);
  const isOurs = (path: string): boolean =>
    intent.spec.manager !== undefined && !byManifest.has(path) && !isInitOnly(intent.spec, path);
  const paths = [...new Set([...(live.implied ?? []), ...(mayUpdate(draft.record) ? made : [])])].filter(isOurs);

  const needed = paths.filter((path) => wanted.has(path) || isStillNeeded(draft, manager, path));
  intent.retired = [...new Set([...intent.retired, ...paths.filter((path) => !needed.includes(path))])];
  if (needed.length > 0) live.implied = needed;
  else delete live.implied;
}

function isStillNeeded(facts: Facts, manager: Manager, path: string): boolean {
  const { record, vms, autoscaler, group } = facts;
  if (path === LISTING) {
    const sizes = [vms.length, manager.targetSize ?? 0, autoscaler?.autoscalingPolicy.maxNumReplicas ?? 0];
    return needsPages(group, Math.max(...sizes));
  }
  if (isStateful(facts)) return true;
  // Redistribution would delete VMs that no one asked to delete, and refuses to stop any by name.
  const sleeps = record.intent.spec.schedules?.some(({ standby }) => standby) ?? false;
  return path === REDISTRIBUTION && (sleeps || record.live.asleep.length > 0 || isUneven(facts));
}
