import type { GroupKey } from "../manifest/group-id.ts";
import type { BaseRecord } from "./base-record.ts";
import type { Calls } from "./calls.ts";
import type { Intent } from "./intent.ts";
import type { LiveGroup } from "./live-group.ts";
import type { Memberships } from "./membership.ts";
import type { DeepReadonly } from "./readonly.ts";
import type { TemplateCopy } from "./releases.ts";
import type { Rollouts } from "./rollout.ts";
import type { Status } from "./status.ts";

export { RECORD_FORMAT } from "./base-record.ts";

/** All that Drover knows of one group, by who owns each part and how long it lasts. */
export interface GroupRecord extends BaseRecord {
  group: GroupKey;
  /** What commands have asked for. */
  intent: Intent;
  /** What Drover has sent, and how that went. */
  calls: Calls;
  /** What holds only for the group that exists now. */
  live: LiveGroup;
  rollouts: Rollouts;
  /** The templates that Drover makes for the group, by path. They outlast the group until they are deleted. */
  copies?: Record<string, TemplateCopy>;
  /** What pipelines have asked of it. */
  pipelines?: Memberships;
  /** What people are shown. */
  status: Status;
}

export type ReadonlyRecord = DeepReadonly<GroupRecord>;
