import { own } from "../../model/own.ts";
import { blocksVmChanges, hasPendingTemplate } from "../instances/pending.ts";
import type { Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { countOf } from "../wording.ts";
import { type Candidate, type Demand, inDisruptionOrder } from "./demand.ts";

/** Restarts each VM that was running when the restart began, unless it has started again since. */
export function decideRestart(pass: Pass): Demand[] {
  const { record } = pass;
  const { restart } = record;
  if (!restart) return [];
  const running = pass.vms.filter((vm) => vm.pool === "running");
  const began = restart.pending ?? Object.fromEntries(running.map(({ name, boot }) => [name, boot]));
  const pending = running.filter(({ name, boot }) => boot !== undefined && boot === own(began, name));
  if (pending.length === 0) {
    delete record.restart;
    return [];
  }
  restart.pending = Object.fromEntries(pending.map(({ name, boot = "" }) => [name, boot]));
  const vms = pending.map(({ name }) => ({ name, effect: "restart" as const }));
  pass.changes.push({ resource: "instances", action: "update", summary: `restart ${countOf(vms.length)}`, vms });
  if (blocksVmChanges(pass, pending)) return [];

  // A restart also applies a pending config, so such a VM is left to the rules for configs.
  const isUnapplied = (vm: Vm): boolean => vm.config?.status === "UNAPPLIED";
  for (const { name } of pending.filter(isUnapplied)) {
    if (!pass.waitingFor.has(name)) pass.waitingFor.set(name, "its pending config to be applied");
  }
  const idle = pending.filter((vm) => vm.idle && !isUnapplied(vm));
  const candidates = inDisruptionOrder(pass, idle).map((vm): Candidate => {
    const changesMore = hasPendingTemplate(pass, vm) || vm.config?.status === "UNAPPLIED_DELETION";
    return { vm, goal: `restart ${restart.at}`, least: "RESTART", most: changesMore ? "REPLACE" : "RESTART" };
  });
  return [{ purpose: "restart", order: "update", candidates, count: candidates.length }];
}
