import { nameOf } from "../../manifest/links.ts";
import type { Hook } from "../../manifest/types.ts";
import { digest } from "../../model/digest.ts";
import type { Disruption } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { Answer, Probe, WebhookBody } from "../../model/probes.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { type Duration, durationMs } from "../../time/duration.ts";
import { answerNote, endpointProbe, statusOf } from "../checks/endpoint.ts";
import type { Facts } from "../group/facts.ts";
import type { Snapshot } from "../group/observed.ts";
import { earlierLeaders, isAsLastSeen, leadersOf, leadsAlone, roleOf } from "../group/roles.ts";
import { isBroken, type Vm } from "../group/vm.ts";
import { answersLeaderCheck, canHandOver, isMeantToMend } from "./leader.ts";
import { isBeingHandedBack } from "./stage.ts";

/** Bounds one pass; the rest are asked in the next. */
const MAX_HOOKS_AT_ONCE = 50;
const DEFAULT_TIMEOUT = "10m";

type Phase = Exclude<WebhookBody["phase"], "check" | "leader">;

const PHASES: Partial<Record<Disruption["stage"], Phase>> = {
  steppingDown: "stepDown",
  draining: "before",
  confirming: "after",
};

export function hookFor({ intent }: ReadonlyRecord, { stage }: Disruption): Hook | undefined {
  const { leader, before, after } = intent.spec.disruption ?? {};
  const phase = PHASES[stage];
  return phase && { stepDown: leader?.stepDown, before, after }[phase];
}

export function timeoutOf(hook: Hook): Duration {
  return hook.timeout ?? DEFAULT_TIMEOUT;
}

function hookQuestion(name: string): string {
  return `hook/${name}`;
}

/** Undefined unless one of the VM's hooks was called in this pass. */
export function hookAnswer({ answers }: Facts, { name }: Vm): Answer | undefined {
  return answers[hookQuestion(name)]?.[0];
}

/** Each VM is asked about alone, so that one that is busy cannot hide one that is drained. */
export function hookProbes(record: ReadonlyRecord, snapshot: Snapshot, now: number): [string, Probe[]][] {
  const due = snapshot.vms.flatMap((vm): [string, Probe[]][] => {
    const disruption = own(record.live.disrupted, vm.name);
    const hook = disruption && hookFor(record, disruption);
    const phase = disruption && PHASES[disruption.stage];
    if (!hook || !phase || (disruption.askAt ?? now) > now) return [];
    if (!isBeingHandedBack(disruption) && !suitsRole(record, snapshot, vm, phase)) return [];
    const towardsTemplate = disruption.purpose === "rollout" || disruption.purpose === "rollback";
    const body: WebhookBody = {
      id: digest([record.group, vm.name, disruption.beganAt, phase]),
      group: record.group,
      template: nameOf(towardsTemplate && phase !== "after" ? disruption.goal : vm.template),
      instances: [vm.name],
      phase,
    };
    return [[hookQuestion(vm.name), [endpointProbe(hook, vm.name, body)]]];
  });
  return due.slice(0, MAX_HOOKS_AT_ONCE);
}

/** `snapshot` has this pass's answers to the leader check. */
function suitsRole(record: ReadonlyRecord, snapshot: Snapshot, vm: Vm, phase: Phase): boolean {
  switch (phase) {
    case "stepDown":
      // A command or a change in the cluster that no pass has seen may have called the handover off.
      return (
        canHandOver({ ...snapshot, record }, vm) &&
        record.status.generation === record.generation &&
        isAsLastSeen(record, snapshot)
      );
    case "before":
      // One that has just taken the lead may no longer be next.
      return roleOf(snapshot, vm) !== "leader" || earlierLeaders(record).includes(vm.name);
    case "after":
      return !leadsAlone(snapshot, vm);
  }
}

type HookFailure = "refused" | "timed out";

/** What the hook for this stage said in this pass. A stage with no hook passes, and a leader has nobody to catch up with. */
export function hookVerdict(
  facts: Facts,
  vm: Vm,
  disruption: Disruption,
): "passed" | "tooBroken" | "notAsked" | "undecided" | HookFailure {
  const { record, now } = facts;
  const hook = hookFor(record, disruption);
  const isAfterOfLeader = disruption.stage === "confirming" && leadsAlone(facts, vm);
  if (!hook || (isAfterOfLeader && !isBeingHandedBack(disruption))) return "passed";
  const answer = hookAnswer(facts, vm);
  if (!answer) return "notAsked";
  const status = statusOf(answer) ?? 0;
  // The hook of a leader that is handed back may be a test that only a follower can pass.
  if (status === 200 || (isAfterOfLeader && status >= 400)) return "passed";
  if (status >= 400 && status < 500) return "refused";
  // A VM's own hook is lost with the VM, which could then never be mended or rolled back.
  const isOverdue = now - disruption.stageAt >= durationMs(timeoutOf(hook));
  const isDead = isOverdue && isMeantToMend(facts, disruption.purpose, vm) && showsNoServer(facts, vm, answer);
  const isLost = hook.http && (isDead || (isBroken(vm) && (status === 0 || status >= 500)));
  if (isLost && (disruption.stage === "draining" || awaitsAnotherDrain(facts, vm, disruption))) return "tooBroken";
  return isOverdue ? "timed out" : "undecided";
}

/** Silence alone may be a firewall's. But a firewall refuses no connection, and would keep the leader silent too. */
function showsNoServer(facts: Facts, vm: Vm, answer: Answer): boolean {
  if (answer.kind !== "noData") return false;
  if (roleOf(facts, vm)) return !answersLeaderCheck(facts, vm) && leadersOf(facts).length === 1;
  return vm.health === undefined && answer.nothingListens === true;
}

/** It is being handed back after a drain that timed out: it has had no order, and is still wanted. */
function awaitsAnotherDrain({ record }: Facts, vm: Vm, disruption: Disruption): boolean {
  return isBeingHandedBack(disruption) && own(record.live.declined, vm.name) !== undefined;
}

export function hookFailure(facts: Facts, phase: Phase, verdict: HookFailure, vm: Vm): string {
  const answer = hookAnswer(facts, vm);
  const { before } = facts.record.intent.spec.disruption ?? {};
  const mayBeBroken = before?.http && answer?.kind === "noData" && vm.health === undefined;
  const advice = mayBeBroken ? "; if its server is gone, add a health check or remove the hooks" : "";
  return `the ${phase} hook ${verdict} for ${vm.name}${answerNote(answer)}${advice}`;
}
