import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { NamedRestart } from "../../model/restarts.ts";
import { countOf, namesOf } from "../../model/wording.ts";
import { type Candidate, type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { type Found, obstacle, waiting } from "../group/findings.ts";
import { gcloudCommand } from "../group/gcloud.ts";
import { hasOthersConfigPending } from "../group/traits.ts";
import { hasPendingSplit, hasPendingTemplate } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { updatesWaitFor } from "./blocked.ts";
import { takesOrders } from "./named-restart.ts";

/** A restart is for each VM that was running when it began, until that VM has started again. */
export function followRestart({ record: { intent }, vms }: Draft): void {
  const { restart } = intent;
  if (!restart) return;
  const running = vms.filter((vm) => vm.pool === "running");
  const began = restart.pending ?? Object.fromEntries(running.map(({ name, boot }) => [name, boot]));
  const pending = running.flatMap(({ name, boot }) => (boot && boot === own(began, name) ? [[name, boot]] : []));
  intent.restart = pending.length > 0 ? { ...restart, pending: Object.fromEntries(pending) } : undefined;
}

/** What one command still asks of one VM. */
interface Due extends Pick<NamedRestart, "action" | "at"> {
  isNamed: boolean;
}

/** Restarts of every VM and of named ones share one demand. `configs` may already say why a VM's config is pending. */
export function proposeRestart(facts: Facts, configs: Found): Demanding {
  const dues = duesByVm(facts);
  const pending = facts.vms.flatMap((vm) => {
    const all = dues.get(vm.name) ?? [];
    // The oldest names the goal, so a command that comes while an order is on its way sends no second one.
    const [first] = all.toSorted(
      (a, b) => Number(b.action === "replace") - Number(a.action === "replace") || a.at - b.at,
    );
    return first ? [{ name: vm.name, vm, first, all }] : [];
  });
  if (pending.length === 0) return { demands: [], found: {} };
  const changes = (["restart", "replace"] as const).flatMap((effect): Change[] => {
    const vms = pending.filter(({ first }) => first.action === effect).map(({ name }) => ({ name, effect }));
    return vms.length > 0
      ? [{ resource: "instances", action: "update", summary: `${effect} ${countOf(vms.length)}`, vms }]
      : [];
  });
  const blocker = updatesWaitFor(facts);
  if (blocker) return { demands: [], found: { changes, ...waiting(pending, blocker) } };

  // A restart also applies a pending config, so such a VM is left to the rules for configs.
  const isUnapplied = (vm: Vm): boolean => vm.config?.status === "UNAPPLIED";
  const explained = new Map(configs.waitingFor);
  const unexplained = pending.filter(({ vm }) => isUnapplied(vm) && !explained.has(vm.name));
  const free = pending.filter(({ vm, all }) => (isAskedByName(all) ? takesOrders(vm) : vm.idle) && !isUnapplied(vm));
  const leftToConfigs = namesOf(pending.filter(({ vm }) => isUnapplied(vm)));
  const candidates = inDisruptionOrder(facts, free).map(({ vm, first: { action, at }, all }): Candidate => {
    const least = action === "replace" ? "REPLACE" : "RESTART";
    const catchesUp = all.some(({ isNamed }) => !isNamed) && hasMorePending(facts, vm);
    const after = isAskedByName(all) ? [] : leftToConfigs;
    return { vm, goal: `${action} ${at}`, least, most: catchesUp ? "REPLACE" : least, after };
  });
  return {
    demands: [{ purpose: "restart", order: "update", candidates, count: candidates.length }],
    found: {
      changes,
      ...waiting(unexplained, "its pending config to be applied"),
      ...heldByOthers(facts, unexplained),
    },
  };
}

function isAskedByName(dues: Due[]): boolean {
  return dues.some(({ isNamed }) => isNamed);
}

function heldByOthers({ record, group }: Facts, pending: { vm: Vm }[]): Found {
  const name = pending.find(({ vm }) => hasOthersConfigPending(record, vm))?.vm.name;
  if (!name) return {};
  const apply = gcloudCommand(group, "update-instances", "--instances", name);
  const fix = `apply that first (${apply}), or call the restart off with drover rollout abort ${record.group}`;
  return obstacle("hold", "OthersConfig", `a restart would give ${name} a pending config that is not Drover's; ${fix}`);
}

function duesByVm({ record: { intent } }: Facts): Map<string, Due[]> {
  const dues = new Map<string, Due[]>();
  const add = (names: readonly string[], due: Due): void => {
    for (const name of names) dues.set(name, [...(dues.get(name) ?? []), due]);
  };
  const { restart, namedRestarts = [] } = intent;
  if (restart) add(Object.keys(restart.pending ?? {}), { action: "restart", at: restart.at, isNamed: false });
  for (const { pending, action, at } of namedRestarts) add(pending, { action, at, isNamed: true });
  return dues;
}

function hasMorePending(facts: Facts, vm: Vm): boolean {
  return hasPendingTemplate(facts, vm) || hasPendingSplit(facts.manager) || vm.config?.status === "UNAPPLIED_DELETION";
}
