import { isZone } from "../../manifest/group-id.ts";
import { managerFields } from "../fields/named.ts";
import type { Fields } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { namedInstances, updatePolicyOf, wantsState } from "../group/traits.ts";

/** Larger groups must list their VMs in pages. */
const PAGELESS_LIMIT = { zonal: 1000, regional: 2000 };

/** The manifest's fields, over the settings that Google requires of such a group. */
export function wantedManagerFields(facts: Facts): Fields {
  const { record, group } = facts;
  const { manager, autoscaler, schedules = [] } = record.intent.spec;
  if (!manager) return new Map();
  const implied: Fields = new Map();
  const regional = !isZone(group.location);
  const stateful = wantsState(record);

  const shape = manager.distributionPolicy?.targetShape;
  if (regional && (stateful || shape === "BALANCED" || shape === "ANY_SINGLE_ZONE")) {
    implied.set("manager.updatePolicy.instanceRedistributionType", "NONE");
  }
  const { replacementMethod, maxSurge } = manager.updatePolicy ?? {};
  const surges = replacementMethod === "SUBSTITUTE" || !!(maxSurge?.fixed || maxSurge?.percent);
  const recreates = stateful && !surges && (!facts.manager || updatePolicyOf(facts).type === "PROACTIVE");
  if (recreates) implied.set("manager.updatePolicy.replacementMethod", "RECREATE");
  if (recreates || replacementMethod === "RECREATE") implied.set("manager.updatePolicy.maxSurge", { fixed: 0 });

  const largest = Math.max(
    manager.targetSize ?? namedInstances(record).length,
    autoscaler?.autoscalingPolicy.maxNumReplicas ?? 0,
    ...schedules.map((schedule) => schedule.size ?? schedule.max ?? schedule.min ?? 0),
  );
  if (largest > PAGELESS_LIMIT[regional ? "regional" : "zonal"]) {
    implied.set("manager.listManagedInstancesResults", "PAGINATED");
  }
  return new Map([...implied, ...managerFields(record.intent.spec, group)]);
}
