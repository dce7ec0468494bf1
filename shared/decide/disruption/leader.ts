import type { Cause } from "../../model/cause.ts";
import type { Purpose } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import { vmsNamedForRestart } from "../../model/restarts.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import { answerNote } from "../checks/endpoint.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle, waiting } from "../group/findings.ts";
import { leadersOf, leadsAlone, roleAnswer, roleOf } from "../group/roles.ts";
import { inStandby, isBroken, type Vm } from "../group/vm.ts";
import type { Candidate, Demand } from "./demand.ts";
import type { Disrupted } from "./stage.ts";

// In a cluster with a leader: when no VM may go down, when it is the leader's turn, and whether it hands over first.

const UNTIL_THEN = "so no working VM goes down until that changes, or disruption.leader is removed";

/** Why no working VM may go down, and what that VM is then waiting for. */
export interface Doubt extends Cause {
  waitingFor: string;
}

/** Undefined if what the cluster says lets this VM go down. One that is broken may always be fixed. */
export function doubtAbout(facts: Facts, demand: Demand, vm: Vm): Doubt | undefined {
  const { record, vms } = facts;
  if (!record.intent.spec.disruption?.leader || demand.order === "start" || isBroken(vm)) return undefined;
  const others = vms.filter((other) => other !== vm && other.pool === "running");
  if (others.length === 0) return undefined;

  const leaders = leadersOf(facts);
  if (leaders.length > 1) {
    const message = `${listOf(namesOf(leaders))} each say that they lead, ${UNTIL_THEN}`;
    return { reason: "SeveralLeaders", message, waitingFor: "the cluster to have one leader" };
  }
  const silent = vms.filter((one) => one.ready && isSilent(facts, one) && !isInHand(record.live.disrupted, one.name));
  if (leaders.length === 1 && (isToBeMended(facts, demand, vm) || holdsUpRestarts(facts, demand, vm, silent)))
    return undefined;
  if (silent.length > 0) {
    const said = silent.map((one) => `${one.name}${answerNote(roleAnswer(facts, one))}`);
    const advice = leaders.length === 1 ? adviceIfHung(facts, demand, silent) : "";
    const message = `disruption.leader.check has neither a 200 nor a 503 from ${listOf(said, 2)}, ${UNTIL_THEN}${advice}`;
    return { reason: "LeaderUnknown", message, waitingFor: `${listOf(namesOf(silent), 3)} to answer the leader check` };
  }
  if (leaders.length === 1 || hasGivenUpLeader(facts, demand)) return undefined;
  const message = `no VM says that it leads, ${UNTIL_THEN}`;
  return { reason: "NoLeader", message, waitingFor: "the cluster to have a leader" };
}

/** A restart waits for a rollout to end, so it helps there only if the rollout is still to take that VM. */
function mayRestartNow({ purpose, candidates }: Demand, vm: Vm): boolean {
  return purpose !== "rollout" || candidates.some((one) => one.vm === vm);
}

function adviceIfHung({ record }: Facts, demand: Demand, [hung, ...others]: Vm[]): string {
  if (!hung || others.length > 0 || !mayRestartNow(demand, hung)) return "";
  return `; if it has hung, run drover instance restart ${record.group} ${hung.name}`;
}

/** Those of these VMs that the cluster lets go now, and what the others wait for. */
export function allowedByCluster(
  facts: Facts,
  demand: Demand,
  candidates: Candidate[],
  disrupted: Disrupted,
): { allowed: Candidate[]; found: Found } {
  const allowed: Candidate[] = [];
  const waits: Found[] = [];
  // Any working VM may be about to take over from it.
  const handingOver = Object.keys(disrupted).find((name) => disrupted[name]?.stage === "steppingDown");
  for (const candidate of candidates) {
    const { vm } = candidate;
    const doubt = doubtAbout(facts, demand, vm);
    const ahead = aheadOfLeader(facts, demand, vm, disrupted);
    if (doubt) waits.push(obstacle("wait", doubt.reason, doubt.message), waiting([vm], doubt.waitingFor));
    else if (ahead.length > 0) waits.push(waiting([vm], `its turn as the leader, after ${listOf(ahead)}`));
    else if (handingOver && demand.order !== "start" && !isBroken(vm))
      waits.push(waiting([vm], `${handingOver} to hand over as leader`));
    else allowed.push(candidate);
  }
  return { allowed, found: combine(...waits) };
}

/** Drover is taking it down, or has done and is waiting for it. */
function isInHand(disrupted: Disrupted, name: string): boolean {
  return (own(disrupted, name)?.order ?? "start") !== "start";
}

function isSilent(facts: Facts, vm: Vm): boolean {
  return (roleOf(facts, vm) ?? "unknown") === "unknown";
}

/** An error from the VM itself gives it no role, but shows that its server is there. */
export function answersLeaderCheck(facts: Facts, vm: Vm): boolean {
  return !isSilent(facts, vm) || roleAnswer(facts, vm)?.kind === "vmReply";
}

/** A VM that gives no answer cannot wait for one when this change is its cure. */
function isToBeMended(facts: Facts, { purpose, candidates }: Demand, vm: Vm): boolean {
  const isOnlyForSilent = candidates.every((one) => isSilent(facts, one.vm));
  return isSilent(facts, vm) && (isOnlyForSilent || isMeantToMend(facts, purpose, vm));
}

/** Its own drain has silenced it, and the restarts of the others that are silent wait for its place in the budget. */
function holdsUpRestarts(facts: Facts, demand: Demand, vm: Vm, silent: Vm[]): boolean {
  const { intent, live } = facts.record;
  const named = vmsNamedForRestart(intent);
  const isWaiting = (one: Vm): boolean => named.includes(one.name) && mayRestartNow(demand, one);
  return isInHand(live.disrupted, vm.name) && isSilent(facts, vm) && silent.every(isWaiting);
}

/** It is going back from a release, or someone has named it for a restart, which any change that takes it down gives it. */
export function isMeantToMend({ record }: Facts, purpose: Purpose, { name }: Vm): boolean {
  return purpose === "rollback" || vmsNamedForRestart(record.intent).includes(name);
}

/** A cluster that is going to sleep can elect nobody once half of it is down. */
function hasGivenUpLeader(facts: Facts, demand: Demand): boolean {
  if (demand.order === "update") return false;
  if (demand.order === "delete") return leavesNoVm(facts, demand);
  const { record, vms } = facts;
  const left = vms.filter((vm) => vm.pool === "running" && !isInHand(record.live.disrupted, vm.name));
  // The group's own standby pool is no part of the cluster, but a VM with a config is, whoever stopped it.
  const members = vms.filter(
    (vm) => vm.pool === "running" || record.live.asleep.includes(vm.name) || (inStandby(vm) && vm.config),
  );
  return left.length * 2 <= members.length;
}

function leavesNoVm({ vms }: Facts, { order, count }: Demand): boolean {
  return order !== "update" && count >= vms.filter((vm) => vm.pool === "running").length;
}

/**
 * The VMs that must be through before this one, if it leads: the others that the demand may take, and any that are on
 * their way down or back. A leader that is broken waits for none, since it may be what keeps them from going.
 */
function aheadOfLeader(facts: Facts, { order, candidates }: Demand, vm: Vm, disrupted: Disrupted): string[] {
  if (order === "start" || roleOf(facts, vm) !== "leader" || isBroken(vm)) return [];
  const inHand = Object.keys(disrupted).filter((name) => isInHand(disrupted, name));
  const { after = [] } = candidates.find((one) => one.vm === vm) ?? {};
  const others = new Set([...inHand, ...candidates.map((one) => one.vm.name), ...after]);
  others.delete(vm.name);
  return [...others];
}

/** For a VM that is taken and not yet ordered: it now leads, or it is held while a broken or hung VM could be fixed. */
export function losesItsTurn(facts: Facts, demand: Demand, vm: Vm): boolean {
  const { disrupted } = facts.record.live;
  if (aheadOfLeader(facts, demand, vm, disrupted).length > 0) return true;
  const awaitsRepair = (other: Candidate): boolean =>
    (isBroken(other.vm) || isToBeMended(facts, demand, other.vm)) && !own(disrupted, other.vm.name);
  return doubtAbout(facts, demand, vm) !== undefined && demand.candidates.some(awaitsRepair);
}

export function mustStepDown(facts: Facts, demand: Demand, vm: Vm): boolean {
  const { record } = facts;
  if (!record.intent.spec.disruption?.leader?.stepDown || demand.order === "start") return false;
  return canHandOver(facts, vm) && !leavesNoVm(facts, demand);
}

/** It is a working VM that leads alone, and a follower that stays up could take over. */
export function canHandOver(facts: Pick<Facts, "record" | "vms" | "answers">, vm: Vm): boolean {
  const isSuccessor = (other: Vm): boolean =>
    roleOf(facts, other) === "follower" && !isBroken(other) && !isInHand(facts.record.live.disrupted, other.name);
  return leadsAlone(facts, vm) && !isBroken(vm) && facts.vms.some(isSuccessor);
}

export function hasHandedOver(facts: Facts, vm: Vm): boolean {
  return roleOf(facts, vm) !== "leader" && leadersOf(facts).length === 1;
}
