import { nameOf } from "../manifest/links.ts";
import { type Cause, causeOf } from "./cause.ts";
import type { DeepReadonly } from "./readonly.ts";
import type {
  EndedRollout,
  ForwardRollout,
  ReadonlyRollout,
  ReturningRollout,
  Revision,
  Rollback,
  Rollouts,
  Strategy,
} from "./rollout.ts";

// Questions about a rollout's state. Each answers for every state, so the compiler points here when one is added.

/** What people are shown. */
export type Phase =
  | "Progressing"
  | "AwaitingApproval"
  | "Paused"
  | "Frozen"
  | "Asleep"
  | "RollingBack"
  | "Succeeded"
  | "RolledBack"
  | "Failed";

export const PAUSED_BY_USER = { reason: "PausedByUser", message: "paused until drover rollout resume" };

type StandingKind = (ForwardRollout | ReturningRollout)["standing"]["kind"];

const PHASES: Record<StandingKind, Phase> = {
  moving: "Progressing",
  halting: "Progressing",
  preparing: "Progressing",
  gate: "AwaitingApproval",
  paused: "Paused",
  notPermitted: "Paused",
  blocked: "Paused",
  frozen: "Frozen",
  asleep: "Asleep",
  stalled: "Failed",
};

export function phaseOf(rollout: ReadonlyRollout): { phase: Phase } & Cause {
  switch (rollout.state) {
    case "pending":
    case "direct": {
      const standing = rollout.state === "direct" ? rollout.standing : undefined;
      if (standing) return { phase: PHASES[standing.kind], ...causeOf(standing) };
      return { phase: "Progressing", reason: "Starting", message: `starting on ${nameOf(rollout.template)}` };
    }
    case "forward":
      return { phase: PHASES[rollout.standing.kind], ...causeOf(rollout.standing) };
    case "returning": {
      const { standing, rollback } = rollout;
      const phase = rollback && PHASES[standing.kind] === "Progressing" ? "RollingBack" : PHASES[standing.kind];
      return { phase, ...causeOf(standing) };
    }
    case "ended":
      return { phase: rollout.result.kind === "success" ? "Succeeded" : "RolledBack", ...causeOf(rollout.result) };
  }
}

export function isActive<Given extends ReadonlyRollout>(
  rollout: Given | undefined,
): rollout is Exclude<Given, DeepReadonly<EndedRollout>> {
  return rollout !== undefined && rollout.state !== "ended";
}

export function hasSucceeded(rollout: ReadonlyRollout | undefined): boolean {
  return rollout?.state === "ended" && rollout.result.kind === "success";
}

/** Whether a rollout is under way, and the group's versions have been changed for it. */
export function hasBegun({ current, begun }: DeepReadonly<Rollouts>): boolean {
  return isActive(current) && begun === true;
}

/** Undefined until a pass has chosen it. */
export function strategyOf(rollout: ReadonlyRollout | undefined): Strategy | undefined {
  switch (rollout?.state) {
    case undefined:
    case "pending":
      return undefined;
    case "direct":
      return "direct";
    case "forward":
    case "returning":
    case "ended":
      return rollout.strategy;
  }
}

/** Why the rollout is being rolled back, or was. */
export function rollbackOf(rollout: ReadonlyRollout | undefined): Rollback | undefined {
  switch (rollout?.state) {
    case undefined:
    case "pending":
    case "direct":
    case "forward":
      return undefined;
    case "returning":
      return rollout.rollback;
    case "ended":
      return rollout.result.kind === "success" ? undefined : rollout.result;
  }
}

/** Whether the release was judged bad, and then paused or rolled back. */
export function hasFailed(rollout: ReadonlyRollout | undefined): boolean {
  return (
    rollbackOf(rollout)?.kind === "failure" || (isActive(rollout) && rollout.controls.hold?.blamesRelease === true)
  );
}

export function wasTakenBack({ blamed, outcome }: DeepReadonly<Revision>): boolean {
  return blamed === true || ["Failed", "Aborted", "Undone"].includes(outcome);
}

/** What the last pass found it doing. Undefined once it has ended. */
export function standingOf(rollout: ReadonlyRollout | undefined): StandingKind | undefined {
  switch (rollout?.state) {
    case undefined:
    case "ended":
      return undefined;
    case "pending":
      return "moving";
    case "direct":
      return rollout.standing?.kind ?? "moving";
    case "forward":
    case "returning":
      return rollout.standing.kind;
  }
}

export function isHeld(rollout: ReadonlyRollout): boolean {
  const standing = standingOf(rollout);
  return standing !== undefined && standing !== "moving" && standing !== "gate" && standing !== "stalled";
}
