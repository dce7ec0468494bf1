import { newRecord } from "../../model/new-record.ts";
import type { GroupRecord } from "../../model/record.ts";
import { admitChange, announce, type Pass } from "../pass.ts";
import { attachedAutoscaler, deleteAutoscaler } from "./autoscaler.ts";
import { deletionToll } from "./losses.ts";
import { hasStatefulPolicy } from "./traits.ts";

/** Says whether the deletion is complete. A group that others own loses only Drover's autoscaler. */
export function decideDeletion(pass: Pass): boolean {
  const { manager, vms, record } = pass;
  const { spec } = record.intent;
  const autoscaler = attachedAutoscaler(pass);
  // Compute would leave the autoscaler behind, so it goes first.
  if (autoscaler && (spec.manager || spec.autoscaler)) {
    deleteAutoscaler(pass, autoscaler);
    return false;
  }
  if (!manager || !spec.manager) return true;
  const summary = "delete the group";
  const effects = vms.map(({ name }) => ({ name, effect: "delete" as const }));
  const toll = deletionToll(vms, hasStatefulPolicy(manager));
  admitChange(pass, { resource: "manager", action: "delete", summary, vms: effects, ...toll }, true);
  pass.proposals.push({ kind: "manager", summary, call: { method: "delete" } });
  return false;
}

/** All that is kept of a deleted group: enough to turn away a command that was sent before the delete. */
export function tombstone(record: GroupRecord, now: number): GroupRecord {
  const { group, generation, events, eventCount, intent } = record;
  const { at = now, orphan = false } = intent.deletion ?? {};
  const stone = { ...newRecord(group), generation, events, eventCount };
  stone.intent.deletion = { at, orphan, finishedAt: now };
  const cause = orphan
    ? { reason: "Orphaned", message: "Drover no longer manages the group, and left it as it was" }
    : {
        reason: "Deleted",
        message: intent.spec.manager ? "the group was deleted" : "Drover left the group to its owner",
      };
  const conditions = stone.status.conditions.map(({ type }) => ({ type, status: "False" as const, ...cause }));
  stone.status = { ...stone.status, generation, activity: "settled", conditions };
  announce(stone, now, { type: orphan ? "group.orphaned" : "group.deleted", ...cause });
  return stone;
}
