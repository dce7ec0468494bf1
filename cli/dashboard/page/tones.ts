import type { ReleasePhase } from "../../../shared/model/pipeline-record.ts";
import type { Revision } from "../../../shared/model/rollout.ts";
import type { GroupRow } from "../../../shared/model/row.ts";
import type { FleetStanding, VmState } from "../../../shared/model/states.ts";

/** Each tone has a shape as well as a colour. */
export type Tone = "good" | "busy" | "held" | "warn" | "bad" | "idle";

export const STANDING_TONES: Record<FleetStanding, Tone> = {
  critical: "bad",
  warning: "warn",
  working: "busy",
  held: "held",
  asleep: "idle",
  settled: "good",
};

export const PHASE_TONES: Record<ReleasePhase, Tone> = {
  Pending: "idle",
  LeftAlone: "idle",
  Superseded: "idle",
  Progressing: "busy",
  AwaitingApproval: "held",
  Paused: "held",
  Frozen: "held",
  Asleep: "idle",
  RollingBack: "bad",
  Succeeded: "good",
  RolledBack: "bad",
  Failed: "bad",
};

export const OUTCOME_TONES: Record<Revision["outcome"], Tone> = {
  InProgress: "busy",
  Succeeded: "good",
  Adopted: "idle",
  Superseded: "idle",
  Failed: "bad",
  Aborted: "bad",
  Undone: "idle",
};

export const VM_TONES: Record<VmState, Tone> = { unhealthy: "bad", changing: "busy", ready: "good", asleep: "idle" };

/** Whether the latest rollout is the first thing to see: it is under way, or it went wrong. */
export function rolloutMatters({ rollout }: GroupRow): boolean {
  return rollout !== undefined && rollout.phase !== "Succeeded";
}

export function templateClass({ rollout, templatesInUse }: GroupRow, template: string): string {
  if (rollout && rollout.phase !== "Succeeded" && template === rollout.template) return "template-new";
  return `template-${templatesOldestFirst({ rollout, templatesInUse }).indexOf(template) % 4}`;
}

export function templatesOldestFirst({
  rollout,
  templatesInUse,
}: Pick<GroupRow, "rollout" | "templatesInUse">): string[] {
  const rank = (template: string): number => Number(template === rollout?.template);
  return Object.keys(templatesInUse).sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}
