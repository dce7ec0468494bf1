import type { Manager } from "../../model/compute.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import { isWithin } from "../fields/paths.ts";
import { ALL_INSTANCES_CONFIG } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import { isProactive } from "../group/updater.ts";
import { steadyVersions } from "../group/versions.ts";
import { wantedManagerFields } from "./implied.ts";
import { compareOwnedFields } from "./owned-fields.ts";
import { compareVersions } from "./versions.ts";

/** What Drover would make of the group if no rollout had a say. Drift that is only reported stays as it is. */
export interface Coming {
  /** The update policy is proactive, or would become so. */
  isProactive: boolean;
  changesAllInstancesConfig: boolean;
  changesVersions: boolean;
}

export function comingChanges(facts: Facts, manager: Manager): Coming {
  const { changes } = compareOwnedFields(facts, "manager", wantedManagerFields(facts), new Map());
  const type = changes.find(({ path }) => path === `${UPDATE_POLICY}.type`);
  const size = manager.targetSize ?? 0;
  const scale = { now: size, split: size };
  const versions = compareVersions(facts, manager, steadyVersions(facts), { steering: false, scale });
  return {
    isProactive: type ? type.to === "PROACTIVE" : isProactive(manager),
    changesAllInstancesConfig: changes.some(({ path }) => isWithin(path, ALL_INSTANCES_CONFIG)),
    changesVersions: versions.changes.length > 0,
  };
}
