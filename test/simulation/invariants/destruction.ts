import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { SentCommand } from "../subject.ts";
import type { Scene, Watch } from "./watch.ts";

function allowsDestroying({ command, draft }: SentCommand, vm: string): boolean {
  if (!("allowDestroy" in command && command.allowDestroy)) return false;
  if (command.type === "instance.remove") return command.names.includes(vm);
  return !draft || !(vm in draft.settings);
}

/** A stateful VM is deleted only with leave, and always boots with its own disk and address. */
export class DestructionWatch implements Watch {
  private readonly scene: Scene;
  /** VMs that an accepted command lets go. A VM that is then made again needs leave of its own. */
  private readonly allowed = new Set<string>();
  private readonly named = new Set<string>();
  private readonly gone = new Set<string>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  accepted(sent: SentCommand): void {
    for (const vm of Object.keys(sent.draft?.settings ?? {})) this.named.add(vm);
    for (const vm of this.named) {
      if (!allowsDestroying(sent, vm)) continue;
      this.allowed.add(vm);
      this.gone.delete(vm);
    }
  }

  happened({ vm, kind }: VmLogEntry): void {
    if (kind === "created" && this.gone.delete(vm)) this.allowed.delete(vm);
    if (kind !== "deleted" && kind !== "abandoned") return;
    this.requireAllowDestroy(vm, `${vm} was ${kind}`);
    if (!this.scene.deletedByHand.has(vm)) this.gone.add(vm);
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (vm?.status !== "RUNNING") return;
    const hasItsState = vm.disks.data === `${name}-data` && vm.addresses["internalIPs/nic0"] === `${name}-ip`;
    if (!hasItsState) this.requireAllowDestroy(name, `${name} runs without its disk or its address`);
  }

  stateDeleted(name: string): void {
    const owner = name.replace(/-(data|ip)$/, "");
    if (owner.startsWith(`${this.scene.subject.shape.name}-`)) this.requireAllowDestroy(owner, `${name} was deleted`);
  }

  private requireAllowDestroy(vm: string, detail: string): void {
    const { subject, violate, deletedByHand } = this.scene;
    if (subject.shape.stateful && !this.allowed.has(vm) && !deletedByHand.has(vm))
      violate("nothing stateful goes without allowDestroy", detail);
  }
}
