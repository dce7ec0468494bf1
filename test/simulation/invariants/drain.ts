import type { VmLogEntry } from "../../../sandbox/compute/core/types.ts";
import type { WebhookBody } from "../../../shared/model/probes.ts";
import { type Order, type Scene, takesDown, type Watch } from "./watch.ts";

/** Drover takes a serving VM down only between a pass of its `before` hook and a pass of its `after` hook. */
export class DrainWatch implements Watch {
  private readonly scene: Scene;
  private readonly drained = new Set<string>();
  private readonly questionsPassed = new Set<string>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  /** Like a real hook, it acts once on each question, however often that is asked. */
  hookPassed({ id, phase, instances }: WebhookBody): void {
    if (this.questionsPassed.has(id)) return;
    this.questionsPassed.add(id);
    for (const vm of instances) {
      if (phase === "before") this.drained.add(vm);
      else this.drained.delete(vm);
    }
  }

  happened(entry: VmLogEntry, order: Order | undefined): void {
    const { subject, vms, violate } = this.scene;
    if (!subject.shape.hooks || !order || !takesDown(entry) || this.drained.has(entry.vm)) return;
    if (vms.get(entry.vm)?.healthy && !order.sawDown(entry.vm)) {
      violate("no VM goes down undrained", `${entry.vm} was ${entry.kind} before its hook had passed`);
    }
  }
}
