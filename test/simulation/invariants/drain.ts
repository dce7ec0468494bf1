import type { VmLogEntry } from "../../../sandbox/compute/core/types.ts";
import type { WebhookBody } from "../../../shared/model/probes.ts";
import { type Call, isDisruption, type Scene, type Watch } from "./watch.ts";

/** Drover takes a serving VM down only between a pass of its `before` hook and a pass of its `after` hook. */
export class DrainWatch implements Watch {
  private readonly drained = new Set<string>();
  private readonly questionsPassed = new Set<string>();

  constructor(private readonly scene: Scene) {}

  /** Like a real hook, it acts once on each question, however often that is asked. */
  hookPassed({ id, phase, instances }: WebhookBody): void {
    if ((phase !== "before" && phase !== "after") || this.questionsPassed.has(id)) return;
    this.questionsPassed.add(id);
    for (const vm of instances) {
      if (phase === "before") this.drained.add(vm);
      else this.drained.delete(vm);
    }
  }

  happened(entry: VmLogEntry, call: Call | undefined): void {
    const { subject, vms, violate } = this.scene;
    if (!isDisruption(entry, call) || this.drained.has(entry.vm)) return;
    // A VM that was taken into a wave before there was a hook goes without.
    if (![call.asked, ...subject.lately].every(({ spec }) => spec?.disruption?.before)) return;
    const before = call.look?.vms.find(({ name }) => name === entry.vm);
    if (vms.get(entry.vm)?.healthy && before?.pool === "running" && !call.look?.down.has(entry.vm)) {
      violate("no VM goes down undrained", `${entry.vm} was ${entry.kind} before its hook had passed`);
    }
  }
}
