import { managesProject } from "../decide/commands/objections.ts";
import { groupsToRead, withinQuota } from "../decide/sweep.ts";
import { MINUTE, SECOND } from "../manifest/duration.ts";
import type { Wakeup } from "../model/commands.ts";
import { ComputeError } from "../model/compute.ts";
import type { Ports } from "./ports.ts";

/** A little under ten minutes, so that a tick that comes early is not put off for another. */
const SCAN_EVERY_MS = 10 * MINUTE - 15 * SECOND;

/** Wakes the records that are due, and every ten minutes has each project scanned. Says what it did. */
export async function tick({ store, messenger, settings, log, now }: Ports): Promise<string> {
  const tickAt = now();
  const [all, heartbeat] = await Promise.all([store.due(tickAt), store.getHeartbeat()]);
  const due = all.filter(({ project }) => managesProject(settings, project));
  const woken = withinQuota(due, settings.callsPerMinute);
  const wakeups = woken.map(({ group }): Wakeup => ({ type: "wake", group, cause: "tick" }));

  let { scannedAt, round } = heartbeat ?? { scannedAt: 0, round: 0 };
  if (tickAt - scannedAt >= SCAN_EVERY_MS) {
    [scannedAt, round] = [tickAt, round + 1];
    const projects =
      settings.projects === "any" ? (await store.summaries()).map(({ project }) => project) : settings.projects;
    for (const project of new Set(projects)) wakeups.push({ type: "scan", project, round });
  }
  if (wakeups.length > 0) await messenger.wake(wakeups);
  await store.setHeartbeat({ tickAt, scannedAt, round });
  const message = `woke ${woken.length} of ${due.length} due groups`;
  log.info({ command: "tick", reason: "Swept" }, message);
  return message;
}

/** Compares a project's lists with the records, and wakes only the groups that differ. */
export async function scanProject(
  { compute, store, messenger, settings, log }: Ports,
  project: string,
  round?: number,
): Promise<void> {
  const summaries = (await store.summaries(project)).filter(({ deleted }) => !deleted);
  if (summaries.length === 0) return;
  try {
    const [managers, autoscalers] = await Promise.all([
      compute.listManagers(project),
      compute.listAutoscalers(project),
    ]);
    const groups = withinQuota(groupsToRead(summaries, managers, autoscalers, round), settings.callsPerMinute);
    if (groups.length > 0) await messenger.wake(groups.map(({ group }) => ({ type: "wake", group, cause: "scan" })));
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    log.warn({ project, reason: error.reason }, `could not list the project's groups: ${error.message}`);
  }
}
