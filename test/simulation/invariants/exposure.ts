import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/types.ts";
import { isBad } from "../subject.ts";
import type { Scene, Watch } from "./watch.ts";

/**
 * A bad template never passes the first step, so it may be on no more VMs than that step names. A VM that Google
 * repairs or adds takes whatever template the group has at that moment, which is not Drover's order.
 */
export class ExposureWatch implements Watch {
  /** Until then, a new VM may be the work of a colleague's resize. */
  outsideResizeUntil = 0;
  private readonly scene: Scene;
  /** The bad template that Drover or its updater put on each VM. */
  private readonly exposed = new Map<string, string>();

  /** Members that a colleague's resize added, until they are created. */
  private readonly addedFromOutside = new Set<string>();
  private readonly members = new Set<string>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  happened({ vm, kind, template, cause }: VmLogEntry): void {
    if (kind === "deleted" || this.exposed.get(vm) !== template) this.exposed.delete(vm);
    const isOutside = cause === "autohealing" || cause === "autoscaler" || this.addedFromOutside.delete(vm);
    const isNewTemplate = kind === "created" || this.scene.vms.get(vm)?.template !== template;
    if (!isBad(template) || kind === "deleted" || isOutside || !isNewTemplate) return;
    this.exposed.set(vm, template);
    const reached = [...this.exposed].filter(([, other]) => other === template).map(([name]) => name);
    if (reached.length > this.scene.subject.shape.canary) {
      this.scene.violate("a bad template stays within its step", `${template} is on ${reached.join(", ")}`);
    }
  }

  changed(name: string, vm: VmTruth | undefined, time: number): void {
    if (!this.members.has(name) && time < this.outsideResizeUntil) this.addedFromOutside.add(name);
    this.members.add(name);
    if (!vm) this.exposed.delete(name);
  }
}
