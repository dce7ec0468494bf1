import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import { type Order, type Scene, takesDown, type Watch } from "./watch.ts";

const isAsleep = ({ status, currentAction }: VmTruth): boolean =>
  currentAction === "NONE" && (status === "TERMINATED" || status === "SUSPENDED");

/**
 * When Drover takes a serving VM down, at most `maxUnavailable` are then down. A VM that Drover itself ordered down
 * always counts. Any other counts if the last listing that the sender read showed it down, or lacked it.
 */
export class BudgetWatch implements Watch {
  private readonly scene: Scene;
  private readonly orderedDown = new Set<string>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  happened(entry: VmLogEntry, order: Order | undefined): void {
    if (!order || !takesDown(entry)) return;
    const { vms, subject, violate, deletedByHand } = this.scene;
    this.orderedDown.add(entry.vm);
    const counts = (vm: VmTruth): boolean =>
      this.orderedDown.has(vm.name) || (!vm.healthy && !isAsleep(vm) && order.sawDown(vm.name));
    const wasUp = vms.get(entry.vm)?.healthy && !order.sawDown(entry.vm);
    const missing = [...deletedByHand].filter((name) => !vms.has(name) && order.sawDown(name));
    const down = [...vms.values()].filter(counts).map(({ name }) => name);
    // A group that outlives its delete is adopted as it is.
    if (!subject.hasAccepted("group.delete")) down.push(...missing);
    if (wasUp && down.length > subject.shape.maxUnavailable) {
      violate("the disruption budget holds", `${entry.vm} was ${entry.kind}, which left ${down.join(", ")} down`);
    }
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!vm || vm.healthy || isAsleep(vm)) this.orderedDown.delete(name);
  }
}
