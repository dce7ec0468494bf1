import type { Duration } from "../../../time/duration.ts";

/** What one step of a rollout does. Every step first waits until its VMs are ready and their checks pass. */
export interface StepBehaviour {
  /** For a step that moves VMs: how many of a group of this size have the new template by its end. */
  vms?(size: number): number;
  /** `vms` are on the new template by its end. */
  label(vms: number): string;
  /** What it then waits for. */
  waitsFor: { kind: "nothing" } | { kind: "approval" } | { kind: "bake"; duration: Duration };
}
