import type { GroupKey } from "../manifest/group-id.ts";
import type { Labels } from "../manifest/selector.ts";
import type { Attention } from "./attention.ts";
import type { GroupState } from "./states.ts";
import type { GroupView, RolloutView } from "./view.ts";

/** All that a list of the fleet shows of a group. It is stored beside the record, so that a list loads none. */
export interface GroupRow extends Pick<GroupView["status"], "templatesInUse" | "size" | "observedAt"> {
  group: GroupKey;
  labels: Labels;
  state: GroupState;
  attention?: Attention;
  /** Why it is not ready or not synced, where that needs nobody. */
  note?: string;
  vms: { total: number; ready: number };
  /** Of its first schedule. */
  timeZone?: string;
  rollout?: Pick<RolloutView, "phase" | "template" | "change" | "step"> & { steps: number };
}

export interface ListedGroup {
  group: GroupKey;
  deleted: boolean;
  /** Changes with the record. */
  version: string;
  /** Absent where a release with another format saved the record. */
  row?: GroupRow;
}

export interface Listing {
  groups: ListedGroup[];
  /** Asks for what has been saved since. */
  cursor: string;
}
