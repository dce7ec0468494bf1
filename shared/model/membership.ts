import type { PipelineKey } from "../manifest/pipeline/key.ts";
import type { Duration } from "../time/duration.ts";
import type { Cause } from "./cause.ts";
import type { Canary, CheckState } from "./rollout.ts";
import type { Phase } from "./rollout-state.ts";

/** What one pipeline has asked of a group. It is in the group's record, so one compare-and-swap settles any race. */
export interface Membership {
  /** Of the pipeline's latest command. An earlier one that comes late is refused. */
  serial: number;
  /** At most one pipeline has this. */
  claim?: Claim;
  /** Until then, a schedule that would put the group to sleep is set aside. */
  wakeUntil?: number;
  /** The last release that the pipeline started here. */
  move?: Move;
}

export interface Claim {
  release: number;
  paused?: boolean;
  /** From the release's start in this group. */
  watch?: Watch;
}

export interface Move {
  release: number;
  revision: number;
  template: string;
  /** What the group ran. It differs from the way back where the release replaced another. */
  over: string;
  wayBack: { revision: number; template: string };
  /** The rollout of the release that had finished when the present one joined it. */
  finished?: Pick<Move, "revision" | "template" | "over">;
  /** What came of being sent back. */
  return?: { kind: "asked" } | { kind: "awaitsPerson" } | ({ kind: "leftAlone" } & Cause);
}

/** Judges the VMs from the end of the group's own rollout to the end of its stage. */
export interface Watch {
  ignoreFreeze?: boolean;
  canaries: Record<string, Canary>;
  checks: CheckState[];
  soak?: Soak;
  /** What the last pass found. */
  standing?: MemberStanding<"moving" | "arrived" | "soaking" | "soaked" | "failed">;
}

export interface Soak {
  for: Duration;
  soakedMs: number;
  /** The last look, if all was well then. */
  wellAt?: number;
  /** Since when it has lacked evidence, with nothing else holding it. */
  unprovenSince?: number;
  /** When its time was up. Each check must pass again after that. */
  servedAt?: number;
}

/** How a group stands with a release. Decisions read `kind` and `phase`; the rest is for people. */
export interface MemberStanding<Kind extends string> extends Cause {
  kind: Kind;
  phase: Phase;
}

export type Memberships = Record<PipelineKey, Membership>;

/** The pipeline that has the group's claim, with what it has asked. */
export function claimantOf<Given extends { claim?: object }>({
  pipelines = {},
}: {
  pipelines?: Readonly<Record<PipelineKey, Given>>;
}): [PipelineKey, Given] | undefined {
  return Object.entries(pipelines).find(([, { claim }]) => claim);
}
