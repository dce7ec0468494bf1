import type { Schedulable } from "../../model/summary.ts";
import { MINUTE } from "../../time/duration.ts";

// Compute's rate quota belongs to a project and region, and refills on the minute. A group left to its timers looks
// every few seconds, so a crowd of them would spend the quota on looking and leave none for a rollback. In such a
// rush the region is paced: timers stand aside, and each tick wakes as many groups as that minute can pay for.

/** The rest of a region's quota is kept for commands, outside changes, the scan and other tools. */
const SHARE_OF_QUOTA = 0.85;
/** However many rollouts there are, schedules keep moving. */
const MAX_SHARE_FOR_ROLLOUTS = 2 / 3;
/** About what an unpaced group spends in the minute after a change. */
const CALLS_PER_BUSY_MINUTE = 20;

/** Rate quotas refill on the minute, so an earlier retry would be wasted. */
export function nextQuotaAt(now: number): number {
  return (Math.floor(now / MINUTE) + 1) * MINUTE;
}

/** A group counts as busy when it is due by this time. */
export function busyUntil(now: number): number {
  return now + MINUTE;
}

export function isRush(busyGroups: number, callsPerMinute: number): boolean {
  return busyGroups * CALLS_PER_BUSY_MINUTE > callsPerMinute * SHARE_OF_QUOTA;
}

export interface Minute<Item> {
  woken: Item[];
  /** The quotas that are in a rush. */
  paced: string[];
}

/** `busy` is earliest first. `spent` names the quotas that an earlier tick has already shared out this minute. */
export function planMinute<Item extends Schedulable>(
  busy: Item[],
  now: number,
  callsPerMinute: number,
  spent: string[],
): Minute<Item> {
  const budget = callsPerMinute * SHARE_OF_QUOTA;
  const isDue = ({ dueAt = Infinity }: Item): boolean => dueAt <= now;
  const regions = [...byQuota(busy)];
  const woken = regions.flatMap(([quota, groups]) => {
    const rollouts = groups.filter(({ priority }) => priority > 0).sort((a, b) => b.priority - a.priority);
    const others = spent.includes(quota) ? [] : groups.filter(({ priority }) => priority === 0);
    // Rollouts keep their timers, so they are paid for whether or not this tick wakes them.
    const wanted = rollouts.reduce((sum, { cost }) => sum + cost, 0);
    const forOthers = budget - Math.min(wanted, budget * MAX_SHARE_FOR_ROLLOUTS);
    return [...affordable(rollouts.filter(isDue), budget), ...affordable(others.filter(isDue), forOthers)];
  });
  const crowded = regions.filter(([, groups]) => isRush(groups.length, callsPerMinute)).map(([quota]) => quota);
  return { woken, paced: [...new Set([...crowded, ...spent])] };
}

export function byQuota<Item extends Schedulable>(groups: Item[]): Map<string, Item[]> {
  const regions = new Map<string, Item[]>();
  for (const group of groups) {
    const region = regions.get(group.quota) ?? [];
    region.push(group);
    regions.set(group.quota, region);
  }
  return regions;
}

/** The first groups, until the calls run out. The very first is taken whatever it costs, so none waits for ever. */
export function affordable<Item extends Schedulable>(groups: Item[], calls: number): Item[] {
  let left = calls;
  return groups.filter(({ cost }) => {
    const fits = left > 0;
    left -= cost;
    return fits;
  });
}
