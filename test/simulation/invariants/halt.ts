import type { UpdaterMove, VmLogEntry } from "../../../sandbox/compute/core/types.ts";
import { describeGroup } from "../../../shared/decide/views/describe.ts";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import { sameJson } from "../../../shared/model/digest.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import { type Asked, permits } from "../asked.ts";
import { members } from "../live.ts";
import { type Call, isOrder, type Scene, type Watch } from "./watch.ts";

/** For a call that is in flight, and the halt's own. */
const HALT_LANDS_WITHIN_MS = 5 * MINUTE;
const HALTS = ["rollout.pause", "group.pause"];
/** These leave a halt as it is. */
const BYSTANDERS = /^(instance\.|schedule\.|rollout\.restart)/;

/** Once a halt is reported as done, or has had time where nothing fails, the release reaches no more VMs. */
export class HaltWatch implements Watch {
  /** The command that asks for the halt, while no other could have lifted it. */
  private halt: Asked | undefined;
  /** By template, the VMs that had been given it when the halt was reported. */
  private reached: Map<string, number> | undefined;

  constructor(private readonly scene: Scene) {}

  accepted(asked: Asked): void {
    const type = asked.by?.command.type ?? "";
    const before = this.scene.subject.timeline.at(-2);
    const withdraws = before !== undefined && permits(before, "Update") && !permits(asked, "Update");
    const keepsRelease =
      type === "group.apply" && before !== undefined && sameJson(releaseIn(before), releaseIn(asked));
    if (BYSTANDERS.test(type) || keepsRelease || (this.halt && HALTS.includes(type))) return;
    this.halt = HALTS.includes(type) || withdraws ? asked : undefined;
    this.reached = undefined;
  }

  saved(record: GroupRecord): void {
    const receipt = this.scene.subject.receipts.get(this.halt?.by?.command.id ?? "");
    if (!receipt || this.reached) return;
    const isReported = HALTS.includes(receipt.type ?? "")
      ? outcomeOf(record, receipt).state === "done"
      : describeGroup(record).status.rollout?.phase === "Paused";
    if (isReported && describeGroup(record).status.rollout?.phase !== "Succeeded") this.freezeCounts();
  }

  eachMinute(): void {
    const { run } = this.scene;
    const isDue =
      this.halt && run.calmSince <= this.halt.since && run.scheduler.now - this.halt.since > HALT_LANDS_WITHIN_MS;
    if (isDue && !this.reached) this.freezeCounts();
  }

  moved({ vm, from, to }: UpdaterMove): void {
    if (from !== to) this.check(vm, to, "the updater");
  }

  happened(entry: VmLogEntry, call: Call | undefined): void {
    const isMoved = this.scene.vms.get(entry.vm)?.template !== entry.template;
    if (isOrder(entry, call) && isMoved && call.decidedAt > (this.halt?.since ?? 0))
      this.check(entry.vm, entry.template, "an order");
  }

  private check(vm: string, template: string, by: string): void {
    const { subject, approved, violate } = this.scene;
    if (!this.reached || approved.has(template) || subject.wasEditedLately("template", "resize")) return;
    const others = members(this.scene.vms.values()).filter(
      (one) => one.name !== vm && one.intendedTemplate === template,
    );
    const count = by === "an order" ? others.length + 1 : Math.max(others.length, 1);
    if (count > (this.reached.get(template) ?? 0)) violate("a halt holds", `${by} took ${vm} to ${template}`);
  }

  private freezeCounts(): void {
    this.reached = new Map();
    for (const { intendedTemplate } of this.scene.vms.values()) {
      this.reached.set(intendedTemplate, (this.reached.get(intendedTemplate) ?? 0) + 1);
    }
  }
}

/** What an apply must change to end a halt. */
function releaseIn({ spec }: Asked): unknown {
  return [spec?.template, spec?.manager?.instanceTemplate, spec?.manager?.versions, spec?.management];
}
