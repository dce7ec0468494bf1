import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import { type Asked, demandAt, isStateful, permits } from "../asked.ts";
import { awake } from "../live.ts";
import type { Look, Scene, Watch } from "./watch.ts";

/** `--wait` exits 0 only once the VMs show what its command asked for, and a later command does not take that back. */
export class OutcomeWatch implements Watch {
  /** The commands that someone could still be waiting for, with the VMs as each found them. */
  private readonly open = new Map<Asked, VmTruth[]>();
  private readonly done = new Set<Asked>();

  constructor(private readonly scene: Scene) {}

  accepted(asked: Asked): void {
    this.open.set(asked, [...this.scene.vms.values()]);
  }

  saved(record: GroupRecord, look: Look | undefined): void {
    const { subject, run, violate } = this.scene;
    for (const [asked, before] of this.open) {
      const receipt = subject.receipts.get(asked.by?.command.id ?? "");
      const { state, message } = receipt ? outcomeOf(record, receipt) : { state: "working", message: "" };
      const isTakenBack = this.done.has(asked) && state === "failed" && record.status.activity !== "failed";
      if (isTakenBack && receipt?.type === "rollout.restart") {
        violate("an outcome is true", `${receipt.id} was done, and has now failed: ${message}`);
      }
      if (state === "working" || state === "held" || this.done.has(asked)) continue;
      if (state !== "done") {
        this.open.delete(asked);
        continue;
      }
      this.done.add(asked);
      const mayBeUnseen = run.hasStaleReads || subject.wasEditedSince(run.scheduler.now - 12 * MINUTE);
      const problem = look && !mayBeUnseen && permits(subject.asked, "Update") && this.unmet(asked, before, look);
      if (problem) violate("an outcome is true", `${receipt?.id} is done (${message}), though ${problem}`);
    }
  }

  private unmet(asked: Asked, before: VmTruth[], look: Look): string | undefined {
    const { subject, live } = this.scene;
    const { command } = asked.by ?? {};
    const running = awake(look.vms);
    if (command?.type === "rollout.restart") {
      const isCalledOff = subject.lately.some(({ ending }) => ending);
      const hasBooted = ({ name, startedAt, status }: VmTruth): boolean =>
        status !== "RUNNING" ||
        this.scene.vms.get(name)?.startedAt !== startedAt ||
        (startedAt ?? 0) > (asked.by?.at ?? Infinity) ||
        !running.some((vm) => vm.name === name);
      const stale = isCalledOff
        ? undefined
        : awake(before).find((vm) => vm.currentAction === "NONE" && !hasBooted(vm) && !this.hasSlept(vm));
      return stale && `${stale.name} was not restarted`;
    }
    if (command?.type === "schedule.override") {
      const isInForce =
        asked.override === subject.asked.override &&
        [look.at - MINUTE, this.scene.run.scheduler.now + MINUTE].every(
          (time) => demandAt(asked, time)?.by === "override",
        );
      const isExact = command.size !== undefined && !isStateful(subject.asked) && !live.isStateful;
      if (!isInForce || running.length === command.size) return undefined;
      return isExact || running.length > (command.size ?? Infinity) ? `${running.length} VMs run` : undefined;
    }
    const previous = subject.timeline[subject.timeline.indexOf(asked) - 1];
    const { template } = asked;
    const isLatest = template !== undefined && template !== previous?.template && template === subject.asked.template;
    const isStillNamed =
      (subject.asked.spec?.template ?? subject.asked.spec?.manager?.instanceTemplate) !== undefined &&
      !subject.asked.spec?.management?.initOnly;
    return isLatest &&
      isStillNamed &&
      !subject.wasEditedSince(Math.min(asked.since, subject.rest.at), "template") &&
      !live.templates.includes(template)
      ? `the group has ${live.templates}`
      : undefined;
  }

  /** A restart is for the VMs that run when it begins. */
  private hasSlept({ name }: VmTruth): boolean {
    return this.scene.run.simulator.vmLog.some(
      ({ vm, kind }) => vm === name && (kind === "stopped" || kind === "suspended"),
    );
  }
}
