import { CLOCK_SKEW_MS } from "../../shared/decide/calls/action.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import type { Dice } from "./dice.ts";

/** How likely each fault is, for one message or one port call. */
export interface FaultRates {
  lostMessage: number;
  repeatedMessage: number;
  lateMessage: number;
  crash: number;
  stall: number;
  portError: number;
  writeConflict: number;
  computeError: number;
  /** Mutations are few and matter most, so they and the saves around them get extra faults. */
  aroundMutation: number;
  /** A function stalls just after it has saved an action, and before it sends it. */
  stalledSender: number;
  /** A mutation takes effect, and is answered with a server error. */
  lostReply: number;
  webhookTrouble: number;
  /** A search for an operation by its request id misses one that exists. */
  missedOperation: number;
  /** Not a chance: how far one function's clock may be from the true time, either way. */
  clockErrorMs: number;
}

export const NO_FAULTS: FaultRates = {
  lostMessage: 0,
  repeatedMessage: 0,
  lateMessage: 0,
  crash: 0,
  stall: 0,
  portError: 0,
  writeConflict: 0,
  computeError: 0,
  aroundMutation: 0,
  stalledSender: 0,
  lostReply: 0,
  webhookTrouble: 0,
  missedOperation: 0,
  clockErrorMs: 0,
};

/** Each seed leaves some faults out and turns others up, since one kind of fault can hide another. */
export function drawFaultRates(dice: Dice): FaultRates {
  // A call is sent again while its first try still runs only if the reply is lost and the operation is missed too.
  const missedOperation = dice.pick([0, 1]);
  return {
    lostMessage: dice.pick([0, 0.1, 0.5, 1]),
    repeatedMessage: dice.pick([0, 0.1, 0.4]),
    lateMessage: dice.pick([0, 0.1, 0.4]),
    crash: dice.pick([0, 0.005, 0.02]),
    stall: dice.pick([0, 0.005, 0.02]),
    portError: dice.pick([0, 0.01, 0.05]),
    writeConflict: dice.pick([0, 0.05, 0.2]),
    computeError: dice.pick([0, 0.01, 0.05]),
    aroundMutation: dice.pick([0, 0.15, 0.4]),
    stalledSender: dice.pick([0, 0.3]),
    lostReply: missedOperation / 2,
    webhookTrouble: dice.pick([0, 0.2]),
    missedOperation,
    clockErrorMs: dice.pick([0, 0, CLOCK_SKEW_MS / 2]),
  };
}

/** One delay for each copy of a message that arrives. Different delays reorder messages. */
export function deliveryDelays(dice: Dice, faultRates: FaultRates, mayBeLost: boolean): number[] {
  if (mayBeLost && dice.chance(faultRates.lostMessage)) return [];
  const delay = (): number => dice.between(1, dice.chance(faultRates.lateMessage) ? dice.pick([1, 15]) * MINUTE : 200);
  return dice.chance(faultRates.repeatedMessage) ? [delay(), delay()] : [delay()];
}
