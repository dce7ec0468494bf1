import { notFound } from "../core/errors.ts";
import { pathOf } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import { destroyInstance } from "../group/instance.ts";
import { noticeLoss } from "../group/lifecycle.ts";
import { eraseVm } from "../group/membership.ts";
import { instanceView } from "../group/views.ts";
import { type Instance, logEvent, type Vm } from "../group/vm.ts";
import type { Call, Routes } from "./call.ts";
import { itemsFor, listOf } from "./listing.ts";
import { mutate } from "./mutation.ts";

function instanceAt({ world, ref }: Call): { vm: Vm; instance: Instance } {
  const vm = world.vms.require(ref);
  if (!vm.instance) throw notFound(pathOf(ref));
  return { vm, instance: vm.instance };
}

function get(call: Call): Json {
  const { vm, instance } = instanceAt(call);
  return instanceView(vm, instance);
}

function list(call: Call): Json {
  const existing = itemsFor(call, call.world.vms).flatMap((vm) =>
    vm.instance ? [{ ref: vm.ref, vm, instance: vm.instance }] : [],
  );
  return listOf(call, "instance", existing, ({ vm, instance }) => instanceView(vm, instance));
}

/** A change made to the instance itself, which its group did not ask for. */
function mutateInstance(call: Call, verb: string, change: (vm: Vm, instance: Instance) => void): Json {
  return mutate(call, {
    target: call.ref,
    verb,
    prepare() {
      const { vm, instance } = instanceAt(call);
      return {
        targetId: vm.id,
        apply() {
          vm.cause = "api";
          change(vm, instance);
          noticeLoss(vm);
        },
      };
    },
  });
}

function stop(vm: Vm, instance: Instance): void {
  logEvent(vm, "stopped");
  instance.status = "TERMINATED";
  instance.stoppedAt = vm.group.world.clock.now;
}

function remove(vm: Vm): void {
  logEvent(vm, "deleted");
  if (vm.abandoned) eraseVm(vm);
  else destroyInstance(vm);
}

export const instanceRoutes: Routes = {
  "GET instances": list,
  "GET instances/*": get,
  "POST instances/*/stop": (call) => mutateInstance(call, "stop", stop),
  "DELETE instances/*": (call) => mutateInstance(call, "delete", remove),
};
