import { digest } from "../../model/digest.ts";
import type { LiveGroup } from "../../model/live-group.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { countOf } from "../../model/wording.ts";
import { withoutCalculated } from "../fields/compare.ts";
import { valueAt } from "../fields/paths.ts";
import type { Draft } from "../group/facts.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import type { SizeGoal } from "../size/goal.ts";

// A handover gives back only what still stands as Drover left it. What someone has changed since is theirs.

const RESOURCES = ["manager", "autoscaler"] as const;

/** Notes the size that Drover gives the group in place of the borrowed one. A pause keeps the last note. */
export function noteImposedSize({ record }: Draft, { counts, present, borrowed, owner }: SizeGoal): void {
  const { live } = record;
  if (record.intent.handover) return;
  if (borrowed === undefined) delete live.imposed;
  else if (counts && mayUpdate(record) && (!isPaused(record) || owner === "override")) {
    // A change by name passes through every size on its way.
    const from = live.size.confirmed === digest(counts) ? counts.total : present.total;
    live.imposed = { size: { least: Math.min(from, counts.total), most: Math.max(from, counts.total) } };
  }
}

/** For a handover, which forgets what was confirmed. A count that stands in for a percentage has its own rule. */
export function imposedOn(live: LiveGroup): LiveGroup["imposed"] {
  const fields = RESOURCES.flatMap((resource) =>
    Object.entries(live[resource].confirmed).filter(
      ([path]) => path in live[resource].borrowed && !(path in live.manager.standIns),
    ),
  );
  return { size: live.imposed?.size, fields: { ...Object.fromEntries(fields), ...live.imposed?.fields } };
}

/** Only a handover's first look does this, since giving back changes the same things. */
export function forgoWhatOthersChanged(draft: Draft, total: number): void {
  const { intent, live } = draft.record;
  if (!intent.handover || !live.imposed) return;
  const { size, fields = {} } = live.imposed;
  const forgone = [...(intent.handover.forgone ?? [])];
  if (size && live.size.borrowed !== undefined && (total < size.least || total > size.most)) {
    if (total !== live.size.borrowed) forgone.push(`the size (${countOf(total)})`);
    delete live.size.borrowed;
  }
  for (const resource of RESOURCES) {
    for (const [path, owed] of Object.entries(live[resource].borrowed)) {
      const found = withoutCalculated(valueAt(draft[resource], path));
      if (found === undefined || !fields[path] || [fields[path], digest(owed)].includes(digest(found))) continue;
      forgone.push(describeSetting(path, found));
      delete live[resource].borrowed[path];
    }
  }
  intent.handover.forgone = forgone.length > 0 ? forgone : undefined;
  delete live.imposed;
}

export function describeSetting(path: string, value: unknown): string {
  return `${path.split(".").at(-1)} ${typeof value === "string" ? value : JSON.stringify(value)}`;
}

export function forgoneNote(handover: DeepReadonly<{ forgone?: string[] }> | undefined): string | undefined {
  return handover?.forgone && `what someone else has changed since stays as it is: ${handover.forgone.join(", ")}`;
}
