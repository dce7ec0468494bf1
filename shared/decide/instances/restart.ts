import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import { countOf } from "../../model/wording.ts";
import { type Candidate, type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { type Found, waiting } from "../group/findings.ts";
import { hasPendingSplit, hasPendingTemplate } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { updatesWaitFor } from "./blocked.ts";

/** A restart is for each VM that was running when it began, until that VM has started again. */
export function followRestart({ record: { intent }, vms }: Draft): void {
  const { restart } = intent;
  if (!restart) return;
  const running = vms.filter((vm) => vm.pool === "running");
  const began = restart.pending ?? Object.fromEntries(running.map(({ name, boot }) => [name, boot]));
  const pending = running.flatMap(({ name, boot }) => (boot && boot === own(began, name) ? [[name, boot]] : []));
  intent.restart = pending.length > 0 ? { ...restart, pending: Object.fromEntries(pending) } : undefined;
}

/** `configs` may already say more exactly why a VM's config is pending. */
export function proposeRestart(facts: Facts, configs: Found): Demanding {
  const { restart } = facts.record.intent;
  if (!restart) return { demands: [], found: {} };
  const pending = facts.vms.filter(({ name }) => own(restart.pending, name) !== undefined);
  const vms = pending.map(({ name }) => ({ name, effect: "restart" as const }));
  const changes: Change[] = [
    { resource: "instances", action: "update", summary: `restart ${countOf(vms.length)}`, vms },
  ];
  const blocker = updatesWaitFor(facts);
  if (blocker) return { demands: [], found: { changes, ...waiting(pending, blocker) } };

  // A restart also applies a pending config, so such a VM is left to the rules for configs.
  const isUnapplied = (vm: Vm): boolean => vm.config?.status === "UNAPPLIED";
  const explained = new Map(configs.waitingFor);
  const unexplained = pending.filter((vm) => isUnapplied(vm) && !explained.has(vm.name));
  const idle = pending.filter((vm) => vm.idle && !isUnapplied(vm));
  const candidates = inDisruptionOrder(facts, idle).map((vm): Candidate => {
    const changesMore =
      hasPendingTemplate(facts, vm) || hasPendingSplit(facts.manager) || vm.config?.status === "UNAPPLIED_DELETION";
    return { vm, goal: `restart ${restart.at}`, least: "RESTART", most: changesMore ? "REPLACE" : "RESTART" };
  });
  return {
    demands: [{ purpose: "restart", order: "update", candidates, count: candidates.length }],
    found: { changes, ...waiting(unexplained, "its pending config to be applied") },
  };
}
