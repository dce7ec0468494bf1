import { MINUTE } from "../../../shared/time/duration.ts";
import { demandAt, isStateful, permits } from "../asked.ts";
import { awake } from "../live.ts";
import { type Scene, Stopwatch, type Watch } from "./watch.ts";

/** Longer than an operation, a boot, `minReady` and a hook's pause between two questions. */
const IDLE_LIMIT_MS = 6 * MINUTE;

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
      (running.length < size && !isStateful(asked) && !live.manager?.status?.stateful?.hasStatefulConfig);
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
    const { subject, vms, live, run } = this.scene;
    const { asked, record } = subject;
    const hasBudget =
      asked.spec?.disruption !== undefined || isStateful(asked) || live.manager?.status?.stateful?.hasStatefulConfig;
    const isAnyDown =
      run.hasVmFaults ||
      Object.keys(asked.instances).some((name) => !vms.has(name)) ||
      awake(vms.values()).some((vm) => !vm.healthy || vm.currentAction !== "NONE");
    let openedAt = run.scheduler.now;
    // Steering a rollout asks for no size, so it repairs no drift.
    const { since } = subject.timeline.findLast(({ by }) => !by?.command.type.startsWith("rollout.")) ?? asked;
    while (openedAt > since && demandAt(asked, openedAt)) openedAt -= MINUTE;
    const isDrift =
      (asked.spec?.management?.drift === "report" || asked.paused) && subject.wasEditedSince(openedAt - 2 * MINUTE);
    return (
      !live.manager || this.cannotStop() || (hasBudget && isAnyDown) || isDrift || record?.status.activity === "failed"
    );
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
