export type Invariant =
  | "no accepted command is lost"
  | "nothing stateful goes without allowDestroy"
  | "the disruption budget holds"
  | "no VM goes down undrained"
  | "no VM restarts twice for one change"
  | "no change is sent twice"
  | "a bad template stays within its step"
  | "a gate holds"
  | "a pause holds"
  | "a good release is not blamed"
  | "every event is published"
  | "a handler throws only when a port fails"
  | "each group converges"
  | "each group goes quiet";

export class Violation extends Error {
  readonly invariant: Invariant;

  constructor(invariant: Invariant, detail: string) {
    super(`${invariant}: ${detail}`);
    this.invariant = invariant;
  }
}
