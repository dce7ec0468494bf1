import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import { type Asked, demandAt, isStateful, permits } from "../asked.ts";
import { awake } from "../live.ts";
import { type Scene, Stopwatch, type Watch } from "./watch.ts";

/** Longer than an operation, a boot, `minReady` and a hook's pause between two questions. */
const IDLE_LIMIT_MS = 6 * MINUTE;

/** Only such a command repairs a size that has drifted: an apply outside a pause, or an override while it lasts. */
const asksForSize = ({ by, paused }: Asked, isOverridden: boolean): boolean =>
  by?.command.type === "group.apply" ? !paused : isOverridden && by?.command.type === "schedule.override";

/** Where nothing fails, a window or an override is never kept waiting: until its size is reached, something is moving. */
export class WindowWatch implements Watch {
  private readonly idle = new Stopwatch();
  private stirred = false;

  constructor(private readonly scene: Scene) {}

  called(): void {
    this.stirred = true;
  }

  happened({ cause }: { cause: string }): void {
    this.stirred ||= cause !== "autohealing";
  }

  eachMinute(): void {
    const { run, subject, vms, live, violate } = this.scene;
    const { asked } = subject;
    const { now } = run.scheduler;
    const demand = demandAt(asked, now);
    const running = awake(vms.values());
    const isMissed = (size: number): boolean =>
      // Any more than `targetSize` are the updater's surge.
      Math.min(running.length, live.manager?.targetSize ?? 0) > size ||
      (running.length < size && !isStateful(asked) && !live.isStateful);
    const mayAct = permits(asked, "Update") && !asked.ending && (demand?.by === "override" || !asked.paused);
    const isLate =
      demand?.size !== undefined && mayAct && run.isCalm && !this.stirred && isMissed(demand.size) && !this.isExcused();
    this.stirred = false;
    if (this.idle.hasRunFor(IDLE_LIMIT_MS, isLate, now)) {
      violate("windows act on time", `${demand?.by} asks for ${demand?.size} VMs, and ${running.length} run`);
    }
  }

  /** VMs that are down use up the budget, a refusal says why, and drift that is only reported lasts until the next window. */
  private isExcused(): boolean {
    const { subject, vms, live, run, cluster } = this.scene;
    const { asked, record } = subject;
    const hasBudget = asked.spec?.disruption !== undefined || isStateful(asked) || live.isStateful;
    const isAnyDown =
      run.hasVmFaults ||
      Object.keys(asked.instances).some((name) => !vms.has(name)) ||
      awake(vms.values()).some((vm) => !vm.healthy || vm.currentAction !== "NONE");
    let openedAt = run.scheduler.now;
    const isOverridden = demandAt(asked, openedAt)?.by === "override";
    const { since = 0 } = subject.timeline.findLast((one) => asksForSize(one, isOverridden)) ?? {};
    while (openedAt > since && demandAt(asked, openedAt)) openedAt -= MINUTE;
    const isDrift =
      (asked.spec?.management?.drift === "report" || asked.paused) && subject.wasEditedSince(openedAt - 2 * MINUTE);
    const mustWait = !live.manager || this.cannotStop() || this.awaitsRelease() || (hasBudget && isAnyDown);
    // The sleepers of an orphan are nobody's to wake, and may deny its cluster a majority.
    const lacksMajority = subject.timeline.some(({ ending }) => ending === "orphan") && !cluster.hasQuorum();
    const isHeldByCluster = asked.spec?.disruption?.leader && (cluster.isUpset || lacksMajority);
    return mustWait || isHeldByCluster || isDrift || record?.status.activity === "failed";
  }

  /** New VMs would get the template on trial, or a shrink on the way back could leave no VM that serves. */
  private awaitsRelease(): boolean {
    const { subject, vms, live, run, approved } = this.scene;
    const { size = 0 } = demandAt(subject.asked, run.scheduler.now) ?? {};
    const meantToRun = awake(vms.values());
    if (meantToRun.length < size) {
      const isUnmade = ({ status, intendedTemplate }: VmTruth): boolean =>
        status !== "RUNNING" && !approved.has(intendedTemplate);
      return !live.templates.some((template) => approved.has(template)) && meantToRun.some(isUnmade);
    }
    const back = meantToRun.filter(({ intendedTemplate }) => live.templates.includes(intendedTemplate));
    const isReturning = subject.record?.rollouts.current?.state === "returning" && back.length < meantToRun.length;
    const isReady = (vm: VmTruth): boolean => vm.healthy && vm.currentAction === "NONE" && !run.hasVmFaults;
    return isReturning && size > 0 && back.length > 0 && !back.some(isReady);
  }

  /** Compute stops only a VM that runs, and beside a surge it would choose one of those that are left to delete. */
  private cannotStop(): boolean {
    const { subject, vms, live, run } = this.scene;
    const { standby, size = 0 } = demandAt(subject.asked, run.scheduler.now) ?? {};
    const meantToRun = awake(vms.values());
    const targetSize = live.manager?.targetSize ?? 0;
    if (!standby || targetSize <= size) return false;
    const isSurging = meantToRun.length > targetSize;
    return meantToRun.filter(({ status }) => status === "RUNNING").length <= size || (isSurging && size > 0);
  }
}
