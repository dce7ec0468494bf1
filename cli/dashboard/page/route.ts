import type { GroupKey } from "../../../shared/manifest/group-id.ts";

export const TABS = { rollout: "Rollout", vms: "VMs", schedule: "Schedule", history: "History" } as const;
export type Tab = keyof typeof TABS;

/** `#/project/location/name/tab`. Anything shorter is the fleet. */
export function parseRoute(hash: string): { group?: GroupKey; tab?: Tab } {
  const [, group, tab = ""] = /^#\/([\w.:-]+\/[\w-]+\/[\w-]+)(?:\/(\w+))?/.exec(hash) ?? [];
  return { group, tab: Object.hasOwn(TABS, tab) ? (tab as Tab) : undefined };
}

export function linkTo(group: GroupKey, tab: Tab): string {
  return `#/${group}/${tab}`;
}
