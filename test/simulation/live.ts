import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import type { ComputeSimulator } from "../../sandbox/compute/simulator.ts";
import { type GroupId, locationPath, managerPath } from "../../shared/manifest/group-id.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import type { Autoscaler, InstanceConfig, Manager } from "../../shared/model/compute.ts";
import type { Template } from "../../shared/model/template.ts";
import { stemOf } from "./templates.ts";

/** What the simulator holds for one group. No fault touches these reads. */
export class Live {
  private readonly simulator: ComputeSimulator;
  private readonly id: GroupId;

  constructor(simulator: ComputeSimulator, id: GroupId) {
    this.simulator = simulator;
    this.id = id;
  }

  get manager(): Manager | undefined {
    return this.peek("GET", managerPath(this.id));
  }

  get autoscaler(): Autoscaler | undefined {
    const { items = [] } = this.peek<{ items?: Autoscaler[] }>("GET", `${locationPath(this.id)}/autoscalers`) ?? {};
    return items.find(({ target }) => nameOf(target) === this.id.name);
  }

  get configs(): InstanceConfig[] {
    return (
      this.peek<{ items?: InstanceConfig[] }>("POST", `${managerPath(this.id)}/listPerInstanceConfigs`)?.items ?? []
    );
  }

  /** A policy or any config, even an empty one, makes it so. */
  get isStateful(): boolean {
    return !!this.manager?.status?.stateful?.hasStatefulConfig || this.configs.length > 0;
  }

  /** The templates of its versions. */
  get templates(): string[] {
    return (this.manager?.versions ?? []).map(({ instanceTemplate }) => nameOf(instanceTemplate));
  }

  /** The templates in its project that are named after it. */
  get copies(): string[] {
    const { items = [] } = this.peek<{ items?: { name: string }[] }>("GET", this.templatesPath) ?? {};
    return items.map(({ name }) => name).filter((name) => stemOf(name) === this.id.name);
  }

  template(name: string): Template | undefined {
    return this.peek("GET", `${this.templatesPath}/${name}`);
  }

  private get templatesPath(): string {
    return `projects/${this.id.project}/global/instanceTemplates`;
  }

  get isScaling(): boolean {
    return (this.autoscaler?.autoscalingPolicy.mode ?? (this.autoscaler ? "ON" : "OFF")) !== "OFF";
  }

  private peek<Body>(method: string, path: string): Body | undefined {
    const { status, body } = this.simulator.peek({ method, path: `/compute/v1/${path}` });
    return status === 200 ? (body as Body) : undefined;
  }
}

const isLeaving = ({ currentAction }: VmTruth): boolean =>
  currentAction === "DELETING" || currentAction === "ABANDONING";

export const members = (vms: Iterable<VmTruth>): VmTruth[] => [...vms].filter((vm) => !isLeaving(vm));

/** Those that are meant to run, whether or not they do. */
export const awake = (vms: Iterable<VmTruth>): VmTruth[] => members(vms).filter(({ pool }) => pool === "running");
