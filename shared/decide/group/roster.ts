import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { Draft, Facts } from "./facts.ts";
import { isStateful } from "./traits.ts";

/** Only VMs that the group once had can be lost: growth that is held up must not hold up a rollback. */
export function updateRoster(draft: Draft, present: number, wanted: number | undefined): void {
  const { intent, live, status } = draft.record;
  const isNamed = (name: string): boolean => (own(intent.instances, name)?.state ?? "removed") !== "removed";
  // A VM may be named, and lost, between two looks.
  const seen = [...status.instances, ...draft.vms].map((vm) => vm.name);
  const names = [...new Set([...live.roster.names, ...seen])].filter(isNamed);
  const highestCount = Math.min(wanted ?? 0, Math.max(live.roster.highestCount ?? 0, present));
  live.roster = wanted !== undefined && isStateful(draft) ? { names, highestCount } : { names };
}

/** VMs that the group had, should still have, and lacks. */
export interface LostVms {
  named: string[];
  unnamed: number;
}

/** `present` counts the places of named VMs, so that none is lost twice. */
export function lostVms({ record, vms }: Facts, present: number): LostVms {
  const { names, highestCount = 0 } = record.live.roster;
  const gone = new Set(names);
  for (const { name } of vms) gone.delete(name);
  const instances = gone.size > 0 ? Object.entries(record.intent.instances) : [];
  return {
    named: instances.filter(([name, instance]) => gone.has(name) && isWanted(instance)).map(([name]) => name),
    unnamed: Math.max(0, highestCount - present),
  };
}
