import { nameOf } from "../../manifest/links.ts";
import type { Hook } from "../../manifest/types.ts";
import { digest } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import type { Answer, Probe, WebhookBody } from "../../model/probes.ts";
import type { Disruption, GroupRecord } from "../../model/record.ts";
import { whyTurnedAway } from "../checks/turned-away.ts";
import type { Snapshot } from "../observed.ts";
import type { Vm } from "../vm.ts";

/** Bounds one pass; the rest are asked in the next. */
const MOST_HOOKS_AT_ONCE = 50;

export function hookFor({ intent }: GroupRecord, { stage }: Disruption): Hook | undefined {
  if (stage === "draining") return intent.spec.disruption?.before;
  return stage === "confirming" ? intent.spec.disruption?.after : undefined;
}

export function hookQuestion(name: string): string {
  return `hook/${name}`;
}

/** Each VM is asked about alone, so that one that is busy cannot hide one that is drained. */
export function hookProbes(record: GroupRecord, vms: Vm[], now: number): [string, Probe[]][] {
  const due = vms.flatMap((vm): [string, Probe[]][] => {
    const disruption = own(record.disrupted, vm.name);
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
    return [[hookQuestion(vm.name), [{ kind: "webhook", url: hook.webhook, body }]]];
  });
  return due.slice(0, MOST_HOOKS_AT_ONCE);
}

export function hookVerdict(answer: Answer): "passed" | "refused" | "undecided" {
  if (answer.kind !== "http") return "undecided";
  if (answer.status === 200) return "passed";
  return answer.status >= 400 && answer.status < 500 ? "refused" : "undecided";
}

export function hookFailure(
  { answers }: Pick<Snapshot, "answers">,
  phase: "before" | "after",
  verdict: "refused" | "timed out",
  { name }: Vm,
): string {
  return `the ${phase} hook ${verdict} for ${name}${whyTurnedAway(answers[hookQuestion(name)]?.[0])}`;
}
