import type { Disruption } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import { MINUTE } from "../../time/duration.ts";
import type { Facts } from "../group/facts.ts";
import type { Vm } from "../group/vm.ts";

/** How long an accepted order may show no effect before it counts as missed. */
const EFFECT_SHOWS_WITHIN_MS = 3 * MINUTE;

/** The VMs on their way down or back, by name. */
export type Disrupted = Readonly<Record<string, Readonly<Disruption>>>;

export function inStage(disruption: Disruption, stage: Disruption["stage"], now: number): Disruption {
  return { ...disruption, stage, stageAt: now, askAt: undefined, failure: undefined };
}

export function hasBeenOrdered({ stage }: Disruption): boolean {
  return stage !== "steppingDown" && stage !== "draining" && stage !== "cleared";
}

/** Its after hook is to undo a drain, since it never went down. */
export function isBeingHandedBack({ stage, order, minimalAction }: Disruption): boolean {
  return stage === "confirming" && order !== "start" && minimalAction === undefined;
}

/** It has been told to stop, to suspend or to go. */
export function isDeparting({ stage, order }: Disruption): boolean {
  return stage === "ordered" && order !== "update" && order !== "start";
}

/**
 * The VMs in a hook or in `minReady`, which have time limits of their own. For a smaller size, VMs that have said no are
 * asked by turns with no break, so those would keep every other limit from running.
 */
export function vmsInOwnTime({ record: { live }, vms }: Facts): Vm[] {
  return vms.filter(({ name, ready }) => {
    const { stage = "cleared", order } = own(live.disrupted, name) ?? {};
    if (stage === "warming") return ready;
    const isAskedByTurns = order !== "update" && own(live.declined, name) !== undefined;
    return stage !== "cleared" && stage !== "ordered" && !isAskedByTurns;
  });
}

/** Whether an order that shows no effect can be given again. */
export function orderHasLapsed({ failedOrderAt, now }: Facts, { stageAt }: Disruption): boolean {
  return failedOrderAt === stageAt || now - stageAt >= EFFECT_SHOWS_WITHIN_MS;
}

/** An order that failed is no miss: only one that was accepted and did nothing. */
export function awaitingNewOrder({ failedOrderAt, now }: Facts, disruption: Disruption): Disruption {
  const misses = failedOrderAt === disruption.stageAt ? disruption.misses : (disruption.misses ?? 0) + 1;
  // A VM that could not drain itself may have recovered since.
  const stage = disruption.undrained ? "draining" : "cleared";
  return { ...inStage(disruption, stage, now), minimalAction: undefined, misses };
}
