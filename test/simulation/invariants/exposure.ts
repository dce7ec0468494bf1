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

  constructor(scene: Scene) {
    this.scene = scene;
  }

  happened({ vm, kind, template, cause, time }: VmLogEntry): void {
    if (kind === "deleted" || this.exposed.get(vm) !== template) this.exposed.delete(vm);
    const isOutside =
      cause === "autohealing" || cause === "autoscaler" || (cause === "resize" && time < this.outsideResizeUntil);
    const isNewTemplate = kind === "created" || this.scene.vms.get(vm)?.template !== template;
    if (!isBad(template) || kind === "deleted" || isOutside || !isNewTemplate) return;
    this.exposed.set(vm, template);
    const reached = [...this.exposed].filter(([, other]) => other === template).map(([name]) => name);
    if (reached.length > this.scene.subject.shape.canary) {
      this.scene.violate("a bad template stays within its step", `${template} is on ${reached.join(", ")}`);
    }
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!vm) this.exposed.delete(name);
  }
}
