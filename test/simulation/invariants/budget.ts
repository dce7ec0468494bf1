import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { type Asked, hasHealthCheck, isStateful } from "../asked.ts";
import { type Call, isDisruption, type Look, type Scene, type Watch } from "./watch.ts";

const isAsleep = ({ pool, currentAction }: VmTruth): boolean => pool !== "running" && currentAction === "NONE";

/**
 * When Drover takes a serving VM down, at most `maxUnavailable` are then down. A VM that Drover itself ordered down
 * always counts. Any other counts if the last listing that the sender read showed it down, or lacked it.
 */
export class BudgetWatch implements Watch {
  private readonly orderedDown = new Set<string>();

  /** Named VMs that Drover has been shown since they were last asked for. Any other is still to be made, and not lost. */
  private readonly shown = new Set<string>();

  constructor(private readonly scene: Scene) {}

  accepted({ instances }: Asked): void {
    for (const name of this.shown) if (!instances[name]) this.shown.delete(name);
  }

  saved({ status }: GroupRecord, look: Look | undefined): void {
    for (const { name } of look ? status.instances : [])
      if (this.scene.subject.asked.instances[name]) this.shown.add(name);
  }

  happened(entry: VmLogEntry, call: Call | undefined): void {
    const { vms, subject, violate, deletedByHand } = this.scene;
    if (!isDisruption(entry, call) || vms.get(entry.vm)?.pool !== "running") return;
    const { asked, look } = call;
    if (!look) {
      violate("the disruption budget holds", `${entry.vm} got an order without a look at the group`);
      return;
    }
    // Stopping stateless VMs with nothing said about disruption is no more than a resize.
    if (call.verb !== "applyUpdatesToInstances" && !asked.spec?.disruption && !isStateful(asked)) return;
    this.orderedDown.add(entry.vm);
    const counts = (vm: VmTruth): boolean =>
      this.orderedDown.has(vm.name) || (!this.isUp(vm) && vm.pool === "running" && look.down.has(vm.name));
    const down = [...vms.values()].filter(counts).map(({ name }) => name);
    // A group that outlives its delete is adopted as it is.
    const missing = subject.hasAccepted("group.delete") ? [] : [...deletedByHand];
    down.push(...missing.filter((name) => !vms.has(name) && look.down.has(name) && this.shown.has(name)));
    const share = asked.spec?.disruption?.maxUnavailable ?? 1;
    const size = Math.max(vms.size, look.vms.length);
    const limit = typeof share === "number" ? share : Math.max(1, Math.floor((Number.parseFloat(share) * size) / 100));
    if (vms.get(entry.vm)?.healthy && !look.down.has(entry.vm) && down.length > limit) {
      violate("the disruption budget holds", `${entry.vm} was ${entry.kind}, which left ${down.join(", ")} down`);
    }
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!vm || this.isUp(vm) || isAsleep(vm)) this.orderedDown.delete(name);
  }

  /** Without a health check, nothing tells Drover more than that a VM runs. */
  private isUp({ healthy, status }: VmTruth): boolean {
    return this.scene.subject.lately.every(hasHealthCheck) ? healthy : status === "RUNNING";
  }
}
