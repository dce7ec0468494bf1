import type { ApiError } from "../core/errors.ts";
import { linkTo, type Ref } from "../core/links.ts";
import { timestamp } from "../core/timestamps.ts";
import type { Json, VmCause } from "../core/types.ts";
import type { Autoscaler } from "./autoscaler.ts";
import type { ResizeRequest } from "./resize-request.ts";
import { type GroupSpec, mainVersion, type Version, zonesIn } from "./spec.ts";
import type { Pool, Vm } from "./vm.ts";
import { VmIndex } from "./vm-index.ts";
import type { World } from "./world.ts";

/** `main` takes the remainder, `canary` has a size of its own, and `old` is any version the group no longer has. */
export type Slot = "main" | "canary" | "old";

/** The all-instances configuration. */
export interface Common {
  metadata?: Record<string, string> | undefined;
  labels?: Record<string, string> | undefined;
}

export const sizeFields = {
  running: "targetSize",
  stopped: "targetStoppedSize",
  suspended: "targetSuspendedSize",
} as const;

const ERRORS_KEPT = 1000;

export class Group {
  readonly world: World;
  readonly ref: Ref;
  /** `project/location/name` */
  readonly key: string;
  readonly id: string;
  readonly createdAt: number;
  readonly zones: string[];
  readonly vms = new Map<string, Vm>();
  readonly index = new VmIndex();
  readonly errors: Json[] = [];
  readonly resizeRequests = new Map<string, ResizeRequest>();

  spec: GroupSpec;
  fingerprint: string;
  /** Replaced only when its contents change, so VMs compare it by identity. */
  common: Common;
  autoscaler: Autoscaler | undefined;
  sizeCause: VmCause = "resize";
  /** Named VMs that `targetSize` does not count. */
  uncounted = 0;
  /** An update goes on although the policy is no longer proactive. */
  updateRunsOn = false;
  namesIssued = 0;
  /** Until then no VM's health is known. */
  signalLostUntil = 0;
  /** Set while the group is being deleted. */
  onDeleted: (() => void) | undefined;
  /** What the next reads show in place of the truth. */
  staleAnswers: { manager?: Json | undefined; instances?: { ref: Ref; view: Json }[] | undefined } = {};

  private readonly settle: (group: Group) => void;
  private woken = false;

  constructor(world: World, ref: Ref, spec: GroupSpec, settle: (group: Group) => void) {
    this.world = world;
    this.ref = ref;
    this.key = `${ref.project}/${ref.location}/${ref.name}`;
    this.id = world.random.id();
    this.createdAt = world.clock.now;
    this.zones = zonesIn(ref, spec);
    this.spec = spec;
    this.fingerprint = world.random.fingerprint();
    this.common = spec.allInstancesConfig?.properties ?? {};
    this.settle = settle;
  }

  /** Has the group look at itself once, after everything else that is due at this instant. */
  wake(): void {
    if (this.woken) return;
    this.woken = true;
    this.world.clock.after(0, () => {
      this.woken = false;
      this.settle(this);
    });
  }

  get instanceGroupLink(): string {
    return linkTo({ ...this.ref, collection: "instanceGroups" });
  }

  get isStateful(): boolean {
    return this.spec.statefulPolicy !== undefined || this.index.count("stateful") > 0;
  }

  get hasAcceptedRequest(): boolean {
    return [...this.resizeRequests.values()].some(({ state }) => state === "ACCEPTED");
  }

  get shape(): string {
    return this.spec.distributionPolicy?.targetShape ?? "EVEN";
  }

  get redistributes(): boolean {
    return this.shape === "EVEN" && this.spec.updatePolicy.instanceRedistributionType === "PROACTIVE";
  }

  get main(): Version {
    const version = mainVersion(this.spec.versions);
    if (!version) throw new Error(`${this.key} has no version that takes the remainder`);
    return version;
  }

  get canary(): Version | undefined {
    return this.spec.versions.find((version) => version.targetSize);
  }

  slotOf({ name, instanceTemplate }: Version): Slot {
    const match = this.spec.versions.find(
      (other) => other.name === name && other.instanceTemplate === instanceTemplate,
    );
    if (!match) return "old";
    return match.targetSize ? "canary" : "main";
  }

  targetOf(pool: Pool): number {
    return this.spec[sizeFields[pool]] + (pool === "running" ? this.uncounted : 0);
  }

  /** How many running VMs the version should have. */
  shareOf(slot: Slot): number {
    const total = this.targetOf("running");
    const { fixed, percent = 0 } = this.canary?.targetSize ?? {};
    const round = this.world.switches.versionPercentRoundsUp ? Math.ceil : Math.floor;
    const canary = Math.min(total, fixed ?? round((total * percent) / 100));
    return { canary, main: total - canary, old: 0 }[slot];
  }

  /** Negative when the version is short of VMs. */
  surplusOf(slot: Slot): number {
    return this.index.count(`version:${slot}`) - this.shareOf(slot);
  }

  /** The version that a new or moved VM gets. */
  neededVersion(): Version {
    return this.canary && this.surplusOf("canary") < 0 ? this.canary : this.main;
  }

  /** The version that an update gives this VM: its own, if there is room on it. */
  versionFor(vm: Vm): Version {
    const slot = this.slotOf(vm.intended.version);
    if (vm.pool !== "running") return slot === "old" ? this.main : vm.intended.version;
    return slot === "old" || this.surplusOf(slot) > 0 ? this.neededVersion() : vm.intended.version;
  }

  /** maxSurge and maxUnavailable in VMs. Percentages are rounded in each zone. */
  updateLimits(): { surge: number; unavailable: number } {
    const { targetSize, updatePolicy } = this.spec;
    const zoneSizes = this.zones.map((_, place) => Math.ceil((targetSize - place) / this.zones.length));
    const share = (percent: number, round: (value: number) => number): number =>
      zoneSizes.reduce((sum, size) => sum + round((size * percent) / 100), 0);
    const surge = updatePolicy.maxSurge.fixed ?? share(updatePolicy.maxSurge.percent ?? 0, Math.ceil);
    const unavailable =
      updatePolicy.maxUnavailable.fixed ?? share(updatePolicy.maxUnavailable.percent ?? 0, Math.floor);
    return { surge, unavailable: surge + unavailable === 0 ? 1 : unavailable };
  }

  reportError(vm: Vm, error: ApiError, action: string): void {
    const { name, instanceTemplate } = vm.intended.version;
    this.errors.push({
      error: { code: error.code, message: error.message },
      instanceActionDetails: { action, instance: linkTo(vm.ref), version: { name, instanceTemplate } },
      timestamp: timestamp(this.world.clock.now),
    });
    if (this.errors.length > ERRORS_KEPT) this.errors.shift();
  }
}
