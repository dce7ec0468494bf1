import { MINUTE } from "../manifest/duration.ts";
import { type GroupKey, groupId, regionOf } from "../manifest/group-id.ts";
import type { GroupRecord } from "./record.ts";
import { isActive } from "./rollout.ts";

/** The few fields of a record that the sweep queries, without loading it. */
export interface Summary {
  group: GroupKey;
  project: string;
  /** `project/region`: the groups that share a Compute rate quota. */
  quota: string;
  dueAt?: number;
  /** A rollout, and above all a rollback, goes ahead of other work. */
  priority: 0 | 1 | 2;
  /** About how many Compute calls a pass makes. */
  cost: number;
  stateful: boolean;
  deleted: boolean;
  seen?: string;
}

export function summarize(record: GroupRecord): Summary {
  const { project, location } = groupId(record.group);
  const { rollout, status } = record;
  const stateful = Object.keys(record.instances).length > 0 || !!status.manager?.status?.stateful?.hasStatefulConfig;
  const pages = Math.max(1, Math.ceil(status.instances.length / 500));
  return {
    group: record.group,
    project,
    quota: `${project}/${regionOf(location)}`,
    dueAt: nextVisit(record),
    priority: !isActive(rollout) ? 0 : rollout.retreat ? 2 : 1,
    cost: 2 + pages + (stateful ? pages : 0) + (status.autoscaler ? 1 : 0) + (isActive(rollout) ? 5 : 0),
    stateful,
    deleted: record.intent.deletion?.finishedAt !== undefined,
    seen: status.seen,
  };
}

/** Unpublished events keep a record due, so that a crash cannot strand them. */
function nextVisit({ dueAt, events: [oldest] }: GroupRecord): number | undefined {
  return oldest ? Math.min(dueAt ?? Infinity, oldest.at + MINUTE) : dueAt;
}
