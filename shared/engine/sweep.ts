import { nextQuotaAt } from "../decide/action.ts";
import { managesProject } from "../decide/commands/objections.ts";
import { busyUntil, isRush, planMinute } from "../decide/pacing.ts";
import { groupsToRead, scanWithinQuota } from "../decide/sweep.ts";
import { MINUTE, SECOND } from "../manifest/duration.ts";
import type { Wakeup } from "../model/commands.ts";
import { ComputeError } from "../model/compute.ts";
import type { Summary } from "../model/summary.ts";
import type { Heartbeat, Ports } from "./ports.ts";
import { standInsAt } from "./stand-ins.ts";

/** A little under ten minutes, so that a tick that comes early is not put off for another. */
const SCAN_EVERY_MS = 10 * MINUTE - 15 * SECOND;
/** Silent for this long, the tick cannot be counted on to pace anything. */
const TICK_MISSING_MS = 3 * MINUTE;

/** Wakes the records that are due, and every ten minutes has each project scanned. Says what it did. */
export async function tick({ store, messenger, settings, log, now }: Ports): Promise<string> {
  const tickAt = now();
  const [all, heartbeat] = await Promise.all([store.due(busyUntil(tickAt)), store.getHeartbeat()]);
  const busy = all.filter(({ project }) => managesProject(settings, project));
  const { woken, paced } = planMinute(busy, tickAt, settings.callsPerMinute, pacedThisMinute(heartbeat, tickAt));
  const wakeups = woken.map(({ group }): Wakeup => ({ type: "wake", group, cause: "tick" }));

  let { scannedAt, round } = heartbeat ?? { scannedAt: 0, round: 0 };
  if (tickAt - scannedAt >= SCAN_EVERY_MS) {
    [scannedAt, round] = [tickAt, round + 1];
    const projects =
      settings.projects === "any" ? (await store.summaries()).map(({ project }) => project) : settings.projects;
    for (const project of new Set(projects)) wakeups.push({ type: "scan", project, round });
  }
  if (wakeups.length > 0) await messenger.wake(wakeups);
  const due = busy.filter(({ dueAt = Infinity }) => dueAt <= tickAt);
  await store.setHeartbeat({ tickAt, scannedAt, round, paced, standIns: standInsAt(tickAt, due, paced, heartbeat) });
  const message = `woke ${woken.length} of ${due.length} due groups`;
  log.info({ command: "tick", reason: "Swept" }, message);
  return message;
}

/** Whether a group's timer, or the end of its own operation, should leave it for the tick to wake. */
export async function isLeftToTick({ store, settings, now }: Ports, summary: Summary): Promise<boolean> {
  const { quota, priority, dueAt } = summary;
  if (priority > 0 || dueAt === undefined) return false;
  const [heartbeat, busy] = await Promise.all([store.getHeartbeat(), store.countDue(quota, busyUntil(now()))]);
  if (!heartbeat || now() - heartbeat.tickAt > TICK_MISSING_MS) return false;
  return pacedThisMinute(heartbeat, now()).includes(quota) || isRush(busy, settings.callsPerMinute);
}

function pacedThisMinute(heartbeat: Heartbeat | undefined, now: number): string[] {
  return heartbeat && now < nextQuotaAt(heartbeat.tickAt) ? (heartbeat.paced ?? []) : [];
}

/** Compares a project's lists with the records, and wakes only the groups that differ. */
export async function scanProject(
  { compute, store, messenger, settings, log, now }: Ports,
  project: string,
  round?: number,
): Promise<void> {
  const summaries = (await store.summaries(project)).filter(({ deleted }) => !deleted);
  if (summaries.length === 0) return;
  try {
    // One zone's outage must not hide drift in the others. A group that is left out is only woken to read itself.
    const [managers, autoscalers] = await Promise.all([
      compute.listManagers(project, { partial: true }),
      compute.listAutoscalers(project, { partial: true }),
    ]);
    const paced = pacedThisMinute(await store.getHeartbeat(), now());
    // A group that is about to be read needs no waking.
    const resting = summaries.filter(({ dueAt = Infinity }) => dueAt > busyUntil(now()));
    const wanted = groupsToRead(resting, managers, autoscalers, round);
    const groups = scanWithinQuota(wanted, settings.callsPerMinute, paced, round);
    if (groups.length > 0) await messenger.wake(groups.map(({ group }) => ({ type: "wake", group, cause: "scan" })));
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    log.warn({ project, reason: error.reason }, `could not list the project's groups: ${error.message}`);
  }
}
