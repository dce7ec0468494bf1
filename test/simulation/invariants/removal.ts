import { sameJson } from "../../../shared/model/digest.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { type Asked, demandAt, fixedSize } from "../asked.ts";
import { awake, members } from "../live.ts";
import type { Call, Scene, Watch } from "./watch.ts";

const CLOCKS_DIFFER_BY_MS = 6 * SECOND;
const TAKES_AWAY = ["deleteInstances", "stopInstances", "suspendInstances"];

/** Drover lowers the number of running VMs only as far as a size calls for, and never for `--min` or `--wake`. */
export class RemovalWatch implements Watch {
  /** The most VMs that a window or an override has asked for, which its end may take back. */
  private mostBorrowed = 0;

  constructor(private readonly scene: Scene) {}

  eachMinute(): void {
    this.noteDemand(this.scene.subject.asked, this.scene.run.scheduler.now);
  }

  called(call: Call): void {
    const { asked, look, verb, names, decidedAt } = call;
    this.noteDemand(asked, decidedAt);
    if (!look || asked.ending || this.scene.run.hasStaleReads) return;
    const running = awake(look.vms).map(({ name }) => name);
    const unasked = names.filter((name) => asked.removed[name] !== "deleteInstance");
    const leaving = TAKES_AWAY.includes(verb) ? unasked.filter((name) => running.includes(name)).length : 0;
    const left = verb === "resize" ? (call.size ?? 0) : look.targetSize - leaving;
    const deletesSleeper = verb === "deleteInstances" && unasked.length > leaving;
    if (left >= look.targetSize && !deletesSleeper) return;

    const deletes = verb === "resize" || verb === "deleteInstances";
    const lost = verb === "resize" ? look.targetSize - left : unasked.length;
    // Named VMs that are still to be made will take places too.
    const joining = Object.keys(asked.instances).filter((name) => !members(look.vms).some((vm) => vm.name === name));
    const after = { running: left + joining.length, total: members(look.vms).length - lost + joining.length, deletes };
    const faults = [-1, 0, 1].map((side) => this.fault(call, decidedAt + side * CLOCKS_DIFFER_BY_MS, after));
    if (faults.every(Boolean)) {
      this.scene.violate("no VM goes unless a size asks for it", `${verb} leaves ${left} running, ${faults[1]}`);
    }
  }

  private noteDemand(asked: Asked, time: number): void {
    const { size, min } = demandAt(asked, time) ?? {};
    this.mostBorrowed = Math.max(this.mostBorrowed, size ?? min ?? 0);
  }

  private fault({ asked }: Call, time: number, after: { running: number; total: number; deletes: boolean }) {
    const { subject } = this.scene;
    const demand = demandAt(asked, time);
    const fixed = fixedSize(asked);
    if (demand?.by === "override" && demand.size === undefined) {
      return asked.paused || !this.hasOtherCause() ? "under an override that only keeps VMs" : undefined;
    }
    if (demand?.size !== undefined) {
      const isShrinking = after.deletes && fixed !== undefined && after.total >= fixed;
      if (after.running < demand.size && !isShrinking) return `though ${demand.by} asks for ${demand.size}`;
      // In standby the rest sleep, so only a smaller usual size deletes one.
      const mayDelete = !demand.standby || (fixed === undefined ? this.mayHaveGrown() : after.total >= fixed);
      return after.deletes && !mayDelete ? "though they should only sleep" : undefined;
    }
    if (asked.paused) {
      const before = subject.timeline.findLast((one) => !one.paused && one.since <= asked.since);
      const sizeThen = before && fixedSize(before);
      return sizeThen !== undefined && after.total < Math.min(sizeThen, ...this.earlierSizes())
        ? "in a paused group"
        : undefined;
    }
    if (fixed !== undefined) return after.total < fixed ? `though targetSize is ${fixed}` : undefined;
    return this.mayHaveGrown() ? undefined : "though nothing sets a size";
  }

  private earlierSizes(): number[] {
    return this.scene.subject.lately.flatMap((asked) => fixedSize(asked) ?? []);
  }

  /** Drover may be taking back what a window added, or what a colleague did meanwhile. */
  private mayHaveGrown(): boolean {
    const { subject } = this.scene;
    const hadAutoscaler = subject.timeline.some(({ spec }) => spec?.autoscaler);
    return (
      this.mostBorrowed > 1 || hadAutoscaler || subject.wasEditedSince(0, "resize") || this.earlierSizes().length > 0
    );
  }

  /** Beside the override, something else asks for a smaller group. */
  private hasOtherCause(): boolean {
    const { subject } = this.scene;
    const [first, ...later] = subject.lately;
    const isChanged = later.some(
      ({ by, instances }) => by?.command.type === "group.apply" || !sameJson(instances, first?.instances),
    );
    const isResumed = later.some(({ by }) => by?.command.type === "group.resume");
    const repairs = subject.asked.spec?.management?.drift !== "report";
    return isChanged || isResumed || (repairs && subject.wasEditedSince(subject.rest.at - 15 * MINUTE, "resize"));
  }
}
