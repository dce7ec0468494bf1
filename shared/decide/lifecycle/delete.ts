import { announce } from "../../model/base-record.ts";
import type { Action } from "../../model/calls.ts";
import { departureOf, type Loans } from "../../model/intent.ts";
import { newRecord } from "../../model/new-record.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import type { Facts } from "../group/facts.ts";
import type { Found } from "../group/findings.ts";
import { deletionImpact } from "../group/losses.ts";
import { attachedAutoscaler, hasStatefulPolicy } from "../group/traits.ts";
import type { Vm } from "../group/vm.ts";
import { deleteAutoscaler } from "../resources/autoscaler.ts";
import { forgoneNote } from "./imposed.ts";
import { protectBeforeDeletion } from "./protect.ts";

/** Proposes nothing once the deletion is complete. A group that others own loses only Drover's autoscaler. */
export function proposeDeletion(facts: Facts): Found {
  const { manager, vms, record } = facts;
  const { spec } = record.intent;
  const autoscaler = attachedAutoscaler(facts);
  // Compute would leave the autoscaler behind, so it goes first.
  if (autoscaler && (spec.manager || spec.autoscaler)) return deleteAutoscaler(autoscaler);
  if (!manager || !spec.manager) return {};
  const summary = "delete the group";
  const effects = vms.map(({ name }) => ({ name, effect: "delete" as const }));
  const impact = deletionImpact(vms, hasStatefulPolicy(manager));
  return {
    changes: [{ resource: "manager", action: "delete", summary, vms: effects, ...impact }],
    proposals: [{ kind: "manager", summary, call: { method: "delete" } }, ...protectBeforeDeletion(facts, manager)],
  };
}

/** All that is kept of a deleted group: enough to refuse a command that was sent before the delete, or to restore an orphan. */
export function tombstone(
  { group, generation, outbox, intent, calls, copies, live }: ReadonlyRecord,
  now: number,
  unmade: Vm[] = [],
): GroupRecord {
  const { at = now } = departureOf(intent) ?? {};
  const { orphan = true, loans } = intent.deletion ?? {};
  const down = [...new Set([...Object.keys(live.disrupted), ...namesOf(unmade)])];
  const unawaited = down.length > 0 && `it no longer waits for ${listOf(down, 3)} to come back, and calls no hook`;
  const gaveBack = ["gave back what it had borrowed", forgoneNote(intent.handover), unawaited]
    .filter(Boolean)
    .join("; ");
  const leftAs = intent.handover && !intent.deletion ? gaveBack : "left it as it was";
  const stone = { ...newRecord(group), generation, outbox: structuredClone(outbox) as GroupRecord["outbox"] };
  // An orphan's last call may still be running when the group is taken up again.
  stone.calls.action = structuredClone(calls.action) as Action | undefined;
  // Its templates are tidied away if it is.
  stone.copies = structuredClone(copies) as GroupRecord["copies"];
  // A selector still finds its journal.
  stone.intent.labels = intent.labels;
  stone.intent.deletion = { at, orphan, finishedAt: now, loans: structuredClone(loans) as Loans | undefined };
  const cause = orphan
    ? { reason: "Orphaned", message: `Drover no longer manages the group, and ${leftAs}` }
    : {
        reason: "Deleted",
        message: intent.spec.manager ? "the group was deleted" : "Drover left the group to its owner",
      };
  const conditions = stone.status.conditions.map(({ type }) => ({ type, status: "False" as const, ...cause }));
  stone.status = { ...stone.status, generation, activity: "settled", conditions };
  announce(stone, now, { type: orphan ? "group.orphaned" : "group.deleted", ...cause });
  return stone;
}
