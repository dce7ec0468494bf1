export const INVARIANTS = [
  "no accepted command is lost",
  "no change is sent twice",
  "a failing call backs off",
  "every event is published",
  "the journal has everything once",
  "a handler throws only when a port fails",
  "each group converges",
  "each group goes quiet",
  // Keep
  "state is preserved before its VM goes",
  "nothing stateful goes without allowDestroy",
  "no VM goes unless a size asks for it",
  "a sleep leaves a VM serving",
  "no VM gets a template that cannot work",
  "a template lasts as long as it is needed",
  "the disruption budget holds",
  "no VM goes down undrained",
  "no VM restarts twice for one change",
  "the leader goes last",
  // Contain
  "a bad template stays within its step",
  "a gate holds",
  "the updater moves only what a step names",
  "a freeze holds",
  "approved VMs run first",
  "a good release is not blamed",
  // Halt and Only
  "a halt holds",
  "a pause holds",
  "the policies hold",
  // Truth
  "status is true",
  "an outcome is true",
  "a named VM starts again",
  "trouble is reported",
  "windows act on time",
  // Pipelines
  "stages pass in order",
  "maxParallel holds",
  "a pipeline replaces no other rollout",
  "a failed release goes back, and nothing else does",
  "a release ends or says what it waits for",
] as const;

export type Invariant = (typeof INVARIANTS)[number];

export class Violation extends Error {
  readonly invariant: Invariant;

  constructor(invariant: Invariant, detail: string) {
    super(`${invariant}: ${detail}`);
    this.invariant = invariant;
  }
}
