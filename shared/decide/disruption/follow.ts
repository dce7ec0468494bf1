import { durationMs, MINUTE, SECOND } from "../../manifest/duration.ts";
import { own } from "../../model/own.ts";
import type { Disruption } from "../../model/record.ts";
import { type Pass, wakeAt } from "../pass.ts";
import { inStandby, type Vm } from "../vm.ts";
import { exceeds } from "./demand.ts";
import { hookFailure, hookFor, hookQuestion, hookVerdict } from "./hooks.ts";
import { countUpdate } from "./repeats.ts";

const ASK_AGAIN_MS = 10 * SECOND;
const ASK_AFTER_FAILURE_MS = MINUTE;
const DECLINED_MS = 5 * MINUTE;
const DEFAULT_HOOK_TIMEOUT = "10m";
/** Health and boot come from two reads, and the first may be older than the restart. So a return is seen twice. */
const SECOND_LOOK_MS = 5 * SECOND;
/** How long an accepted order may show no effect before it counts as missed. */
const EFFECT_SHOWS_WITHIN_MS = 3 * MINUTE;

/** Moves each disrupted VM along as far as what was seen allows, and lets go of those that are through. */
export function followDisruptions(pass: Pass): void {
  const { record, now } = pass;
  const vms = new Map(pass.vms.map((vm) => [vm.name, vm]));
  for (const [name, disruption] of Object.entries(record.disrupted)) {
    const vm = vms.get(name);
    if (vm && !isThrough(pass, vm, disruption)) continue;
    delete record.disrupted[name];
    // A hook that keeps saying no is no progress, so that in the end it is reported.
    const wasDeclined = (own(record.declined, name)?.until ?? now) > now;
    if (!wasDeclined) record.progressAt = now;
  }
}

export function enter(disruption: Disruption, stage: Disruption["stage"], now: number): void {
  Object.assign(disruption, { stage, stageAt: now, askAt: undefined, failure: undefined });
}

/** Whether an order that shows no effect can be given again. */
export function orderHasLapsed(pass: Pass, disruption: Disruption): boolean {
  return pass.failedOrderAt === disruption.stageAt || pass.now - disruption.stageAt >= EFFECT_SHOWS_WITHIN_MS;
}

export function orderAgain(pass: Pass, disruption: Disruption): void {
  if (pass.failedOrderAt !== disruption.stageAt) disruption.misses = (disruption.misses ?? 0) + 1;
  enter(disruption, "cleared", pass.now);
}

function isThrough(pass: Pass, vm: Vm, disruption: Disruption): boolean {
  const { now, record } = pass;
  if (disruption.stage === "draining") return followDrain(pass, vm, disruption);
  if (disruption.stage === "ordered") {
    const { order } = disruption;
    if ((order === "stop" || order === "suspend") && inStandby(vm) && vm.idle) return true;
    if (isBack(vm, disruption)) {
      if (order === "update") countUpdate(record, vm.name, disruption.goal);
      enter(disruption, "warming", now);
      disruption.boot = vm.boot;
    } else if (isUnmoved(vm, disruption) && orderHasLapsed(pass, disruption)) {
      orderAgain(pass, disruption);
    }
  }
  // Someone else has put it in standby, so it will not be back.
  const isParked = inStandby(vm) && vm.idle && disruption.order !== "start" && disruption.order !== "delete";
  if (isParked) return true;
  if (disruption.stage === "warming") {
    if (!vm.ready || vm.boot !== disruption.boot) Object.assign(disruption, { stageAt: now, boot: vm.boot });
    const minReadyMs = durationMs(record.intent.spec.disruption?.minReady ?? "0s");
    const warmAt = disruption.stageAt + Math.max(minReadyMs, SECOND_LOOK_MS);
    if (vm.ready && now >= warmAt) enter(disruption, "confirming", now);
    else if (vm.ready) wakeAt(pass, warmAt);
    return disruption.stage !== "warming" && !hookFor(record, disruption);
  }
  return disruption.stage === "confirming" && followAfterHook(pass, vm, disruption);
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

function followDrain(pass: Pass, vm: Vm, disruption: Disruption): boolean {
  const { record, now } = pass;
  const verdict = askHook(pass, vm, disruption);
  if (verdict === "passed") enter(disruption, "cleared", now);
  if (verdict === "passed" || verdict === "undecided") return false;
  record.declined[vm.name] = { until: now + DECLINED_MS, message: hookFailure(pass, "before", verdict, vm) };
  if (verdict === "refused") return true;
  // A drain that timed out may be half done, so the VM is handed back through the after hook.
  enter(disruption, "confirming", now);
  return !hookFor(record, disruption);
}

function followAfterHook(pass: Pass, vm: Vm, disruption: Disruption): boolean {
  const verdict = askHook(pass, vm, disruption);
  if (verdict === "refused" || verdict === "timed out") {
    disruption.failure = hookFailure(pass, "after", verdict, vm);
    disruption.askAt = pass.now + ASK_AFTER_FAILURE_MS;
  }
  return verdict === "passed";
}

function askHook(pass: Pass, vm: Vm, disruption: Disruption): ReturnType<typeof hookVerdict> | "timed out" {
  const hook = hookFor(pass.record, disruption);
  if (!hook) return "passed";
  const answer = pass.answers[hookQuestion(vm.name)]?.[0];
  if (!answer) return "undecided";
  const verdict = hookVerdict(answer);
  if (verdict !== "undecided") return verdict;
  disruption.askAt = pass.now + ASK_AGAIN_MS;
  return pass.now - disruption.stageAt >= durationMs(hook.timeout ?? DEFAULT_HOOK_TIMEOUT) ? "timed out" : verdict;
}
