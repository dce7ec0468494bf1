import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { describeGroup } from "../../../shared/decide/views/describe.ts";
import type { CloudEvent } from "../../../shared/model/events.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import type { GroupView } from "../../../shared/model/view.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import { isInCharge } from "../asked.ts";
import { settingsShortfall, vmShortfall } from "../expected.ts";
import { awake, members } from "../live.ts";
import type { Look, Scene, Watch } from "./watch.ts";

/** An hour to be seen without a health entry, and the time that Compute is given to repair it. */
const REPORTED_WITHIN_MS = 95 * MINUTE;
/** The longest timeout that a history gives a change, and a look after it. */
const CURE_SHOWS_WITHIN_MS = 35 * MINUTE;
/** An edit takes up to 75 seconds to land, and a function may stall between its read and its save. */
const EDIT_MAY_BE_UNSEEN_MS = 12 * MINUTE;

type Status = GroupView["status"];

const holds = (status: Status | undefined, type: string): boolean =>
  status?.conditions.some((condition) => condition.type === type && condition.status === "True") ?? false;

/** `Ready`, `Synced`, `settled`, `Succeeded` and `RolledBack` are said only when the VMs show it, and trouble is told. */
export class StatusWatch implements Watch {
  private last: Status | undefined;
  private downSince = new Map<string, number>();
  private memberNames = new Set<string>();
  private toldAt = -1;

  constructor(private readonly scene: Scene) {}

  saved(record: GroupRecord, look: Look | undefined): void {
    const { status } = describeGroup(record);
    const { last } = this;
    this.last = status;
    const observedAt = Date.parse(status.observedAt ?? "");
    if (observedAt > this.scene.run.scheduler.now + 5000) this.lie(`the VMs were read at ${status.observedAt}`);
    if (!look || record.intent.deletion || this.scene.run.hasStaleReads) return;
    if (holds(status, "Ready") && !holds(last, "Ready")) this.checkReady(look);
    if (status.rollout && status.rollout.phase !== last?.rollout?.phase) this.checkPhase(status.rollout, look);
    if (status.activity === "settled" && last?.activity !== "settled") this.checkSettled(status);
  }

  published({ data }: CloudEvent): void {
    if (data.severity !== "info") this.toldAt = this.scene.run.scheduler.now;
  }

  eachMinute(): void {
    const { run, subject, vms, violate } = this.scene;
    const { now } = run.scheduler;
    this.timeDownVms(run.isCalm && subject.isManaged ? awake(vms.values()) : [], now);
    const [down] = [...this.downSince].find(([, since]) => now - since >= REPORTED_WITHIN_MS) ?? [];
    if (!down) return;
    const said = `${down} has been down for an hour and a half, and the group is ${this.last?.activity}`;
    const triedAfter = now - CURE_SHOWS_WITHIN_MS;
    const hasNewTry = subject.asked.since > triedAfter || subject.wasEditedSince(triedAfter, "template");
    const mayBeCured = this.last?.activity === "working" && hasNewTry;
    if (this.last?.activity === "settled") violate("trouble is reported", said);
    else if (!this.last?.attention && !mayBeCured) violate("trouble is reported", `${said}, with no attention`);
    else if (this.toldAt < 0) violate("trouble is reported", `${said}, with no event`);
  }

  /** A new VM that takes the place of one that was down takes over its clock. One that was put to sleep keeps its place. */
  private timeDownVms(vms: VmTruth[], now: number): void {
    const before = this.downSince;
    const names = new Set(members(this.scene.vms.values()).map(({ name }) => name));
    const replaced = [...before].flatMap(([name, since]) => (names.has(name) ? [] : since));
    const down = vms.filter((vm) => !this.isWell(vm));
    const inherited = (name: string): number | undefined => (this.memberNames.has(name) ? undefined : replaced.pop());
    this.downSince = new Map(down.map(({ name }) => [name, before.get(name) ?? inherited(name) ?? now]));
    this.memberNames = names;
  }

  private isWell({ healthy, status }: VmTruth): boolean {
    return healthy || (status === "RUNNING" && !this.scene.live.manager?.autoHealingPolicies);
  }

  private checkReady({ vms, at, targetSize }: Look): void {
    const { subject, live } = this.scene;
    const isCheckNew = subject.wasEditedSince(at - EDIT_MAY_BE_UNSEEN_MS, "autohealing");
    const down = awake(vms).find((vm) => (isCheckNew ? vm.status !== "RUNNING" : !this.isWell(vm)));
    if (down) this.lie(`it is Ready, though ${down.name} is ${down.status} and not serving`);
    const { mode = "ON", minNumReplicas = 0, maxNumReplicas = Infinity } = live.autoscaler?.autoscalingPolicy ?? {};
    const isOutside = targetSize < minNumReplicas || (mode === "ON" && targetSize > maxNumReplicas);
    if (live.isScaling && isOutside && !subject.wasEditedSince(at - EDIT_MAY_BE_UNSEEN_MS))
      this.lie(`it is Ready, though its size of ${targetSize} is outside the autoscaler's bounds`);
  }

  private checkPhase({ phase, template, strategy, rollbackTarget }: NonNullable<Status["rollout"]>, look: Look): void {
    if (strategy === "direct") return;
    const isWrong = (vm: VmTruth): boolean =>
      phase === "Succeeded"
        ? vm.template !== template
        : phase === "RolledBack" && vm.template === template && template !== rollbackTarget;
    // The instances are read after the list, so a VM may have been put right in between.
    const wrong = awake(look.vms).find((vm) => isWrong(vm) && isWrong(this.scene.vms.get(vm.name) ?? vm));
    if (wrong) this.lie(`${template} is ${phase}, though ${wrong.name} runs ${wrong.template}`);
  }

  private checkSettled(status: Status): void {
    const { run, subject } = this.scene;
    const { asked } = subject;
    const isSynced = holds(status, "Synced");
    const mayDiffer = !isInCharge(asked) || (asked.spec?.management?.drift === "report" && subject.edits.length > 0);
    if ((mayDiffer && !isSynced) || subject.wasEditedSince(run.scheduler.now - EDIT_MAY_BE_UNSEEN_MS)) return;
    const problem = settingsShortfall(this.scene, isSynced) ?? (isSynced ? vmShortfall(this.scene, true) : undefined);
    if (problem) this.lie(`it is ${isSynced ? "Synced" : "settled"}, though ${problem}`);
  }

  private lie(detail: string): void {
    this.scene.violate("status is true", detail);
  }
}
