import { digest } from "../../model/digest.ts";
import { isSecretPath } from "../../model/journal-changes.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { listOf } from "../../model/wording.ts";
import { repairsDrift } from "./permissions.ts";

export interface Difference {
  /** The change, if it is drift. */
  drift: FieldChange[];
  /** Whether to make the change. Drift is always reported, and repaired only if the manifest says so. */
  shouldFix: boolean;
  /** The confirmation, if it still stands. */
  confirmed?: string;
}

/** A difference is drift when the same wanted value was seen in place before. Any other is work. */
export function classify(
  record: ReadonlyRecord,
  change: FieldChange,
  confirmed: string | undefined,
  wanted: unknown = change.to,
): Difference {
  if (confirmed !== digest(wanted)) return { drift: [], shouldFix: true };
  return { drift: [change], shouldFix: repairsDrift(record), confirmed };
}

export function describeDrift(fields: readonly FieldChange[]): string {
  const brief = (value: unknown): string => (JSON.stringify(value) ?? "unset").slice(0, 80);
  // Only three are named, and putting the size back can cost VMs.
  const isSize = ({ path }: FieldChange): number => Number(/Size$|NumReplicas$/.test(path));
  return listOf(
    fields
      .toSorted((a, b) => isSize(b) - isSize(a))
      .map(({ path, from, to }) =>
        isSecretPath(path) ? `${path} differs` : `${path} is ${brief(from)}, not ${brief(to)}`,
      ),
    3,
  );
}

/** Someone has taken the group off the override's size or below its minimum, and it has been left so. */
export function overrideIsOverruled({ intent: { override }, status: { drift, manager } }: ReadonlyRecord): boolean {
  if (!override || override.restored || !drift || drift.repairedAt !== undefined) return false;
  const { size, min = 0 } = override;
  // The drift keeps the size that was first found, which may have changed since.
  const isBelow = (manager?.targetSize ?? 0) < min;
  return drift.fields.some(({ path, to }) => path === "manager.targetSize" && (to === size || isBelow));
}
