import { Peak } from "../autoscaler/peak.ts";
import { Schedules } from "../autoscaler/schedules.ts";
import { type AutoscalerSpec, type Policy, signalsOf } from "../autoscaler/spec.ts";
import { auditSystemEvent } from "../core/audit.ts";
import { cancel, type Timer } from "../core/clock.ts";
import { linkTo, parseLink, type Ref, scopeField } from "../core/links.ts";
import { timestamp } from "../core/timestamps.ts";
import type { Json } from "../core/types.ts";
import type { Group } from "./group.ts";
import { sizeLimit } from "./rules.ts";
import type { World } from "./world.ts";

const REACTION_SECONDS = 15;
const DEFAULT_STABILIZATION_SECONDS = 600;

/** Looks at its group when something changes, and otherwise only when a window opens or closes. */
export class Autoscaler {
  readonly ref: Ref;
  readonly id: string;
  spec: AutoscalerSpec;
  /** Absent once the group has been deleted. */
  private group: Group | undefined;
  private recommendedSize: number | undefined;
  private timer: Timer | undefined;
  private readonly world: World;
  private readonly createdAt: number;
  private readonly schedules = new Schedules();
  private readonly need: Peak;
  private readonly size: Peak;

  constructor(ref: Ref, id: string, spec: AutoscalerSpec, group: Group) {
    this.ref = ref;
    this.id = id;
    this.spec = spec;
    this.world = group.world;
    this.createdAt = this.world.clock.now;
    this.need = new Peak(group.spec.targetSize);
    this.size = new Peak(group.spec.targetSize);
    this.configure(spec);
  }

  get policy(): Policy {
    return this.spec.autoscalingPolicy;
  }

  get isActive(): boolean {
    return this.policy.mode !== "OFF";
  }

  configure(spec: AutoscalerSpec): void {
    const returnsToOn = this.policy.mode !== "ON" && spec.autoscalingPolicy.mode === "ON";
    this.detach();
    this.spec = spec;
    this.schedules.replace(this.policy.scalingSchedules ?? {}, this.world.clock.now);
    this.group = this.world.groups.get(parseLink(spec.target, "instanceGroupManagers", ""));
    if (this.group) this.group.autoscaler = this;
    if (returnsToOn) this.evaluate();
    else this.lookSoon();
  }

  detach(): void {
    cancel(this.timer);
    this.timer = undefined;
    if (this.group) this.group.autoscaler = undefined;
    this.group = undefined;
  }

  lookSoon(): void {
    this.lookAt(this.world.clock.now + REACTION_SECONDS * 1000);
  }

  private lookAt(time: number): void {
    if (time >= (this.timer?.time ?? Number.POSITIVE_INFINITY)) return;
    cancel(this.timer);
    this.timer = this.world.clock.at(time, () => this.evaluate());
  }

  private evaluate(): void {
    const { group, policy } = this;
    const { now } = this.world.clock;
    cancel(this.timer);
    this.timer = undefined;
    if (!group || group.onDeleted) return;

    const size = group.spec.targetSize;
    const stabilization = policy.stabilizationPeriodSec ?? DEFAULT_STABILIZATION_SECONDS;
    const scaleInWindow = policy.scaleInControl?.timeWindowSec ?? 0;
    this.size.record(size, now);
    this.need.record(Math.min(policy.maxNumReplicas, Math.max(this.demand(group), this.schedules.floorAt(now))), now);

    const floor = Math.min(size, this.scaleInFloor(this.size.within(scaleInWindow, now)));
    const wanted = Math.max(this.need.within(stabilization, now), floor, policy.minNumReplicas ?? 0);
    const recommended = Math.min(wanted, policy.maxNumReplicas, sizeLimit(group.ref, group.spec));
    this.recommend(recommended, this.recommendedSize ?? size);
    if (this.isActive) this.resize(group, policy.mode === "ON" ? recommended : Math.max(size, recommended));

    const drops = [...this.need.dropsAfter(stabilization, now), ...this.size.dropsAfter(scaleInWindow, now)];
    this.lookAt(Math.min(...drops, ...this.schedules.boundariesAfter(now)));
  }

  private demand(group: Group): number {
    const load = Math.ceil(this.world.loads.get(group.key) ?? 0);
    const signals = signalsOf(this.policy);
    if (signals === "none" || (signals === "per-vm" && group.spec.targetSize === 0)) return 0;
    return signals === "per-group" ? load : Math.max(load, 1);
  }

  private scaleInFloor(peak: number): number {
    const { fixed, percent = 100 } = this.policy.scaleInControl?.maxScaledInReplicas ?? {};
    return peak - (fixed ?? Math.ceil((peak * percent) / 100));
  }

  private recommend(newSize: number, oldSize: number): void {
    this.recommendedSize = newSize;
    if (newSize === oldSize) return;
    const payload = { methodName: "compute.autoscalers.resize", metadata: { oldSize, newSize } };
    auditSystemEvent(this.world, this.ref, this.id, payload);
  }

  private resize(group: Group, targetSize: number): void {
    if (targetSize === group.spec.targetSize) return;
    group.spec = { ...group.spec, targetSize };
    group.sizeCause = "autoscaler";
    if (this.world.switches.autoscalerResizeChangesFingerprint) group.fingerprint = this.world.random.fingerprint();
    this.size.record(targetSize, this.world.clock.now);
    group.wake();
  }

  private statusDetails(): Json[] | undefined {
    const { now } = this.world.clock;
    const details = [
      !this.group && {
        type: "SCALING_TARGET_DOES_NOT_EXIST",
        message: "The target of this autoscaler does not exist.",
      },
      !this.isActive && { type: "MODE_OFF", message: "Autoscaling is turned off." },
      this.schedules.floorAt(now) > this.policy.maxNumReplicas && {
        type: "SCHEDULED_INSTANCES_GREATER_THAN_AUTOSCALER_MAX",
        message: "A scaling schedule requires more instances than maxNumReplicas allows.",
      },
    ].filter((detail) => detail !== false);
    return details.length > 0 ? details : undefined;
  }

  view(): Json {
    return {
      kind: "compute#autoscaler",
      id: this.id,
      creationTimestamp: timestamp(this.createdAt),
      ...this.spec,
      ...scopeField(this.ref),
      selfLink: linkTo(this.ref),
      status: this.group ? "ACTIVE" : "ERROR",
      statusDetails: this.statusDetails(),
      recommendedSize: this.recommendedSize,
      scalingScheduleStatus: this.schedules.statusAt(this.world.clock.now),
    };
  }
}

export function setLoad(world: World, groupKey: string, demand: number): void {
  world.loads.set(groupKey, demand);
  world.groupAt(groupKey)?.autoscaler?.lookSoon();
}
