import { ApiError, notReady } from "../core/errors.ts";
import { pathOf } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import { settle } from "../group/controller.ts";
import type { Group } from "../group/group.ts";
import { managedInstanceView, managerView } from "../group/views.ts";
import type { Call } from "./call.ts";
import { mutate, type Progress } from "./mutation.ts";

export type GroupChange = (progress: Progress) => void;

export function groupOf({ world, ref }: Call): Group {
  return world.groups.require({ ...ref, collection: "instanceGroupManagers" });
}

/** A change to an existing group. `prepare` checks it and returns what carries it out. */
export function mutateGroup(call: Call, prepare: (group: Group) => GroupChange, verb = call.verb): Json {
  const { world, ref } = call;
  return mutate(call, {
    target: ref,
    verb,
    prepare() {
      const group = groupOf(call);
      if (group.onDeleted) throw notReady(pathOf(group.ref));
      const change = prepare(group);
      return {
        targetId: group.id,
        apply(progress) {
          if (world.faults.takeStaleRead(group.key)) rememberAnswers(group, call.version === "beta");
          const specBefore = group.spec;
          change(progress);
          if (group.spec !== specBefore) {
            group.fingerprint = world.random.fingerprint();
            group.autoscaler?.lookSoon();
          }
          settle(group);
        },
      };
    },
  });
}

function rememberAnswers(group: Group, beta: boolean): void {
  const instances = [...group.vms.values()].map((vm) => ({ ref: vm.ref, view: managedInstanceView(vm) }));
  group.staleAnswers = { manager: managerView(group, beta), instances };
}

export function takeStaleAnswer<Read extends keyof Group["staleAnswers"]>(
  call: Call,
  group: Group,
  read: Read,
): Group["staleAnswers"][Read] {
  if (call.truthful) return undefined;
  const answer = group.staleAnswers[read];
  group.staleAnswers[read] = undefined;
  return answer;
}

export function checkManualResize(group: Group): void {
  if (group.hasAcceptedRequest) throw new ApiError(400, "A group with an accepted resize request cannot be resized.");
  if (!group.autoscaler?.isActive) return;
  if (group.ref.kind === "zones" && group.world.switches.zonalResizeUnderAutoscalerAccepted) return;
  throw new ApiError(
    412,
    "Resizing of autoscaled managed instance groups is not allowed. Turn the autoscaler off first.",
  );
}
