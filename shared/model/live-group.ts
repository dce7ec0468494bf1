import type { VmAction } from "../manifest/types.ts";

/**
 * What is known of the group that exists now. To confirm a value is to have seen it in place, so that a later
 * difference is drift. To borrow one is to take it over for a schedule, an override or a rollout, and keep what it was.
 */
export interface LiveGroup {
  /** Drover made this group, and has not finished setting it up. */
  creating?: boolean;
  /** It has been seen, so its going is drift. */
  exists?: boolean;
  manager: FieldOwnership & {
    confirmedVersions?: string;
    /** By path: a digest of the count that stands in for a percentage, and of that percentage. */
    standIns: Record<string, string>;
  };
  autoscaler: FieldOwnership & { exists?: boolean };
  size: { confirmed?: string; borrowed?: number };
  /** What Drover has put in place of what it borrowed: a total of VMs, and for a handover, digests by dotted path. */
  imposed?: { size?: { least: number; most: number }; fields?: Record<string, string> };
  /** From when an override is first seen until it has ended and this is back. */
  displaced?: Displaced;
  /** The settings that Drover made because the group is stateful or large, by dotted path. */
  implied?: string[];
  roster: Roster;
  /** VMs on their way down or back, by name. */
  disrupted: Record<string, Disruption>;
  /** How often each VM has come back from an update for a goal that it is not yet seen to have reached. */
  updatesTaken: Record<string, { goal: string; count: number }>;
  /** VMs whose `before` hook said no, or that did not step down, and when to ask again. */
  declined: Record<string, { until: number; message: string }>;
  /** VMs that a schedule or override stopped or suspended. */
  asleep: string[];
  /** When the last of them was told to, or that order was given up as lost. */
  stopOrderedAt?: number;
  /** While some VM lacks the all-instances config: the VMs that were there when it was first seen, until each is updated. */
  allInstancesConfig?: {
    digest: string;
    seenAt: number;
    olderVms: string[];
    /** For each VM in standby, the creation time of the first instance that was seen at rest. */
    madeAt?: Record<string, number>;
    earlierKeys?: PropertyKeys;
  };
  /** VMs whose pending config Compute would not apply by a refresh. */
  refreshRefused?: string[];
}

/** The keys of the all-instances configs that older VMs may hold. Absent where a look at a VM cannot tell which it has. */
export interface PropertyKeys {
  labels: string[];
  metadata: string[];
}

/** VMs that the group should have, sleepers included, and how many of them run. */
export interface Counts {
  total: number;
  running: number;
}

/** What the group would have now if there were no override. */
export interface Displaced {
  /** The publish time of the last override that a pass has seen. */
  overriddenAt?: number;
  counts: Underlying<Counts>;
  /** The most VMs that the last pass saw or wanted, so any more are someone else's. Absent under an autoscaler. */
  accountedFor?: Counts;
  /** The autoscaler's mode and bounds, by dotted path. */
  scaling: Record<string, Underlying<unknown>>;
}

/** The value differs from what is asked for while a pause holds that back, or as drift that is left standing. */
export interface Underlying<Value> {
  value: Value;
  confirmed?: string;
}

/** Both are by dotted path. */
export interface FieldOwnership {
  /** A digest of the wanted value. */
  confirmed: Record<string, string>;
  borrowed: Record<string, unknown>;
}

/** The VMs that the group has had and should still have. One that is gone counts as down. */
export interface Roster {
  /** Those with a per-instance config. */
  names: string[];
  /** Highest VM count seen, capped at the current target. Only a stateful group has one. */
  highestCount?: number;
}

export type Order = "update" | "stop" | "suspend" | "delete" | "start";
export type Purpose = "rollout" | "rollback" | "catchUp" | "config" | "restart" | "size" | "removal";

export interface Disruption {
  order: Order;
  purpose: Purpose;
  /** Names the change, so that a VM goes down once for it. */
  goal: string;
  /** In order: a leader's `stepDown`, `before` hook, ready to send, sent, `minReady`, `after` hook. */
  stage: "steppingDown" | "draining" | "cleared" | "ordered" | "warming" | "confirming";
  beganAt: number;
  stageAt: number;
  askAt?: number;
  /** Why it could not answer its own `before` hook, which is asked again if it recovers before it goes down. */
  undrained?: "broken" | "noServer";
  /** It was taken again while it waited for its `after` hook, so it is let go only through that. */
  owesAfterHook?: true;
  /** The digest of the call that last ordered it. */
  call?: string;
  minimalAction?: VmAction;
  /** The VM's boot when it was ordered, and then when it came back. */
  boot?: string;
  /** Orders that had no effect. */
  misses?: number;
  /** Why the `after` hook is holding the rest up. */
  failure?: string;
}

export function newLiveGroup(): LiveGroup {
  return {
    manager: { confirmed: {}, borrowed: {}, standIns: {} },
    autoscaler: { confirmed: {}, borrowed: {} },
    size: {},
    roster: { names: [] },
    disrupted: {},
    updatesTaken: {},
    declined: {},
    asleep: [],
  };
}

/** With nothing confirmed, every difference is work and none is drift. */
export function withoutConfirmations({ exists: _exists, manager, autoscaler, size, ...rest }: LiveGroup): LiveGroup {
  return {
    ...rest,
    manager: { confirmed: {}, borrowed: manager.borrowed, standIns: {} },
    autoscaler: { confirmed: {}, borrowed: autoscaler.borrowed },
    size: { borrowed: size.borrowed },
    displaced: rest.displaced && unconfirmed(rest.displaced),
  };
}

function unconfirmed({ counts, scaling, ...rest }: Displaced): Displaced {
  const values = Object.entries(scaling).map(([path, { value }]) => [path, { value }]);
  return { ...rest, counts: { value: counts.value }, scaling: Object.fromEntries(values) };
}

/** Whether a schedule, an override or a rollout has changed something that is not yet put back. */
export function hasBorrowed({ asleep, size, manager, autoscaler }: LiveGroup): boolean {
  const fields = Object.keys({ ...manager.borrowed, ...autoscaler.borrowed });
  return asleep.length > 0 || size.borrowed !== undefined || fields.length > 0;
}
