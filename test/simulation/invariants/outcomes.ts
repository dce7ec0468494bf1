import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import { type Asked, demandAt, isStateful, permits } from "../asked.ts";
import { EDIT_LANDS_WITHIN_MS } from "../colleague.ts";
import { configShortfall } from "../expected.ts";
import { awake } from "../live.ts";
import type { Look, Scene, Watch } from "./watch.ts";

/** `--wait` exits 0 only once the VMs show what its command asked for, and a later command does not take that back. */
export class OutcomeWatch implements Watch {
  /** The commands that someone could still be waiting for, with the VMs as each found them. */
  private readonly open = new Map<Asked, VmTruth[]>();
  private readonly done = new Set<Asked>();
  /** The overrides whose size the group has been seen to have. */
  private readonly sized = new Set<Asked>();

  constructor(private readonly scene: Scene) {}

  accepted(asked: Asked): void {
    // The last release kept no note of whether an override was met.
    if (asked.by?.command.type === "schedule.override" && !this.scene.run.deployment.isUpgraded) return;
    this.open.set(asked, [...this.scene.vms.values()]);
  }

  saved(record: GroupRecord, look: Look | undefined): void {
    const { subject, run, violate } = this.scene;
    for (const [asked, before] of this.open) {
      const receipt = subject.receipts.get(asked.by?.command.id ?? "");
      if (look && receipt?.type === "schedule.override" && this.hasSize(asked, look)) this.sized.add(asked);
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
    const { command } = asked.by ?? {};
    switch (command?.type) {
      case "rollout.restart":
        return this.unrestarted(asked, before, look);
      case "schedule.override":
        return this.wrongSize(asked, look);
      case "instance.put":
      case "instance.edit":
        return this.wrongConfig(asked, Object.keys(command.instances));
      case "instance.remove":
        return this.wrongConfig(asked, command.names);
      default:
        return this.wrongTemplate(asked);
    }
  }

  private unrestarted(asked: Asked, before: VmTruth[], look: Look): string | undefined {
    const { subject, vms } = this.scene;
    if (subject.lately.some(({ ending }) => ending)) return undefined;
    const running = awake(look.vms);
    const hasBooted = ({ name, startedAt, status }: VmTruth): boolean =>
      status !== "RUNNING" ||
      vms.get(name)?.startedAt !== startedAt ||
      (startedAt ?? 0) > (asked.by?.at ?? Infinity) ||
      !running.some((vm) => vm.name === name);
    const stale = awake(before).find((vm) => vm.currentAction === "NONE" && !hasBooted(vm) && !this.hasSlept(vm));
    return stale && `${stale.name} was not restarted`;
  }

  private wrongSize(asked: Asked, look: Look): string | undefined {
    const { subject, run } = this.scene;
    if (asked.override !== subject.asked.override) return undefined;
    const isInForce = [look.at - MINUTE, run.scheduler.now + MINUTE].every(
      (time) => demandAt(asked, time)?.by === "override",
    );
    if (!isInForce) return this.sized.has(asked) ? undefined : "the group never had its size";
    return this.hasSize(asked, look) ? undefined : `${awake(look.vms).length} VMs run`;
  }

  private hasSize({ override }: Asked, look: Look): boolean {
    const { subject, live } = this.scene;
    const { size, min } = override ?? {};
    const running = awake(look.vms).length;
    // No override adds a stateful VM.
    const least = isStateful(subject.asked) || live.isStateful ? 0 : (size ?? min ?? 0);
    return running >= least && running <= (size ?? Infinity);
  }

  private wrongConfig(asked: Asked, names: string[]): string | undefined {
    const { subject } = this.scene;
    const isLatest = asked.statements === subject.asked.statements && subject.isManaged;
    const mayHaveDrifted = subject.wasEditedSince(asked.since - EDIT_LANDS_WITHIN_MS, "config", "deleteVm", "resize");
    return isLatest && !mayHaveDrifted ? configShortfall(this.scene, names) : undefined;
  }

  private wrongTemplate(asked: Asked): string | undefined {
    const { subject, live } = this.scene;
    const previous = subject.timeline[subject.timeline.indexOf(asked) - 1];
    const { template } = asked;
    const { spec } = subject.asked;
    const isLatest = template !== undefined && template !== previous?.template && template === subject.asked.template;
    const isStillNamed =
      (spec?.template ?? spec?.manager?.instanceTemplate) !== undefined && !spec?.management?.initOnly;
    const mayHaveDrifted = subject.wasEditedSince(Math.min(asked.since, subject.rest.at), "template");
    const isMissing = isLatest && isStillNamed && !mayHaveDrifted && !live.templates.includes(template);
    return isMissing ? `the group has ${live.templates}` : undefined;
  }

  /** A restart is for the VMs that run when it begins. */
  private hasSlept({ name }: VmTruth): boolean {
    return this.scene.run.simulator.vmLog.some(
      ({ vm, kind }) => vm === name && (kind === "stopped" || kind === "suspended"),
    );
  }
}
