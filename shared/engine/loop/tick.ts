import { busyUntil, isRush, nextQuotaAt, planMinute } from "../../decide/fleet/pacing.ts";
import { RECORD_FORMAT } from "../../model/base-record.ts";
import { managesProject } from "../../model/settings.ts";
import type { Schedulable } from "../../model/summary.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import type { Heartbeat, Ports } from "../ports.ts";
import type { Swept } from "./kind.ts";
import { standInsAt } from "./stand-ins.ts";

/** A little under ten minutes, so that a tick that comes early is not put off for another. */
const SCAN_EVERY_MS = 10 * MINUTE - 15 * SECOND;
/** Silent for this long, the tick cannot be counted on to pace anything. */
const TICK_MISSING_MS = 3 * MINUTE;

/** Wakes the records that are due, and every ten minutes starts each kind's scans. Says what it did. */
export async function tick(ports: Ports, kinds: Swept[]): Promise<string> {
  const { store, messenger, settings, log, now } = ports;
  const tickAt = now();
  const dueOf = async (kind: Swept) => (await kind.due(ports, busyUntil(tickAt))).map((one) => ({ ...one, kind }));
  const [lists, heartbeat] = await Promise.all([Promise.all(kinds.map(dueOf)), store.getHeartbeat()]);
  const busy = lists
    .flat()
    .filter(({ project }) => managesProject(settings, project))
    .sort((a, b) => (a.dueAt ?? 0) - (b.dueAt ?? 0));
  const { woken, paced } = planMinute(busy, tickAt, settings.callsPerMinute, pacedThisMinute(heartbeat, tickAt));
  const wakeups = woken.map(({ kind, key }) => kind.wakeup(key, "tick"));

  let { scannedAt, round } = heartbeat ?? { scannedAt: 0, round: 0 };
  if (tickAt - scannedAt >= SCAN_EVERY_MS) {
    [scannedAt, round] = [tickAt, round + 1];
    for (const kind of kinds) wakeups.push(...((await kind.scans?.(ports, round)) ?? []));
  }
  if (wakeups.length > 0) await messenger.wake(wakeups);
  const due = busy.filter(({ dueAt = Infinity }) => dueAt <= tickAt);
  await store.setHeartbeat({
    format: RECORD_FORMAT,
    tickAt,
    scannedAt,
    round,
    paced,
    standIns: standInsAt(tickAt, due, paced, heartbeat),
  });
  const message = `woke ${woken.length} of ${due.length} due groups`;
  log.info({ command: "tick", reason: "Swept" }, message);
  return message;
}

/** Whether a record's timer, or the end of its own operation, should leave it for the tick to wake. */
export async function isLeftToTick({ store, settings, now }: Ports, summary: Schedulable): Promise<boolean> {
  const { quota, priority, dueAt } = summary;
  if (priority > 0 || dueAt === undefined) return false;
  const [heartbeat, busy] = await Promise.all([store.getHeartbeat(), store.countDue(quota, busyUntil(now()))]);
  if (!heartbeat || now() - heartbeat.tickAt > TICK_MISSING_MS) return false;
  return pacedThisMinute(heartbeat, now()).includes(quota) || isRush(busy, settings.callsPerMinute);
}

export function pacedThisMinute(heartbeat: Heartbeat | undefined, now: number): string[] {
  return heartbeat && now < nextQuotaAt(heartbeat.tickAt) ? (heartbeat.paced ?? []) : [];
}
