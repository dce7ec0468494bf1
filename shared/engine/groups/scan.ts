import { busyUntil } from "../../decide/fleet/pacing.ts";
import { groupsToRead, scanWithinQuota } from "../../decide/fleet/scan.ts";
import type { Wakeup } from "../../model/commands.ts";
import { ComputeError } from "../../model/compute.ts";
import { pacedThisMinute } from "../loop/tick.ts";
import type { Ports } from "../ports.ts";

export async function projectScans({ store, settings }: Ports, round: number): Promise<Wakeup[]> {
  const projects =
    settings.projects === "any" ? (await store.summaries()).map(({ project }) => project) : settings.projects;
  return [...new Set(projects)].map((project) => ({ type: "scan", project, round }));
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
