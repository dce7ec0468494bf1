import type { ForwardRollout, Obstruction } from "../../model/rollout.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { lacksCapacity } from "../group/vm.ts";
import { hasUnpassedCheck } from "./checking.ts";
import { deadlineOf, LOOK_EVERY_MS } from "./deadline.ts";

interface Watch {
  holds: (facts: Facts, rollout: ForwardRollout) => boolean;
  inWords: string;
}

/** What can run a rollout into its deadline, and can be seen to pass. */
const OBSTRUCTIONS: Record<Obstruction, Watch> = {
  capacity: { holds: ({ vms }) => vms.some(lacksCapacity), inWords: "room for its VMs" },
  vmsDown: {
    holds: ({ vms }, { progress }) =>
      vms.some((vm) => vm.pool === "running" && !vm.ready) ||
      vms.filter((vm) => vm.ready).length < progress.counts.size,
    inWords: "VMs that were down",
  },
  checks: { holds: ({ record }, rollout) => hasUnpassedCheck(record, rollout), inWords: "its checks" },
};

export function obstructionOf(facts: Facts, rollout: ForwardRollout): Obstruction | undefined {
  // Checks hold up only a step whose VMs are all ready, and must not hide what else does.
  const kinds: Obstruction[] = rollout.settledAt === undefined ? ["capacity", "vmsDown"] : ["checks"];
  return kinds.find((kind) => OBSTRUCTIONS[kind].holds(facts, rollout));
}

/** A rollout that paused at its deadline still waits for a person, but names its cause only while that lasts. */
export function followObstruction(draft: Draft, rollout: ForwardRollout): void {
  const { hold } = rollout.controls;
  if (!hold?.obstruction) return;
  const { holds, inWords } = OBSTRUCTIONS[hold.obstruction];
  if (holds(draft, rollout)) {
    lookAgainAt(draft, draft.now + LOOK_EVERY_MS.blocked);
    return;
  }
  const message = `it paused after waiting ${deadlineOf(draft)} for ${inWords}; that is over, and it waits for drover rollout resume`;
  rollout.controls.hold = { reason: hold.reason, message };
}
