import type { GroupKey } from "../manifest/group-id.ts";
import type { Cause } from "./cause.ts";
import type { LayersView } from "./releases.ts";
import type { FieldChange } from "./status.ts";

export type VmEffect = "create" | "refresh" | "restart" | "replace" | "delete" | "stop" | "suspend" | "start";

/** One difference between what is wanted and what is there. */
export interface Change {
  resource: "manager" | "autoscaler" | "size" | "instances" | "rollout" | "template";
  action: "create" | "update" | "delete";
  summary: string;
  fields?: FieldChange[];
  vms?: { name: string; effect: VmEffect }[];
  /** Stateful disks and addresses that outlive this change. */
  keeps?: string[];
  /** What it can destroy. Anything here needs `allowDestroy`. */
  loses?: string[];
}

export interface GroupPlan {
  group: GroupKey;
  changes: Change[];
  /** Why an apply would be refused. */
  refusals: Cause[];
  warnings: string[];
  /** What the template would be made of, if Drover makes it. */
  template?: LayersView;
}
