import type { Revision } from "../../../shared/model/rollout.ts";
import type { Phase } from "../../../shared/model/rollout-state.ts";
import type { Activity, VmStatus } from "../../../shared/model/status.ts";
import type { GroupRow } from "../replies.ts";

/** Each tone has a shape as well as a colour. */
export type Tone = "good" | "busy" | "held" | "warn" | "bad" | "idle";

export const ACTIVITY_TONES: Record<Activity, Tone> = { failed: "bad", held: "held", working: "busy", settled: "good" };

export const PHASE_TONES: Record<Phase, Tone> = {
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

export const VM_TONES = { unhealthy: "bad", changing: "busy", ready: "good", asleep: "idle" } as const;
export type VmState = keyof typeof VM_TONES;
export const VM_STATES = Object.keys(VM_TONES) as VmState[];

export function stateOf({ ready, status, health, currentAction }: VmStatus): VmState {
  if (ready) return "ready";
  // A VM that is still booting fails its health check too.
  if (currentAction !== "NONE") return "changing";
  if (["STOPPED", "TERMINATED", "SUSPENDED"].includes(status)) return "asleep";
  return status === "RUNNING" && (health === "UNHEALTHY" || health === "TIMEOUT") ? "unhealthy" : "changing";
}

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
