import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/types.ts";
import type { SentCommand, Subject } from "../subject.ts";
import type { Scene, Watch } from "./watch.ts";

/** Whether anyone has yet sent a command with `allowDestroy` that covers this VM. */
export function mayDestroy({ sent }: Subject, vm: string): boolean {
  const named = sent.findIndex(({ draft }) => draft && vm in draft.settings);
  const covers = ({ command, draft }: SentCommand): boolean => {
    if (!("allowDestroy" in command && command.allowDestroy)) return false;
    if (command.type === "instance.remove") return command.names.includes(vm);
    return !draft || !(vm in draft.settings);
  };
  return sent.slice(Math.max(named, 0)).some(covers);
}

/** A stateful VM is deleted only with leave, and always boots with its own disk and address. */
export class DestructionWatch implements Watch {
  private readonly scene: Scene;

  constructor(scene: Scene) {
    this.scene = scene;
  }

  happened({ vm, kind }: VmLogEntry): void {
    if (kind === "deleted" || kind === "abandoned") this.requireLeave(vm, `${vm} was ${kind}`);
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (vm?.status !== "RUNNING") return;
    const hasItsState = vm.disks.data === `${name}-data` && vm.addresses["internalIPs/nic0"] === `${name}-ip`;
    if (!hasItsState) this.requireLeave(name, `${name} runs without its disk or its address`);
  }

  private requireLeave(vm: string, detail: string): void {
    const { subject, violate } = this.scene;
    if (subject.shape.stateful && !mayDestroy(subject, vm))
      violate("nothing stateful goes without allowDestroy", detail);
  }
}
