import type { Heartbeat } from "../../shared/engine/ports.ts";
import type { Summary } from "../../shared/model/summary.ts";
import { countOf, listOf } from "../../shared/model/wording.ts";
import { formatDuration, MINUTE } from "../../shared/time/duration.ts";
import type { Backend } from "../backend/backend.ts";
import { type Finding, failed, failedWith, ok, skipped, type Verdict, warning } from "./finding.ts";
import { isTickLate } from "./tick.ts";
import { checkStandIns } from "./timers.ts";

/** A rush on one quota can keep a group waiting for some minutes. */
const OVERDUE_MS = 15 * MINUTE;

/** How to put each thing right, which differs between a deployment and a sandbox. */
export interface Fixes {
  database: string;
  tick: string;
  wakeups: string;
  timers: string;
}

export async function checkRecords(backend: Pick<Backend, "store" | "now">, fixes: Fixes): Promise<Finding[]> {
  try {
    const { store } = backend;
    const [summaries, heartbeat, now] = await Promise.all([store.summaries(), store.getHeartbeat(), backend.now()]);
    const groups = summaries.filter(({ deleted }) => !deleted);
    return [
      { name: "database", ...ok(`It holds ${countOf(groups.length, "group")}.`) },
      { name: "tick", ...checkTick(heartbeat, now, fixes.tick) },
      { name: "wakeups", ...checkWakeups(groups, now, fixes.wakeups) },
      { name: "timers", ...checkStandIns(heartbeat, now, fixes.timers) },
    ];
  } catch (error) {
    const unread = skipped("The database cannot be read.");
    return [
      { name: "database", ...failedWith(error, fixes.database) },
      { name: "tick", ...unread },
      { name: "wakeups", ...unread },
      { name: "timers", ...unread },
    ];
  }
}

function checkTick(heartbeat: Heartbeat | undefined, now: number, fix: string): Verdict {
  if (!heartbeat) return warning("There has been none yet.", `The first comes within a minute. If not: ${fix}`);
  const age = formatDuration(Math.max(0, now - heartbeat.tickAt));
  if (isTickLate(heartbeat.tickAt, now)) return failed(`The last was ${age} ago, but one is due each minute.`, fix);
  return ok(`The last was ${age} ago.`);
}

function checkWakeups(groups: Summary[], now: number, fix: string): Verdict {
  const overdue = groups.filter(({ dueAt = Infinity }) => now - dueAt > OVERDUE_MS).map(({ group }) => group);
  if (overdue.length === 0) return ok("No group is overdue.");
  return failed(`Overdue by more than ${formatDuration(OVERDUE_MS)}: ${listOf(overdue, 3)}.`, fix);
}
