import { nameOf } from "../../manifest/links.ts";
import { nearest } from "../../manifest/nearest.ts";
import { announce } from "../../model/base-record.ts";
import type { Cause } from "../../model/cause.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { repairsFailures } from "../../model/repairs.ts";
import { type NamedRestart, PAST_TENSE } from "../../model/restarts.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { configLosses, preservedOn, stateOnUpdate } from "../group/losses.ts";
import { isPaused } from "../group/permissions.ts";
import { hasPendingSplit, hasPendingTemplate } from "../group/versions.ts";
import { inStandby, type Vm } from "../group/vm.ts";
import { updatesWaitFor } from "./blocked.ts";

// What is done is read off the VM's own timestamps, so commands need no order among themselves: one start answers
// every restart that was published before it.

/** Far more than can end between two looks of a wait. */
const FAILURES_KEPT = 20;

type Request = DeepReadonly<Pick<NamedRestart, "action" | "at" | "pending" | "begun">>;
type Unfit = Cause & { name: string };

/** Drops each VM that shows what was asked, and gives up on each that cannot have it. */
export function followNamedRestarts(draft: Draft): void {
  const { intent } = draft.record;
  const followed = (intent.namedRestarts ?? []).map((one) => (one.pending.length > 0 ? follow(draft, one) : one));
  const failures = followed.filter(({ pending, missed }) => pending.length === 0 && missed).slice(-FAILURES_KEPT);
  const kept = followed.filter((one) => one.pending.length > 0 || failures.includes(one));
  intent.namedRestarts = kept.length > 0 ? kept : undefined;
}

function follow(draft: Draft, request: NamedRestart): NamedRestart {
  const { owed, unfit } = sortOut(draft, request);
  const missed = causeFor(unfit);
  if (!missed) return { ...request, pending: namesOf(owed), begun: true };
  // One that was accepted while Compute could not be read is turned away whole, as its review would have done.
  const left = request.begun ? unfit : [...unfit, ...owed];
  const message = `${listOf(namesOf(left))} will not be ${PAST_TENSE[request.action]}: ${missed.message}`;
  const cause = { reason: missed.reason, message };
  announce(draft.record, draft.now, { type: "instances.skipped", ...cause, instances: namesOf(left) });
  return { ...request, pending: request.begun ? namesOf(owed) : [], missed: request.missed ?? cause };
}

export function namedRestartRefusal(facts: Facts, request: Request): Cause | undefined {
  return causeFor(sortOut(facts, request).unfit);
}

function causeFor(unfit: Unfit[]): Cause | undefined {
  const messages = unfit.slice(0, 10).map(({ message }) => message);
  return unfit[0] && { reason: unfit[0].reason, message: messages.join("\n") };
}

/** The VMs that are still to have it, and those that cannot. The rest are done. */
function sortOut(facts: Facts, request: Request): { owed: Vm[]; unfit: Unfit[] } {
  const members = new Map(facts.vms.filter(({ pool }) => pool !== "leaving").map((vm) => [vm.name, vm]));
  const owed: Vm[] = [];
  const unfit: Unfit[] = [];
  for (const name of request.pending) {
    const vm = members.get(name);
    // Compute may put another name in a stateless VM's place.
    const isDone = vm ? shows(vm, request) : request.begun && request.action === "replace";
    if (isDone) continue;
    const cause = vm ? whyNot(facts, vm, request) : notAMember(name, [...members.keys()], request);
    if (cause) unfit.push({ name, ...cause });
    else if (vm) owed.push(vm);
  }
  return { owed, unfit };
}

function shows({ startedAt = 0, createdAt = 0 }: Vm, { action, at }: Request): boolean {
  return (action === "replace" ? createdAt : startedAt) > at;
}

function notAMember(name: string, members: string[], { begun }: Request): Cause {
  if (begun) return { reason: "UnknownVm", message: `${name} has left the group` };
  const meant = nearest(name, members);
  const hint = meant ? `did you mean ${meant}?` : `it has ${listOf(members) || "none"}`;
  return { reason: "UnknownVm", message: `the group has no VM ${name}; ${hint}` };
}

function whyNot(facts: Facts, vm: Vm, { action }: Request): Cause | undefined {
  // To resume is not to restart, though it counts as a start.
  if (inStandby(vm) || vm.action === "RESUMING") {
    return { reason: "Asleep", message: `${vm.name} is in standby; ask again once it runs` };
  }
  if (action === "replace") return undefined;
  const { record, manager } = facts;
  const fix = `use drover instance replace ${record.group} ${vm.name}`;
  if (vm.idle && vm.status === "TERMINATED" && manager && !repairsFailures(manager)) {
    return { reason: "NotRunning", message: `${vm.name} has stopped, and a restart does not start it; ${fix}` };
  }
  // What is pending while a template moves says nothing of what will be when the VM's turn comes.
  const more = takesOrders(vm) && !updatesWaitFor(facts) ? beyondRestart(facts, vm) : undefined;
  return more === undefined ? undefined : { reason: "MoreThanRestart", message: `${more}; to allow that, ${fix}` };
}

/** Compute gives a VM all that is pending for it, whatever the update was ordered for. */
function beyondRestart(facts: Facts, vm: Vm): string | undefined {
  if (hasPendingTemplate(facts, vm) || hasPendingSplit(facts.manager)) {
    return `a restart may also move ${vm.name} off ${nameOf(vm.template)}, which can replace it`;
  }
  const lost = vm.config?.status === "UNAPPLIED_DELETION" ? configLosses(vm, {}) : [];
  return lost.length > 0 ? `a restart would also give up ${listOf(lost)}, as its config was removed` : undefined;
}

/** A VM that never became healthy may be the very one that someone wants restarted. */
export function takesOrders(vm: Vm): boolean {
  return vm.idle || vm.action === "VERIFYING";
}

/** What the sender should know: what it costs, and what it waits for. */
export function namedRestartCaveat(facts: Facts, request: Request): string | undefined {
  const { owed } = sortOut(facts, request);
  const owedNames = new Set(namesOf(owed));
  const done = request.pending.filter((name) => !owedNames.has(name));
  const blocker = isPaused(facts.record) ? "drover resume" : updatesWaitFor(facts);
  const notes = [
    ...(done.length > 0 ? [`for ${listOf(done)} that has happened since this was sent, and is not repeated`] : []),
    ...(request.action === "replace" && owed.length > 0 ? replacementNotes(facts, owed) : []),
    ...(blocker && owed.length > 0 ? [`it waits for ${blocker}`] : []),
  ];
  return notes.join("; ") || undefined;
}

function replacementNotes(facts: Facts, vms: Vm[]): string[] {
  const givenUp = vms.flatMap((vm) => (vm.config ? configLosses(vm, stateOnUpdate(vm)) : []));
  const kept = vms.flatMap(preservedOn).flatMap(({ label }) => (givenUp.includes(label) ? [] : label));
  const behind = updatesWaitFor(facts) ? [] : vms.filter((vm) => hasPendingTemplate(facts, vm));
  return [
    kept.length > 0
      ? `that keeps ${listOf(kept)}, and loses the data on any other disk`
      : "nothing is preserved, so that loses the data on every disk that the template made",
    ...(givenUp.length > 0 ? [`a pending config gives up ${listOf(givenUp)}`] : []),
    ...(behind.length > 0 ? [`${listOf(namesOf(behind))} will get the group's template`] : []),
  ];
}
