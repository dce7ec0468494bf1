import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import { sameJson } from "../../../shared/model/digest.ts";
import { type Asked, hasPolicy, isInCharge } from "../asked.ts";
import type { Call, Scene, Watch } from "./watch.ts";

/** A stateful VM, a preserved disk or a preserved address is destroyed only with leave. */
export class DestructionWatch implements Watch {
  /** VMs that an accepted command lets go. One that is then made again needs leave of its own. */
  private readonly mayGo = new Set<string>();
  /** VMs whose disks and addresses an accepted command may have swapped or given up. */
  private readonly mayChange = new Set<string>();
  private readonly gone = new Set<string>();
  /** VMs that the updater has made, until they first come up. */
  private readonly neverUp = new Set<string>();
  /** A smaller size, or the group's deletion, chooses its VMs later. */
  private anyUnnamedMayGo = false;
  /** Disks and addresses by name, each with the last VM that held it. */
  private readonly holders = new Map<string, string>();

  constructor(private readonly scene: Scene) {}

  accepted(asked: Asked): void {
    const { command } = asked.by ?? {};
    const before = this.scene.subject.timeline.at(-2);
    if (!command || !("allowDestroy" in command && command.allowDestroy)) {
      if (command?.type === "group.apply" && !sameJson(before?.spec, asked.spec)) this.anyUnnamedMayGo = false;
      return;
    }
    const everyVm = [...this.scene.vms.keys(), ...Object.keys({ ...asked.instances, ...asked.removed })];
    const named =
      "names" in command ? command.names : "instances" in command ? Object.keys(command.instances) : everyVm;
    for (const vm of named) {
      this.mayChange.add(vm);
      if (asked.instances[vm] && command.type !== "group.delete") continue;
      this.mayGo.add(vm);
      this.gone.delete(vm);
    }
    this.anyUnnamedMayGo ||= command.type !== "instance.remove";
  }

  /** Leave ends with the work that it came with. */
  saved(): void {
    const { subject, run } = this.scene;
    const isAtRest = subject.lately.length === 1 && isInCharge(subject.asked);
    if (!isAtRest || run.hasStaleReads) return;
    this.mayGo.clear();
    this.mayChange.clear();
    this.anyUnnamedMayGo = false;
  }

  happened({ vm, kind, cause }: VmLogEntry, call: Call | undefined): void {
    const { live, deletedByHand, violate } = this.scene;
    if (kind === "created" && this.gone.delete(vm)) this.mayGo.delete(vm);
    if (kind === "created" && cause === "updater") this.neverUp.add(vm);
    if (kind !== "deleted" || deletedByHand.has(vm)) return;
    this.gone.add(vm);
    if (this.neverUp.delete(vm) && cause === "updater") return;
    if (!call || call.asked.ending === "delete" || this.mayGo.has(vm)) return;
    const isNamed = call.asked.instances[vm] !== undefined || call.asked.removed[vm] === "deleteInstance";
    const isStateful = isNamed || (hasPolicy(call.asked) && live.manager?.statefulPolicy !== undefined);
    if (isStateful && (isNamed || !this.anyUnnamedMayGo)) {
      violate("nothing stateful goes without allowDestroy", `${vm} was deleted`);
    }
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (vm?.healthy) this.neverUp.delete(name);
    for (const held of Object.values({ ...vm?.disks, ...vm?.addresses })) this.holders.set(held, name);
  }

  stateDeleted(name: string): void {
    const { subject, vms, violate } = this.scene;
    const vm = this.holders.get(name);
    // Whether the VM itself might be deleted has been judged already, and its delete rules follow from that.
    if (!vm || !vms.has(vm) || this.mayChange.has(vm)) return;
    const isPreserved = (asked: Asked): boolean =>
      JSON.stringify(asked.instances[vm] ?? {}).includes(`${name}"`) && asked.ending === undefined;
    if (subject.lately.every(isPreserved)) violate("nothing stateful goes without allowDestroy", `${name} was deleted`);
  }
}
