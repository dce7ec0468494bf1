import type { GroupId } from "../manifest/group-id.ts";
import type { OutsideChange } from "./status.ts";

/** An audit entry, cut to what says where to look. `name` is the resource's own, so it may be an autoscaler's. */
export interface AuditHint extends GroupId, OutsideChange {
  resource: "manager" | "autoscaler";
  operation?: string;
  requestId?: string;
  /** False for the entry that only says an operation began. */
  finished: boolean;
  /** Google's own doing, such as an autoscaler's resize, so never the cause of drift. */
  automatic?: true;
}
