import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { nameOf } from "../../../shared/manifest/links.ts";
import type { PlannedRelease, Stage } from "../../../shared/model/pipeline-record.ts";

/** What a group ran when a release started there. Once someone else has moved it, it need not go back. */
interface WayBack {
  template?: string;
  /** VMs that had yet to get that template, and what they ran. They may run it still. */
  behind: Map<string, string>;
  isDisturbed: boolean;
}

/** One release, and what the simulator's VMs have shown of it. */
export class KnownRelease {
  readonly stages: Stage[];
  /** Groups in which a VM has had it. */
  readonly reached = new Set<string>();
  /** When each group's VMs first all had it, and were healthy. */
  readonly wholeAt = new Map<string, number>();
  /** A VM shows whether it has this release and no other. */
  isTraceable: boolean;
  approvals = 0;
  replaced?: KnownRelease;
  /** The phase that it has ended in. */
  ending?: string;
  private readonly values: PlannedRelease["values"];
  private readonly starts = new Map<string, WayBack>();

  constructor(
    readonly name: string,
    { stages, values }: PlannedRelease,
  ) {
    this.stages = stages;
    this.values = values;
    this.isTraceable = this.mark !== undefined;
  }

  /** Oldest first: the releases that it replaced, and itself. */
  get chain(): KnownRelease[] {
    return [...(this.replaced?.chain ?? []), this];
  }

  get servesErrors(): boolean {
    return /\bbuggy-/.test(this.values.template ?? this.values.image ?? "");
  }

  private get mark(): string | undefined {
    const { template, image, metadata = {} } = this.values;
    return Object.values(metadata)[0] ?? (nameOf(template ?? image ?? "") || undefined);
  }

  /** Two releases of a family can come to the same image. */
  compareWith(other: KnownRelease): void {
    if (!this.values.image || this.values.image !== other.values.image) return;
    this.isTraceable = false;
    other.isTraceable = false;
  }

  isOn({ template, image, metadata }: VmTruth): boolean {
    return this.isTraceable && [template, image, ...Object.values(metadata)].includes(this.mark);
  }

  stageOf(group: string): number {
    return this.stages.findIndex(({ members }) => members.some((member) => member.group === group));
  }

  approve(): void {
    this.approvals += 1;
  }

  start(group: string, template: string | undefined, vms: VmTruth[]): void {
    const behind = new Map(vms.filter((vm) => vm.template !== template).map((vm) => [vm.name, vm.template]));
    if (!this.starts.has(group)) this.starts.set(group, { template, behind, isDisturbed: false });
  }

  disturb(group: string): void {
    const start = this.starts.get(group);
    if (start) start.isDisturbed = true;
  }

  /** By group, from before the first release of the chain that started there. */
  waysBack(): Map<string, WayBack> {
    return new Map(this.chain.toReversed().flatMap(({ starts }) => [...starts]));
  }
}
