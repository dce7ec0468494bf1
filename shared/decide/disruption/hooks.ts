import { nameOf } from "../../manifest/links.ts";
import type { Hook } from "../../manifest/types.ts";
import { digest } from "../../model/digest.ts";
import type { Disruption } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { Probe, WebhookBody } from "../../model/probes.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { durationMs } from "../../time/duration.ts";
import { answerNote, endpointProbe, statusOf } from "../checks/endpoint.ts";
import type { Facts } from "../group/facts.ts";
import { failsHealthCheck, type Vm } from "../group/vm.ts";

/** Bounds one pass; the rest are asked in the next. */
const MAX_HOOKS_AT_ONCE = 50;
const DEFAULT_TIMEOUT = "10m";

export function hookFor({ intent }: ReadonlyRecord, { stage }: Disruption): Hook | undefined {
  if (stage === "draining") return intent.spec.disruption?.before;
  return stage === "confirming" ? intent.spec.disruption?.after : undefined;
}

function hookQuestion(name: string): string {
  return `hook/${name}`;
}

/** Each VM is asked about alone, so that one that is busy cannot hide one that is drained. */
export function hookProbes(record: ReadonlyRecord, vms: Vm[], now: number): [string, Probe[]][] {
  const due = vms.flatMap((vm): [string, Probe[]][] => {
    const disruption = own(record.live.disrupted, vm.name);
    const hook = disruption && hookFor(record, disruption);
    if (!hook || (disruption.askAt ?? now) > now) return [];
    const phase = disruption.stage === "draining" ? "before" : "after";
    const towardsTemplate = disruption.purpose === "rollout" || disruption.purpose === "rollback";
    const body: WebhookBody = {
      id: digest([record.group, vm.name, disruption.beganAt, phase]),
      group: record.group,
      template: nameOf(towardsTemplate && phase === "before" ? disruption.goal : vm.template),
      instances: [vm.name],
      phase,
    };
    return [[hookQuestion(vm.name), [endpointProbe(hook, vm.name, body)]]];
  });
  return due.slice(0, MAX_HOOKS_AT_ONCE);
}

export function isBroken(vm: Vm): boolean {
  return vm.status !== "RUNNING" || failsHealthCheck(vm);
}

type HookFailure = "refused" | "timed out";

/** What the hook for this stage said in this pass. A stage with no hook passes. */
export function hookVerdict(
  { record, answers, now }: Facts,
  vm: Vm,
  disruption: Disruption,
): "passed" | "tooBroken" | "notAsked" | "undecided" | HookFailure {
  const hook = hookFor(record, disruption);
  if (!hook) return "passed";
  const answer = answers[hookQuestion(vm.name)]?.[0];
  if (!answer) return "notAsked";
  const status = statusOf(answer) ?? 0;
  if (status === 200) return "passed";
  if (status >= 400 && status < 500) return "refused";
  // A VM's own hook is lost with the VM, which could then never be mended or rolled back.
  const isLost = hook.http && isBroken(vm) && (status === 0 || status >= 500);
  if (isLost && disruption.stage === "draining") return "tooBroken";
  return now - disruption.stageAt >= durationMs(hook.timeout ?? DEFAULT_TIMEOUT) ? "timed out" : "undecided";
}

export function hookFailure({ answers }: Facts, phase: "before" | "after", verdict: HookFailure, { name }: Vm): string {
  const answer = answers[hookQuestion(name)]?.[0];
  return `the ${phase} hook ${verdict} for ${name}${answerNote(answer)}`;
}
