import type { Summary } from "../../shared/model/summary.ts";

type DueSummary = Summary & { dueAt: number };

const hasDueTime = (summary: Summary): summary is DueSummary => summary.dueAt !== undefined;

/** Firestore's order: by the queried field, then by document name. */
function earliestFirst(a: DueSummary, b: DueSummary): number {
  return a.dueAt - b.dueAt || Number(a.group > b.group) - Number(a.group < b.group);
}

/** How many entries at the start of a sorted list pass the test. */
function countLeading(sorted: DueSummary[], passes: (summary: DueSummary) => boolean): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    const summary = sorted[middle];
    if (summary && passes(summary)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function placeOf(sorted: DueSummary[], summary: DueSummary): number {
  return countLeading(sorted, (other) => earliestFirst(other, summary) < 0);
}

function countDue(sorted: DueSummary[], now: number): number {
  return countLeading(sorted, ({ dueAt }) => dueAt <= now);
}

/** Summaries sorted by due time within each quota, so that a tick never reads the records that are not due. */
export class DueIndex {
  private readonly byQuota = new Map<string, DueSummary[]>();

  replace(before: Summary | undefined, after: Summary): void {
    const sorted = this.byQuota.get(after.quota) ?? [];
    this.byQuota.set(after.quota, sorted);
    if (before && hasDueTime(before)) sorted.splice(placeOf(sorted, before), 1);
    if (hasDueTime(after)) sorted.splice(placeOf(sorted, after), 0, after);
  }

  due(now: number): Summary[] {
    return [...this.byQuota.values()].flatMap((sorted) => sorted.slice(0, countDue(sorted, now))).sort(earliestFirst);
  }

  count(quota: string, now: number): number {
    return countDue(this.byQuota.get(quota) ?? [], now);
  }
}
