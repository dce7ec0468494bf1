import type { Disruption } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import { durationMs, MINUTE, SECOND } from "../../time/duration.ts";
import { answerNote } from "../checks/endpoint.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { earlierLeaders, roleOf } from "../group/roles.ts";
import { inStandby, isBroken, type Vm } from "../group/vm.ts";
import { exceeds } from "../group/vm-action.ts";
import { hookAnswer, hookFailure, hookFor, hookVerdict, timeoutOf } from "./hooks.ts";
import { answersLeaderCheck, canHandOver, hasHandedOver, isMeantToMend } from "./leader.ts";
import { countUpdate } from "./repeats.ts";
import { awaitingNewOrder, hasBeenOrdered, inStage, orderHasLapsed } from "./stage.ts";

const ASK_AGAIN_MS = 10 * SECOND;
const ASK_AFTER_FAILURE_MS = MINUTE;
/** A handover takes a while to show, and a second request could begin another. */
const STEP_DOWN_AGAIN_MS = 20 * SECOND;
const HANDOVER_LOOK_MS = 2 * SECOND;
const DECLINED_MS = 5 * MINUTE;
/** Time enough to send an order, though only the tick wakes the group. */
const FOUND_DEAD_MS = 3 * MINUTE;
/** Health and boot come from two reads, and the first may be older than the restart. So a return is seen twice. */
const SECOND_LOOK_MS = 5 * SECOND;

/** Moves each disrupted VM along as far as what was seen allows, and lets go of those whose disruption is over. */
export function followDisruptions(draft: Draft): void {
  const { record, now } = draft;
  const { disrupted, declined } = record.live;
  const vms = new Map(draft.vms.map((vm) => [vm.name, vm]));
  for (const [name, disruption] of Object.entries(disrupted)) {
    const vm = vms.get(name);
    const next = vm && follow(draft, vm, disruption);
    if (next) {
      disrupted[name] = next;
      continue;
    }
    delete disrupted[name];
    // A hook that keeps saying no is no progress, so that in the end it is reported.
    const wasDeclined = (own(declined, name)?.until ?? now) > now;
    if (!wasDeclined) record.status.progressAt = now;
  }
}

/** Each of these gives the disruption as it now stands, or undefined once it is over. */
function follow(draft: Draft, vm: Vm, disruption: Disruption): Disruption | undefined {
  if (disruption.stage !== "draining" && isParked(vm, disruption)) return undefined;
  if (tookLeadWhileDrained(draft, vm, disruption)) return putOff(draft, vm, disruption);
  switch (disruption.stage) {
    case "steppingDown":
      return followStepDown(draft, vm, disruption);
    case "draining":
      return followDrain(draft, vm, disruption);
    case "cleared":
      return disruption.undrained && mayHaveRecovered(draft, vm, disruption)
        ? inStage(disruption, "draining", draft.now)
        : disruption;
    case "ordered":
      return followOrder(draft, vm, disruption);
    case "warming":
      return followWarming(draft, vm, disruption);
    case "confirming":
      return followAfterHook(draft, vm, disruption);
  }
}

/** It is in standby and will not be back, whoever put it there. */
function isParked(vm: Vm, { order }: Disruption): boolean {
  return inStandby(vm) && vm.idle && order !== "start" && order !== "delete";
}

/** For a VM that could not drain itself. Where only its hook showed that, the finding stands for a while. */
function mayHaveRecovered(facts: Facts, vm: Vm, { undrained, purpose, stageAt }: Disruption): boolean {
  if (isBroken(vm)) return false;
  if (undrained === "broken" || !isMeantToMend(facts, purpose, vm)) return true;
  if (roleOf(facts, vm)) return answersLeaderCheck(facts, vm);
  return vm.health !== undefined || facts.now - stageAt >= FOUND_DEAD_MS;
}

/** It could go on only after a handover, which may be its second. */
function tookLeadWhileDrained(facts: Facts, vm: Vm, { stage, order }: Disruption): boolean {
  const { record } = facts;
  if ((stage !== "draining" && stage !== "cleared") || order === "start") return false;
  const isNewLeader = canHandOver(facts, vm) && !earlierLeaders(record).includes(vm.name);
  return isNewLeader && record.intent.spec.disruption?.leader?.stepDown !== undefined;
}

/** Each handover interrupts the cluster's clients, so a VM that keeps taking the lead is seldom asked for another. */
function putOff(draft: Draft, { name }: Vm, disruption: Disruption): Disruption | undefined {
  const { declined } = draft.record.live;
  const wait = own(declined, name) ? "1h" : "5m";
  const message = `${name} took the lead before it could go down, and is left up for ${wait}; if the cluster prefers it as leader, change that`;
  declined[name] = { until: draft.now + durationMs(wait), message };
  return handedBack(draft, disruption);
}

/**
 * Only the leader check can show a handover, so no answer to `stepDown` is final. The timeout runs from the start of the
 * disruption, so that it also stops a VM that takes the lead back between two looks.
 */
function followStepDown(draft: Draft, vm: Vm, disruption: Disruption): Disruption | undefined {
  const { record, now } = draft;
  const hook = hookFor(record, disruption);
  if (!hook || hasHandedOver(draft, vm)) return disruption;
  if ((disruption.askAt ?? now) > now) return disruption;
  const answer = hookAnswer(draft, vm);
  if (now - disruption.beganAt >= durationMs(timeoutOf(hook))) {
    const what = roleOf(draft, vm) === "leader" ? `${vm.name} did not step down` : `no VM took over from ${vm.name}`;
    const message = `${what} within ${timeoutOf(hook)}${answerNote(answer)}`;
    record.live.declined[vm.name] = { until: now + DECLINED_MS, message };
    return handedBack(draft, disruption);
  }
  if (answer) lookAgainAt(draft, now + HANDOVER_LOOK_MS);
  return { ...disruption, askAt: now + (answer ? STEP_DOWN_AGAIN_MS : ASK_AGAIN_MS) };
}

function followDrain(draft: Draft, vm: Vm, disruption: Disruption): Disruption | undefined {
  const { record, now } = draft;
  const verdict = hookVerdict(draft, vm, disruption);
  if (verdict === "notAsked") return disruption;
  if (verdict === "undecided") return { ...disruption, askAt: now + ASK_AGAIN_MS };
  if (verdict === "passed") return { ...inStage(disruption, "cleared", now), undrained: undefined };
  if (verdict === "tooBroken") {
    return { ...inStage(disruption, "cleared", now), undrained: isBroken(vm) ? "broken" : "noServer" };
  }
  record.live.declined[vm.name] = { until: now + DECLINED_MS, message: hookFailure(draft, "before", verdict, vm) };
  // A drain that timed out may be half done, so the VM is handed back through the after hook.
  return verdict === "timed out" || disruption.owesAfterHook ? throughAfterHook(draft, disruption) : undefined;
}

function followOrder(draft: Draft, vm: Vm, disruption: Disruption): Disruption | undefined {
  // A refresh may leave no sign on the VM, so one that was never carried out would pass for done.
  const hasFailed = draft.failedOrderAt === disruption.stageAt && isUnmoved(vm, disruption);
  if (!hasFailed && isBack(vm, disruption) && roleOf(draft, vm) !== "unknown") {
    if (disruption.order === "update") countUpdate(draft.record.live, vm.name, disruption.goal);
    return followWarming(draft, vm, { ...inStage(disruption, "warming", draft.now), boot: vm.boot });
  }
  if (!isUnmoved(vm, disruption) || !orderHasLapsed(draft, disruption)) return disruption;
  // The first look after a stop may come late, and one read must not be enough to forget a sleeper.
  if (disruption.order === "stop" || disruption.order === "suspend") draft.record.live.stopOrderedAt = draft.now;
  return awaitingNewOrder(draft, disruption);
}

function followWarming(draft: Draft, vm: Vm, disruption: Disruption): Disruption | undefined {
  const { record, now } = draft;
  const isSteady = vm.ready && vm.boot === disruption.boot;
  const warming = isSteady ? disruption : { ...disruption, stageAt: now, boot: vm.boot };
  if (!vm.ready) return warming;
  const minReadyMs = durationMs(record.intent.spec.disruption?.minReady ?? "0s");
  const warmAt = warming.stageAt + Math.max(minReadyMs, SECOND_LOOK_MS);
  if (now >= warmAt) return throughAfterHook(draft, warming);
  lookAgainAt(draft, warmAt);
  return warming;
}

function followAfterHook(facts: Facts, vm: Vm, disruption: Disruption): Disruption | undefined {
  const verdict = hookVerdict(facts, vm, disruption);
  if (verdict === "passed" || verdict === "tooBroken") return undefined;
  if (verdict === "notAsked") return disruption;
  if (verdict === "undecided") return { ...disruption, askAt: facts.now + ASK_AGAIN_MS };
  return { ...disruption, failure: hookFailure(facts, "after", verdict, vm), askAt: facts.now + ASK_AFTER_FAILURE_MS };
}

/** For a VM that is no longer wanted. One that was drained and never ordered is handed back through the after hook. */
export function handedBack(facts: Facts, disruption: Disruption): Disruption | undefined {
  if (hasBeenOrdered(disruption)) return disruption;
  const isOwed = facts.record.intent.spec.disruption?.before || disruption.owesAfterHook;
  return isOwed && disruption.order !== "start" ? throughAfterHook(facts, disruption) : undefined;
}

/** Undefined where there is no after hook to ask. */
function throughAfterHook({ record, now }: Facts, disruption: Disruption): Disruption | undefined {
  const confirming = inStage(disruption, "confirming", now);
  return hookFor(record, confirming) && confirming;
}

/** A VM in an autohealing loop is never idle, so an order to leave is judged by its pool alone. */
function isUnmoved(vm: Vm, { order, boot }: Disruption): boolean {
  if (order === "update") return vm.idle && vm.boot === boot;
  if (order === "start") return vm.idle && inStandby(vm);
  return order === "delete" ? vm.pool !== "leaving" : vm.pool === "running";
}

function isBack(vm: Vm, { order, boot, minimalAction = "NONE" }: Disruption): boolean {
  if (!vm.ready || (order !== "update" && order !== "start")) return false;
  if (order === "start" || vm.boot !== boot) return true;
  return !exceeds(minimalAction, "REFRESH") && (vm.config?.status ?? "EFFECTIVE") === "EFFECTIVE";
}
