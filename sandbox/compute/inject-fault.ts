import type { ActiveFault, FaultOf } from "./core/faults.ts";
import type { Group } from "./group/group.ts";
import { autoheals } from "./group/health.ts";
import { restart, reviewHealth } from "./group/lifecycle.ts";
import { logEvent, templateNameOf, type Vm } from "./group/vm.ts";
import type { World } from "./group/world.ts";

function vmNamed(world: World, { group, vm }: { group: string; vm: string }): Vm {
  const found = world.groupAt(group)?.vms.get(vm);
  if (!found) throw new Error(`${group} has no VM named ${vm}`);
  return found;
}

/** A VM that is not running, or is in the middle of an action, is left alone. */
function crash(vm: Vm, heal: FaultOf<"crash-vm">["heal"]): void {
  const { instance } = vm;
  if (instance?.status !== "RUNNING" || vm.step) return;
  vm.cause = "fault";
  logEvent(vm, "crashed");
  if (heal === "restart" || !autoheals(vm.group)) {
    restart(vm, instance);
    return;
  }
  instance.crashed = true;
  reviewHealth(vm);
}

function forceHealth(vm: Vm, healthy: boolean | undefined): void {
  vm.forcedHealth = healthy === undefined ? undefined : { healthy, template: templateNameOf(vm) };
  if (!vm.abandoned) reviewHealth(vm);
}

function loseSignalUntil(group: Group, until: number): void {
  group.signalLostUntil = until;
  for (const vm of group.vms.values()) reviewHealth(vm);
}

function groupNamed(world: World, key: string): Group {
  const group = world.groupAt(key);
  if (!group) throw new Error(`There is no group ${key}`);
  return group;
}

function clearFaults(world: World): void {
  world.faults.clear();
  for (const group of world.groups.all()) {
    group.staleAnswers = {};
    if (group.signalLostUntil > world.clock.now) loseSignalUntil(group, 0);
  }
  for (const vm of world.vms.all()) if (vm.forcedHealth) forceHealth(vm, undefined);
}

export function injectFault(world: World, fault: ActiveFault): void {
  if (fault.type === "crash-vm") crash(vmNamed(world, fault), fault.heal);
  else if (fault.type === "vm-health") forceHealth(vmNamed(world, fault), fault.healthy);
  else if (fault.type === "health-signal-loss") {
    loseSignalUntil(groupNamed(world, fault.group), world.clock.now + fault.seconds * 1000);
  } else if (fault.type === "clear") clearFaults(world);
  else world.faults.add(fault);
}
