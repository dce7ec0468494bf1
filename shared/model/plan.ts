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

/** How the changes will go. Times are ISO 8601. */
export type Forecast = { message: string } & (
  | { kind: "vms"; replaced: number; restarted: number }
  /** A hotfix does not wait. `until` is absent if one window follows another for as far as was looked. */
  | { kind: "freeze"; waits: boolean; from: string; until?: string }
  /** `at` is absent for one that never sets the size. */
  | { kind: "schedule"; schedule: string; at?: string }
);

export interface GroupPlan {
  group: GroupKey;
  changes: Change[];
  /** What differs from the last manifest, of what Compute does not hold. */
  settings: FieldChange[];
  forecasts: Forecast[];
  /** Why an apply would be refused. */
  refusals: Cause[];
  warnings: string[];
  /** What the template would be made of, if Drover makes it. */
  template?: LayersView;
}
