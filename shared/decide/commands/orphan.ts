import { nameOf } from "../../manifest/links.ts";
import type { Loans } from "../../model/intent.ts";
import { hasBorrowed, type LiveGroup, newLiveGroup } from "../../model/live-group.ts";
import { newRecord } from "../../model/new-record.ts";
import { RECEIPT_LIFETIME_MS } from "../../model/receipt.ts";
import type { GroupRecord } from "../../model/record.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import { accept, refuse, type Times, type Verdict } from "../../model/verdict.ts";
import { countOf, listOf } from "../../model/wording.ts";
import { DAY } from "../../time/duration.ts";
import { autoscalerFields, isInitOnly } from "../fields/named.ts";
import { permits, repairsDrift } from "../group/permissions.ts";
import { versionsOf } from "../group/versions.ts";
import { describeSetting, imposedOn } from "../lifecycle/imposed.ts";
import { supersede } from "../rollout/history.ts";

/** After that, the group has probably been changed by whoever has it now. */
const LOANS_KEPT_MS = RECEIPT_LIFETIME_MS;

export const NOT_PUT_BACK = "what a schedule, override or rollout has changed is not put back";

/** Lets go at once. What is borrowed is noted, so that it can still be given back. */
export function orphanGroup(record: GroupRecord, why: string, { at }: Times): Verdict {
  const { intent, live, group } = record;
  const loans = hasBorrowed(live) && permits(intent, "Update") ? loansOf(record) : undefined;
  intent.deletion = { at: Math.max(at, intent.deletion?.at ?? at), orphan: true, loans };
  const offer = `to put it back, run drover delete ${group} --orphan --restore within ${LOANS_KEPT_MS / DAY} days`;
  const notes = [hasBorrowed(live) && NOT_PUT_BACK, loans && offer, ...versionNotes(record)].filter(Boolean);
  return accept([`Drover has let the group go and leaves it as it is${why}`, ...notes].join("; "));
}

/** What a group that was let go can still be given back. */
export function outstandingLoans({ intent: { deletion } }: GroupRecord, now: number): Loans | undefined {
  return deletion && now - deletion.at <= LOANS_KEPT_MS ? deletion.loans : undefined;
}

/** Forgets all that was asked for, so that no pending change goes with what is given back. */
export function restoreAndOrphan(record: GroupRecord, times: Times): Verdict {
  const { intent, rollouts, live } = record;
  const outstanding = outstandingLoans(record, times.now);
  if (!outstanding && !hasBorrowed(live)) return orphanGroup(record, ", since it had borrowed nothing", times);
  if (!permits(intent, "Update")) {
    const fix = "add it to the manifest first, or leave out --restore";
    return refuse("NotPermitted", `spec.management.policies does not allow Update, which --restore needs; ${fix}`);
  }
  const loans = outstanding ?? loansOf(record);
  const notes = versionNotes(record);
  const at = Math.max(times.at, intent.deletion?.at ?? 0, intent.handover?.at ?? 0);
  const begun = hasBegun(rollouts) || (intent.handover && rollouts.begun);
  supersede(rollouts, times.now, "the group was to be let go");

  // Like the end of an override, it goes ahead in a paused group. Only a newer pause holds it.
  const pause = intent.pause && intent.pause.at > at ? intent.pause : { at, paused: false };
  record.intent = { ...newRecord(record.group).intent, at: intent.at, spec: loans.spec, pause, handover: { at } };
  record.live = loans.live;
  record.rollouts = { revisions: rollouts.revisions, begun };
  // What others have changed since shows only in the live group.
  const plan = "it gives back what is still as it left it, and then lets the group go";
  return accept([`Drover had borrowed ${describeLoans(loans.live)}`, plan, ...notes].join("; "));
}

function loansOf(record: GroupRecord): Loans {
  const { intent, live } = record;
  const { disruption, management } = intent.spec;
  // A VM that was drained is still handed back through its hook. No other update is waited for.
  const disrupted = Object.entries(live.disrupted).filter(([, { purpose }]) => purpose === "size" || disruption?.after);
  return {
    spec: { disruption, management: management?.timeouts && { timeouts: management.timeouts } },
    live: {
      ...newLiveGroup(),
      manager: { ...live.manager, confirmed: {} },
      autoscaler: { confirmed: {}, borrowed: autoscalerToGiveBack(record) },
      size: { borrowed: sizeToGiveBack(record) },
      imposed: imposedOn(live),
      disrupted: Object.fromEntries(disrupted),
      asleep: live.asleep,
      stopOrderedAt: live.stopOrderedAt,
    },
  };
}

/** A window covers the manifest's value only where Drover keeps the group to that. Elsewhere it may be pending. */
function followsManifest(record: GroupRecord, path: string): boolean {
  return repairsDrift(record) && !isInitOnly(record.intent.spec, path);
}

function sizeToGiveBack(record: GroupRecord): number | undefined {
  const { intent, live, status } = record;
  if (live.size.borrowed === undefined) return undefined;
  const named = followsManifest(record, "manager.targetSize") ? intent.spec.manager?.targetSize : undefined;
  // A group can grow while it sleeps, and waking it deletes no VM.
  const members = live.asleep.length > 0 ? (status.manager?.targetSize ?? 0) + sleepersIn(record) : 0;
  return named ?? Math.max(live.size.borrowed, members);
}

function sleepersIn({ live, status }: GroupRecord): number {
  const asleep = new Set(live.asleep);
  return status.instances.filter((vm) => asleep.has(vm.name) && vm.status !== "RUNNING").length;
}

function autoscalerToGiveBack(record: GroupRecord): Record<string, unknown> {
  const named = autoscalerFields(record.intent.spec);
  const values = Object.entries(record.live.autoscaler.borrowed).map(([path, held]) => [
    path,
    followsManifest(record, path) ? (named.get(path) ?? held) : held,
  ]);
  return Object.fromEntries(values);
}

function describeLoans({ size, asleep, autoscaler, manager }: LiveGroup): string {
  const settings = (what: string, borrowed: Record<string, unknown>): string[] => {
    const values = Object.entries(borrowed).map(([path, value]) => describeSetting(path, value));
    return values.length > 0 ? [`${what} (${values.join(", ")})`] : [];
  };
  return listOf([
    ...(size.borrowed === undefined ? [] : [`the size (${countOf(size.borrowed)})`]),
    ...(asleep.length > 0 ? [`the sleeping VMs (${asleep.length})`] : []),
    ...settings("the autoscaler's settings", autoscaler.borrowed),
    ...settings("the update policy", manager.borrowed),
  ]);
}

/** What the next owner must know of the group's versions. */
function versionNotes({ status, rollouts }: GroupRecord): string[] {
  const staying = status.instances.filter(({ currentAction }) => !["DELETING", "ABANDONING"].includes(currentAction));
  const counts = [...new Set(staying.map(({ template }) => template))]
    .sort()
    .map((template) => `${staying.filter((vm) => vm.template === template).length} on ${template}`);
  const vms = counts.length > 0 ? `VMs ${listOf(counts)}` : "no VMs";
  const named = versionsOf(status.manager).flatMap(({ name, instanceTemplate }) =>
    name ? `"${name}" for ${nameOf(instanceTemplate)}` : [],
  );
  const keep = `in Terraform or any other tool, keep the version name ${listOf(named)}: renaming a version replaces its VMs`;
  return [
    ...(hasBegun(rollouts) ? [`the rollout is left unfinished, with ${vms}`] : []),
    ...(named.length > 0 ? [keep] : []),
  ];
}
