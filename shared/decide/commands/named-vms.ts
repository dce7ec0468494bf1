import { isWanted, removalOf } from "../../model/intent.ts";
import type { GroupRecord } from "../../model/record.ts";

/**
 * A named VM that is added or deleted moves the group's size by itself. So it also moves the size that a window or an
 * override goes back to, and no other VM has to make room for it.
 */
export function moveBorrowedSize(previous: GroupRecord | undefined, next: GroupRecord): void {
  const { size } = next.live;
  if (!previous || size.borrowed === undefined) return;
  size.borrowed = Math.max(0, size.borrowed + comingVms(next) - comingVms(previous));
}

/** How many VMs the group has once its named ones have joined or gone. */
function comingVms({ intent, status }: GroupRecord): number {
  const names = new Set(status.instances.map(({ name }) => name));
  for (const [name, instance] of Object.entries(intent.instances)) {
    if (isWanted(instance)) names.add(name);
    else if (removalOf(instance) === "deleteInstance") names.delete(name);
  }
  return names.size;
}
