import { managesProject } from "../decide/commands/objections.ts";
import { groupOfLink } from "../decide/sweep.ts";
import { SECOND } from "../manifest/duration.ts";
import { type GroupKey, groupId, groupKey } from "../manifest/group-id.ts";
import type { AuditHint } from "../model/audit-hint.ts";
import type { Wakeup } from "../model/commands.ts";
import { ComputeError } from "../model/compute.ts";
import { summarize } from "../model/summary.ts";
import { NewerFormatError } from "../model/upgrade.ts";
import type { Ports, Stored } from "./ports.ts";
import { reconcile } from "./reconcile.ts";
import { isLeftToTick, scanProject } from "./sweep.ts";

/** A timer may fire this much before the clock of the function that it wakes says so. */
const EARLY_MS = 250;
/** Google logs each change in each VM's health, so a pass for every entry would use up the rate quota. */
const SHARED_PASS_EVERY_MS = 10 * SECOND;

export async function handleWakeup(ports: Ports, wakeup: Wakeup): Promise<void> {
  const project = wakeup.type === "scan" ? wakeup.project : groupId(wakeup.group).project;
  if (!managesProject(ports.settings, project)) return;
  if (wakeup.type === "scan") return scanProject(ports, project, wakeup.round);
  const stored = await load(ports, wakeup.group);
  if (!stored) return;
  const summary = summarize(stored.record);
  const isDue = (summary.dueAt ?? Infinity) <= ports.now() + EARLY_MS;
  if (wakeup.cause !== "scan" && !isDue) return;
  if (wakeup.cause === "timer" && (await isLeftToTick(ports, summary))) return;
  await reconcile(ports, stored);
}

export async function handleAuditHint(ports: Ports, hint: AuditHint): Promise<void> {
  if (!managesProject(ports.settings, hint.project)) return;
  const stored = await recordFor(ports, hint);
  if (!stored) return;
  if (hint.automatic) return joinSharedPass(ports, stored.record.group);
  const { action, ownOperations } = stored.record;
  const isCurrent =
    action !== undefined &&
    (hint.requestId === action.requestId || (!!hint.operation && hint.operation === action.operation));
  const isOwn = isCurrent || ownOperations.includes(hint.operation ?? "");
  if (isOwn && (!isCurrent || !hint.finished || (await isLeftToTick(ports, summarize(stored.record))))) return;
  await reconcile(ports, stored, isOwn ? undefined : { by: hint.by, method: hint.method, at: hint.at });
}

/** Timers with the same time and message are one timer. A scan's wake-up reads the group even if it is not due. */
async function joinSharedPass({ messenger, now }: Ports, group: GroupKey): Promise<void> {
  const at = (Math.floor(now() / SHARED_PASS_EVERY_MS) + 1) * SHARED_PASS_EVERY_MS;
  await messenger.wakeAt(at, { type: "wake", group, cause: "scan" });
}

async function load({ store, log }: Ports, group: GroupKey): Promise<Stored | undefined> {
  try {
    return await store.load(group);
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    log.error({ group, reason: "NewerFormat" }, error.message);
    return undefined;
  }
}

/** An autoscaler's entry names only the autoscaler, which need not share its group's name. */
async function recordFor(ports: Ports, hint: AuditHint): Promise<Stored | undefined> {
  const namesake = await load(ports, groupKey(hint));
  if (hint.resource === "manager" || namesake?.record.status.autoscaler?.name === hint.name) return namesake;
  try {
    const autoscaler = await ports.compute.getAutoscaler(hint, hint.name);
    if (autoscaler) return await load(ports, groupOfLink(hint.project, autoscaler.target));
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    return namesake;
  }
  if (hint.finished && !namesake) await scanProject(ports, hint.project);
  return namesake;
}
