import { type GroupKey, groupId, regionOf } from "../manifest/group-id.ts";
import type { Labels } from "../manifest/selector.ts";
import { MINUTE } from "../time/duration.ts";
import type { AttentionLevel } from "./attention.ts";
import type { BaseRecord } from "./base-record.ts";
import { isTombstone } from "./intent.ts";
import type { GroupRecord } from "./record.ts";
import { repairsEveryFault } from "./repairs.ts";
import { isActive, rollbackOf, standingOf } from "./rollout-state.ts";
import type { Activity } from "./status.ts";

/** What the tick needs to know of a record of any kind, without loading it. */
export interface Schedulable {
  project: string;
  /** `project/region`: the groups that share a Compute rate quota. */
  quota: string;
  dueAt?: number;
  /** A rollout, and above all a rollback, goes ahead of other work. */
  priority: 0 | 1 | 2;
  /** About how many Compute calls waking it leads to within a minute: one pass, or several for a rollout. */
  cost: number;
}

/** What was found when the VMs were read. A summary that an earlier release wrote has none of it. */
interface Headline {
  activity: Activity;
  paused: boolean;
  vms: number;
  readyVms: number;
  /** Compute repairs each VM that fails, and a project-wide list shows that. */
  repaired: boolean;
}

/** The few fields of a group's record that the tick, the scan and a list of the fleet query. */
export interface Summary extends Schedulable, Partial<Headline> {
  group: GroupKey;
  stateful: boolean;
  deleted: boolean;
  /** Its manifest has `spec.template`, whose base no project-wide list shows. */
  hasBase?: boolean;
  seen?: string;
  attention?: AttentionLevel;
  /** Absent where they are too many, or an earlier release wrote the summary. The record has them then. */
  labels?: Labels;
}

const MAX_LABELS_LENGTH = 4000;
const VMS_PER_PAGE = 500;
/** Its two templates, and its instances in up to three zones. */
const ROLLOUT_READS = 5;
/** A rollout on the move looks every ten seconds. */
const PASSES_PER_MOVING_MINUTE = 6;

export function summarize(record: GroupRecord): Summary {
  const { project, location } = groupId(record.group);
  const { status } = record;
  const stateful =
    Object.keys(record.intent.instances).length > 0 || !!status.manager?.status?.stateful?.hasStatefulConfig;
  const priority = priorityOf(record);
  const { labels = {} } = record.intent;
  return {
    group: record.group,
    project,
    quota: `${project}/${regionOf(location)}`,
    dueAt: nextVisit(record),
    priority,
    cost: costOf(record, stateful, priority > 0),
    stateful,
    deleted: isTombstone(record),
    ...(record.intent.spec.template && { hasBase: true }),
    seen: status.seen,
    attention: status.attention?.level,
    ...(JSON.stringify(labels).length <= MAX_LABELS_LENGTH && { labels }),
    ...(status.observedAt !== undefined && headlineOf(record)),
  };
}

function headlineOf({ intent, status: { activity, instances, manager } }: GroupRecord): Headline {
  return {
    activity,
    paused: intent.pause?.paused ?? false,
    vms: instances.length,
    readyVms: instances.filter((vm) => vm.ready).length,
    repaired: !manager || repairsEveryFault(manager),
  };
}

/** Creating a group, or patching a template in, is a rollout in name only. */
function priorityOf({ rollouts: { current, begun } }: GroupRecord): Summary["priority"] {
  if (!isActive(current) || standingOf(current) === "asleep") return 0;
  if (rollbackOf(current)) return 2;
  return begun ? 1 : 0;
}

function costOf({ status, calls, rollouts }: GroupRecord, stateful: boolean, rolling: boolean): number {
  const pages = Math.max(1, Math.ceil(status.instances.length / VMS_PER_PAGE));
  const reads = 1 + pages + (stateful ? pages : 0) + (status.autoscaler ? 1 : 0);
  // A pass sends a call or reads the last one's operation. With configs or an autoscaler to see to, it often does both.
  const pass = reads + (calls.action && (stateful || status.autoscaler) ? 2 : 1);
  if (!rolling) return pass;
  const moving = standingOf(rollouts.current) === "moving";
  return (pass + ROLLOUT_READS) * (moving ? PASSES_PER_MOVING_MINUTE : 1);
}

/** Unpublished events keep a record due, so that a crash cannot strand them. */
export function nextVisit({ dueAt, outbox }: BaseRecord): number | undefined {
  const [oldest] = outbox.events;
  return oldest ? Math.min(dueAt ?? Infinity, oldest.at + MINUTE) : dueAt;
}
