import { sameJson } from "../../../shared/model/digest.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { type Asked, demandAt, fixedSize, isStateful, permits } from "../asked.ts";
import { awake, members } from "../live.ts";
import type { Call, Scene, Watch } from "./watch.ts";

const CLOCKS_DIFFER_BY_MS = 6 * SECOND;
const ADDS_VMS = ["resize", "start", "autoscalerOn"] as const;
const TAKES_AWAY = ["deleteInstances", "stopInstances", "suspendInstances"];

/** The group as a call leaves it, with the named VMs that are still to be made. */
interface Aftermath {
  running: number;
  total: number;
  takesRunning: boolean;
  deletes: boolean;
}

/** Drover lowers the number of running VMs only as far as a size calls for, and never for `--min` or `--wake`. */
export class RemovalWatch implements Watch {
  /** The most VMs that a window or an override has asked for, which its end may take back. */
  private mostBorrowed = 0;
  /** Drover has given VMs to a group that had none. */
  private grewFromNone = false;
  private createdAt = -1;
  /** The size at which Drover found a colleague's group, or a pause found its own. */
  private foundSize: number | undefined;

  constructor(private readonly scene: Scene) {}

  eachMinute(): void {
    this.noteDemand(this.scene.subject.asked, this.scene.run.scheduler.now);
  }

  called(call: Call): void {
    const { asked, verb, decidedAt, look } = call;
    this.noteDemand(asked, decidedAt);
    if (verb === "insert") this.createdAt = decidedAt;
    if (verb === "resize" && look?.targetSize === 0) this.grewFromNone = true;
    if (this.scene.subject.wasAdopted || asked.paused) this.foundSize ??= look?.targetSize;
    const after = asked.ending || this.scene.run.hasStaleReads ? undefined : aftermathOf(call);
    if (!after) return;
    if (!after.deletes) this.checkWhoIsLeft(call);
    const faults = [-1, 0, 1].map((side) => this.fault(asked, decidedAt + side * CLOCKS_DIFFER_BY_MS, after));
    if (!faults.every(Boolean)) return;
    const left = `${verb} leaves ${after.running} of ${after.total} running`;
    this.scene.violate("no VM goes unless a size asks for it", `${left}, ${faults[1]}`);
  }

  /** Between VMs of one template, approval is no reason to stop the last that serves and leave one that does not. */
  private checkWhoIsLeft({ look, names, verb }: Call): void {
    const running = awake(look?.vms ?? []);
    const serving = running.filter(({ name }) => !look?.down.has(name));
    const left = running.filter(({ name }) => !names.includes(name));
    const isAlike = new Set(running.map(({ template }) => template)).size === 1;
    const takesAll = serving.length > 0 && serving.every(({ name }) => names.includes(name));
    const { size = 0 } = demandAt(this.scene.subject.asked, this.scene.run.scheduler.now) ?? {};
    if (!isAlike || !takesAll || left.length === 0 || size === 0) return;
    this.scene.violate(
      "a sleep leaves a VM serving",
      `${verb} takes ${names}, and leaves ${left.map(({ name }) => name)}`,
    );
  }

  private noteDemand(asked: Asked, time: number): void {
    const { size, min } = demandAt(asked, time) ?? {};
    this.mostBorrowed = Math.max(this.mostBorrowed, size ?? min ?? 0);
  }

  private fault(asked: Asked, time: number, after: Aftermath): string | undefined {
    // A pause holds the schedules too. Without Update, a new group is made as its manifest says.
    const demand = permits(asked, "Update") ? demandAt(asked.paused ? { ...asked, spec: {} } : asked, time) : undefined;
    const fixed = fixedSize(asked);
    if (demand?.by === "override" && demand.size === undefined) {
      const isOthers =
        !asked.paused && (this.hasOtherCause() || this.hasWindowMoved(asked, time) || this.hasOverrideEnded(time));
      const hasState = isStateful(asked) || this.scene.live.isStateful;
      // No override takes a stateful group beyond its own size.
      const floor = Math.min(demand.min ?? fixed ?? 0, hasState ? (fixed ?? Infinity) : Infinity);
      return isOthers && (!after.takesRunning || after.running >= floor)
        ? undefined
        : "under an override that only keeps VMs";
    }
    if (demand?.size !== undefined) {
      const isShrinking = after.deletes && fixed !== undefined && after.total >= fixed;
      if (after.takesRunning && after.running < demand.size && !isShrinking)
        return `though ${demand.by} asks for ${demand.size}`;
      // In standby the rest sleep, so only a smaller usual size deletes one.
      const mayDelete = !demand.standby || (fixed === undefined ? this.mayHaveGrown(after) : after.total >= fixed);
      return after.deletes && !mayDelete ? "though they should only sleep" : undefined;
    }
    // The end of an override gets through a pause, and goes back to the size from before.
    const size = asked.paused ? this.sizeBeforePause(asked) : fixed;
    if (size !== undefined)
      return after.total < Math.min(size, ...this.displacedDrift(asked)) ? `though its size is ${size}` : undefined;
    // An `initOnly` size holds until the new group has first come to rest.
    const initial = this.createdAt >= this.scene.subject.rest.at ? asked.spec?.manager?.targetSize : undefined;
    return after.total >= (initial ?? Infinity) || this.mayHaveGrown(after) ? undefined : "though nothing sets a size";
  }

  /** Where drift is only reported, an override ends by going back to a size that a colleague has left. */
  private displacedDrift({ spec }: Asked): number[] {
    const { subject } = this.scene;
    if (spec?.management?.drift !== "report" || !subject.hasAccepted("schedule.override")) return [];
    return subject.edits.flatMap((edit) => (edit.kind === "resize" ? edit.size : []));
  }

  private sizeBeforePause(asked: Asked): number | undefined {
    const { subject } = this.scene;
    const unpaused = subject.timeline.filter((one) => !one.paused && one.since <= asked.since && one.spec);
    const isUndisturbed = subject.edits.length === 0 && unpaused.every(({ spec }) => !spec?.schedules);
    // A pause before the first rest may have kept the group from ever having a manifest's size.
    const found = subject.rest.index === 0 ? (this.foundSize ?? Infinity) : Infinity;
    return isUndisturbed ? Math.min(found, ...unpaused.map((one) => fixedSize(one) ?? 0)) : 0;
  }

  /** Drover may be taking back what a window added, or what a colleague did meanwhile. */
  private mayHaveGrown({ total, running, takesRunning }: Aftermath): boolean {
    const { subject } = this.scene;
    const hadOtherSize = subject.timeline.some(({ spec }) => spec?.autoscaler) || subject.lately.some(fixedSize);
    // A window of one VM adds only to a group that has none. A surge or a named VM may be there by its end.
    const without = this.grewFromNone ? 0 : Math.min(1, takesRunning ? running : total);
    return this.mostBorrowed > without || hadOtherSize || subject.wasEditedSince(0, ...ADDS_VMS);
  }

  /** `--min` and `--wake` are floors under the schedules, so one that opens or closes meanwhile still acts above them. */
  private hasWindowMoved(asked: Asked, time: number): boolean {
    const scheduled = (at: number): unknown => demandAt({ ...asked, override: undefined }, at);
    const from = this.scene.subject.rest.at;
    const minutes = Array.from({ length: Math.ceil((time - from) / MINUTE) + 1 }, (_, index) => from + index * MINUTE);
    return minutes.some((at) => !sameJson(scheduled(Math.min(at, time)), scheduled(from)));
  }

  /** An earlier override's VMs go when its time is up or an exact size replaces it, whichever one is in force by then. */
  private hasOverrideEnded(time: number): boolean {
    const { timeline, rest, latestCommands } = this.scene.subject;
    const ends = timeline.flatMap(({ override }) => override?.until ?? []);
    const wasCleared = latestCommands.some(
      (command) =>
        command.type === "schedule.clear" || (command.type === "schedule.override" && command.size !== undefined),
    );
    return wasCleared || ends.some((end) => end > rest.at - CLOCKS_DIFFER_BY_MS && end <= time);
  }

  /** Beside the override, something else asks for a smaller group. */
  private hasOtherCause(): boolean {
    const { subject } = this.scene;
    const isChanged = subject.latestCommands.some(({ type }) =>
      /^(group\.(apply|resume)|instance\.(put|edit|remove))/.test(type),
    );
    const repairs = subject.asked.spec?.management?.drift !== "report";
    return isChanged || (repairs && subject.wasEditedSince(subject.rest.at - 15 * MINUTE, ...ADDS_VMS, "deleteVm"));
  }
}

/** Undefined for a call that takes no VM away, or only those that a removal names. */
function aftermathOf({ asked, look, verb, names, size = 0 }: Call): Aftermath | undefined {
  if (!look || (verb !== "resize" && !TAKES_AWAY.includes(verb))) return undefined;
  const [running, present] = [awake(look.vms), members(look.vms)];
  const unasked = names.filter((name) => asked.removed[name] !== "deleteInstance");
  const leaving =
    verb === "resize" ? look.targetSize - size : running.filter(({ name }) => unasked.includes(name)).length;
  const deletes = verb === "resize" || verb === "deleteInstances";
  const taken = verb === "resize" ? leaving : unasked.length;
  if (taken <= 0) return undefined;
  const joining = Object.keys(asked.instances).filter((name) => !present.some((vm) => vm.name === name)).length;
  return {
    running: Math.max(look.targetSize, running.length) - leaving + joining,
    total: Math.max(look.targetSize, present.length) - (deletes ? taken : 0) + joining,
    takesRunning: leaving > 0,
    deletes,
  };
}
