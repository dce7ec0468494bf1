import type { UpdaterMove, VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { Step } from "../../../shared/manifest/steps.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import { type Asked, fixedSize, hasHealthCheck, isInCharge } from "../asked.ts";
import { EDIT_LANDS_WITHIN_MS } from "../colleague.ts";
import type { Edit } from "../histories/history.ts";
import { awake } from "../live.ts";
import { isBad, isBuggy, isClashing, isSick, stemOf } from "../templates.ts";
import { type Call, type Scene, Stopwatch, templatesIn, type Watch } from "./watch.ts";

/** Time for Drover to notice, and for a VM to be replaced. */
const PUT_RIGHT_WITHIN_MS = 25 * MINUTE;

/**
 * A bad template never passes the first step, nor a good one an unapproved gate, so it may be on no more VMs than that
 * step names. A VM that Google repairs or adds takes the group's template of that moment, which is not Drover's order.
 * Nor is such a template left as all that a smaller group runs.
 */
export class ExposureWatch implements Watch {
  /** Until then, a new VM may be the work of a colleague's resize, or of an autoscaler that they turned on. */
  private outsideResizeUntil = 0;
  /** The template that Drover or its updater put on each VM. */
  private readonly exposed = new Map<string, string>();
  /** Members that a colleague's resize added, until they are created. */
  private readonly addedFromOutside = new Set<string>();
  private readonly members = new Set<string>();
  private largest = 1;
  /** Templates that have run beside approved VMs. */
  private readonly triedBeside = new Set<string>();
  private readonly alone = new Stopwatch();

  constructor(private readonly scene: Scene) {}

  edited({ kind }: Edit): void {
    if (kind !== "resize" && kind !== "autoscalerOn") return;
    this.outsideResizeUntil = this.scene.run.scheduler.now + EDIT_LANDS_WITHIN_MS;
  }

  /** Repairing a colleague's shrink can make the updater swap one canary for another, and the two overlap. */
  moved({ vm, from, to }: UpdaterMove): void {
    if (from !== to && this.scene.run.scheduler.now < this.outsideResizeUntil) this.exposed.delete(vm);
  }

  happened({ vm, kind, template, cause }: VmLogEntry): void {
    const { vms, live, violate } = this.scene;
    if (kind === "deleted" || this.exposed.get(vm) !== template) this.exposed.delete(vm);
    const isOutside =
      cause === "autohealing" || cause === "autoscaler" || (this.addedFromOutside.delete(vm) && cause === "resize");
    const isNewTemplate = kind === "created" || vms.get(vm)?.template !== template;
    if (kind === "deleted" || isOutside || !isNewTemplate) return;
    // Compute evens out zones by making a VM beyond the size, and then deleting the one that it stands in for.
    if (cause === "resize" && awake(vms.values()).length > (live.manager?.targetSize ?? 0)) return;
    const limit = this.limitOf(template);
    if (limit === Infinity) return;
    this.exposed.set(vm, template);
    const reached = [...this.exposed].filter(([, other]) => other === template).map(([name]) => name);
    if (reached.length <= limit) return;
    violate(isBad(template) ? "a bad template stays within its step" : "a gate holds", `${template} is on ${reached}`);
  }

  called(call: Call): void {
    this.checkTemplate(call);
    this.checkShrink(call);
  }

  /** No source says which VMs a smaller size deletes, so it may not be able to leave only unapproved ones. */
  private checkShrink({ verb, size = 0, look }: Call): void {
    const { approved, run, violate } = this.scene;
    if (verb !== "resize" || !look || size === 0 || size >= look.targetSize || run.hasStaleReads) return;
    const running = awake(look.vms).filter((vm) => vm.template === vm.intendedTemplate);
    const onTrial = running.filter(({ template }) => this.isKeptFromSome(template) && this.wasLarger(template, size));
    if (onTrial.length >= size && running.some((vm) => vm.healthy && approved.has(vm.template))) {
      violate(
        "approved VMs run first",
        `a resize to ${size} lets Compute keep only ${onTrial.map(({ name }) => name)}`,
      );
    }
  }

  /** A group that was never meant to be larger has its steps counted against that size. */
  private wasLarger(template: string, size: number): boolean {
    const isOff = ({ spec }: Asked): boolean => spec?.autoscaler?.autoscalingPolicy.mode === "OFF";
    const meant = (one: Asked): number | undefined => (isOff(one) ? one.spec?.manager?.targetSize : fixedSize(one));
    return this.since(template).some((one) => (meant(one) ?? Infinity) > size);
  }

  private isKeptFromSome(template: string): boolean {
    const takesAll = (step: Step): boolean => "canary" in step && step.canary === "100%";
    return this.limitOf(template) < Math.min(this.largest, 3) && !this.stepsSince(template).flat().some(takesAll);
  }

  private checkTemplate({ verb, body, asked }: Call): void {
    const clashing = templatesIn(body).find(isClashing);
    const vms = asked.spec?.manager?.targetSize ?? 0;
    const isNew = clashing && !this.scene.live.templates.includes(clashing) && !this.scene.approved.has(clashing);
    if (
      isNew &&
      !asked.spec?.autoscaler &&
      vms > 3 &&
      this.scene.subject.lately.every((one) => one.spec?.manager?.targetSize === vms)
    ) {
      this.scene.violate(
        "no VM gets a template that cannot work",
        `${verb} gives ${vms} VMs the one disk of ${clashing}`,
      );
    }
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!this.members.has(name) && this.scene.run.scheduler.now < this.outsideResizeUntil)
      this.addedFromOutside.add(name);
    this.members.add(name);
    this.largest = Math.max(this.largest, this.scene.vms.size);
    // A VM that is given another template while it is being made comes up on that one, with no entry in the log.
    if (!vm || (vm.healthy && vm.template !== this.exposed.get(name))) this.exposed.delete(name);
  }

  eachMinute(): void {
    const { run, subject, approved, violate } = this.scene;
    const running = awake(this.scene.vms.values());
    const [{ template = "" } = {}] = running;
    const serving = running.filter(({ healthy }) => healthy);
    if (serving.some((vm) => approved.has(vm.template)) && running.every((vm) => vm.currentAction === "NONE")) {
      for (const vm of running) this.triedBeside.add(vm.template);
    }
    const isAlone =
      running.length > 0 &&
      running.every((vm) => vm.template === template) &&
      this.triedBeside.has(template) &&
      this.isKeptFromSome(template) &&
      this.wasLarger(template, 1);
    const couldAct =
      run.isCalm && !run.hasVmFaults && isInCharge(subject.asked) && !this.scene.subject.hasAccepted("rollout.pause");
    // A named VM that a colleague deleted uses up the budget until it is back.
    const lacksBudget = Object.keys(subject.asked.instances).some(
      (name) => this.scene.deletedByHand.has(name) && !this.scene.vms.has(name),
    );
    if (this.alone.hasRunFor(PUT_RIGHT_WITHIN_MS, isAlone && couldAct && !lacksBudget, run.scheduler.now)) {
      violate("approved VMs run first", `only ${running.map(({ name }) => name)} is left running, on ${template}`);
    }
  }

  private since(template: string): Asked[] {
    const { timeline } = this.scene.subject;
    // A release that was accepted while Compute could not be read may have led to any template of Drover's.
    const mayMake = (one: Asked): boolean => one.releases > 0 && (one.template ?? template) === template;
    const names = ({ by }: Asked): boolean => JSON.stringify(by?.command ?? {}).includes(`"${template}"`);
    const first = timeline.findIndex(stemOf(template) ? mayMake : names);
    return first < 0 ? [] : timeline.slice(first);
  }

  private stepsSince(template: string): Step[][] {
    return this.since(template).map(({ spec }) => spec?.rollout?.steps ?? []);
  }

  /** On how many VMs the template may be by now. A rollout keeps the steps that it began with, so any since will do. */
  private limitOf(template: string): number {
    const since = this.scene.approved.has(template) ? [] : this.since(template);
    const commands = since.flatMap(({ by }) => by?.command ?? []);
    const isForced = commands.some((command) => command.type === "rollout.promote" && command.full);
    if (since.length === 0 || isForced || since.some(({ ending }) => ending)) return Infinity;
    const approvals = commands.filter(({ type }) => type === "rollout.promote").length;
    const isCaught = isBad(template) && since.every((asked) => catches(asked, template));
    const limits = this.stepsSince(template).map((steps) => {
      const gate = steps.flatMap((step, index) => ("approve" in step ? [index] : []))[approvals] ?? Infinity;
      const canary = isCaught ? steps.findIndex((step) => "canary" in step) : -1;
      const last = Math.min(gate, canary < 0 ? Infinity : canary);
      return last === Infinity ? Infinity : Math.max(0, ...steps.slice(0, last + 1).map((step) => this.vmsAt(step)));
    });
    return Math.max(...limits);
  }

  private vmsAt(step: Step): number {
    if (!("canary" in step)) return 0;
    return typeof step.canary === "number"
      ? step.canary
      : Math.ceil((Number.parseFloat(step.canary) * this.largest) / 100);
  }
}

/** Whether the manifest has what it takes to tell that the template is bad. */
function catches(asked: Asked, template: string): boolean {
  if (isSick(template)) return hasHealthCheck(asked) && !asked.spec?.management?.initOnly;
  return isBuggy(template) && (asked.spec?.rollout?.checks?.some(({ max, dryRun }) => max && !dryRun) ?? false);
}
