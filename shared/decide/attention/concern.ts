import type { Attention, Notice } from "../../model/attention.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { describeDrift } from "../group/drift.ts";

/** One reason to look at a group. Without `notice`, it was announced where it arose. */
export interface Concern extends Attention {
  notice?: Notice;
}

/** Such as `drover instance list shop-prod/us-central1/web`. A group's key needs no quoting in a shell. */
export function command({ group }: ReadonlyRecord, verb: string, ...flags: string[]): string {
  return ["drover", verb, group, ...flags].join(" ");
}

/** It names the revision, so that a command that is copied today cannot act on tomorrow's release. */
export function steering(record: ReadonlyRecord, verb: string, ...flags: string[]): string {
  return command(record, `rollout ${verb}`, "--rollout", String(record.rollouts.current?.revision), ...flags);
}

/** A plain resume is refused after outside changes that would be repaired. */
export function resumeGroup(record: ReadonlyRecord): string {
  const { drift } = record.status;
  const reverts = drift && drift.repairedAt === undefined && record.intent.spec.management?.drift !== "report";
  return command(record, "resume", ...(reverts ? ["--revert"] : []));
}

/** `--revert` can delete VMs, so advice that has it says what it undoes, and has a look come first. */
export function withRevertExplained(record: ReadonlyRecord, concern: Concern): Concern {
  const { drift } = record.status;
  if (!drift || !concern.next.includes(command(record, "resume", "--revert"))) return concern;
  const undoes = `drover resume --revert undoes what others changed (${describeDrift(drift.fields)})`;
  return {
    ...concern,
    message: `${concern.message}; ${undoes}; to keep that, apply a manifest that has it, and then resume`,
    next: [...new Set([command(record, "get"), ...concern.next])],
  };
}
