import { groupOfLink } from "../../decide/fleet/scan.ts";
import { type GroupKey, groupKey } from "../../manifest/group-id.ts";
import type { AuditHint } from "../../model/audit-hint.ts";
import { ComputeError } from "../../model/compute.ts";
import { managesProject } from "../../model/settings.ts";
import { summarize } from "../../model/summary.ts";
import { SECOND } from "../../time/duration.ts";
import { reconcile } from "../loop/reconcile.ts";
import { isLeftToTick } from "../loop/tick.ts";
import { loadIfReadable } from "../loop/wake-record.ts";
import type { Ports, Stored } from "../ports.ts";
import { GROUPS } from "./kind.ts";
import { scanProject } from "./scan.ts";

/** Google logs each change in each VM's health, so a pass for every entry would use up the rate quota. */
const SHARED_PASS_EVERY_MS = 10 * SECOND;

export async function handleAuditHint(ports: Ports, hint: AuditHint): Promise<void> {
  if (!managesProject(ports.settings, hint.project)) return;
  const stored = await recordFor(ports, hint);
  if (!stored) return;
  if (hint.automatic) return joinSharedPass(ports, stored.record.group);
  const { action, ownOperations } = stored.record.calls;
  const isCurrent =
    action !== undefined &&
    (hint.requestId === action.requestId || (!!hint.operation && hint.operation === action.operation));
  const isOwn = isCurrent || ownOperations.includes(hint.operation ?? "");
  if (isOwn && (!isCurrent || !hint.finished || (await isLeftToTick(ports, summarize(stored.record))))) return;
  await reconcile(ports, GROUPS, stored, isOwn ? undefined : { by: hint.by, method: hint.method, at: hint.at });
}

/** Timers with the same time and message are one timer. A scan's wake-up reads the group even if it is not due. */
async function joinSharedPass({ messenger, now }: Ports, group: GroupKey): Promise<void> {
  const at = (Math.floor(now() / SHARED_PASS_EVERY_MS) + 1) * SHARED_PASS_EVERY_MS;
  await messenger.wakeAt(at, GROUPS.wakeup(group, "scan"));
}

/** An autoscaler's entry names only the autoscaler, which need not share its group's name. */
async function recordFor(ports: Ports, hint: AuditHint): Promise<Stored | undefined> {
  const namesake = await loadIfReadable(ports, GROUPS, groupKey(hint));
  if (hint.resource === "manager" || namesake?.record.status.autoscaler?.name === hint.name) return namesake;
  try {
    const autoscaler = await ports.compute.getAutoscaler(hint, hint.name);
    if (autoscaler) return await loadIfReadable(ports, GROUPS, groupOfLink(hint.project, autoscaler.target));
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    return namesake;
  }
  if (hint.finished && !namesake) await scanProject(ports, hint.project);
  return namesake;
}
