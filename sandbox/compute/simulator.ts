import { answerCall, peekAt } from "./api/router.ts";
import { type Fault, faultSchema } from "./core/faults.ts";
import { pathOf, scopeAt, urlOf } from "./core/links.ts";
import { templateResource } from "./core/resource-defaults.ts";
import type {
  Answer,
  ComputeCall,
  DeletedResource,
  ImageOptions,
  MetricsRange,
  SimulatorOptions,
  StoredResource,
  TemplateOptions,
  VmLogEntry,
  VmTruth,
} from "./core/types.ts";
import { setLoad } from "./group/autoscaler.ts";
import { truthOf } from "./group/vm.ts";
import { World } from "./group/world.ts";
import { injectFault } from "./inject-fault.ts";
import { queryMetrics } from "./metrics.ts";

/**
 * Compute Engine's managed instance groups in memory. Time moves only in `advanceTo`, and the same seed and
 * calls always give the same answers. A `group` is written `project/location/name`.
 */
export class ComputeSimulator {
  calls: { method: string; path: string }[] = [];
  private readonly world: World;

  constructor(options: SimulatorOptions) {
    this.world = new World(options);
  }

  /** Epoch milliseconds. */
  get now(): number {
    return this.world.clock.now;
  }

  /** Answers one REST call at once. `operations/NAME/wait` returns the operation as it stands. */
  request(call: ComputeCall): Answer {
    const method = call.method.toUpperCase();
    this.calls.push({ method, path: call.path });
    return answerCall(this.world, { ...call, method });
  }

  /** A read that tells the truth: it is not recorded in `calls`, and no fault or quota touches it. */
  peek(call: ComputeCall): Answer {
    return peekAt(this.world, { ...call, method: call.method.toUpperCase() });
  }

  resetCalls(): void {
    this.calls = [];
  }

  advanceTo(time: number): void {
    this.world.clock.advanceTo(time);
  }

  /** Undefined when nothing will happen until someone acts. */
  nextEventAt(): number | undefined {
    return this.world.clock.nextEventAt();
  }

  /** Answers as Prometheus's HTTP API does: a vector, or a matrix for a range. */
  queryMetrics(project: string, promql: string, range?: MetricsRange): Answer {
    return queryMetrics(this.world, project, promql, range);
  }

  groups(): string[] {
    return this.world.groups.all().map((group) => group.key);
  }

  /** Sorted by name. Empty if there is no such group. */
  vmsOf(group: string): VmTruth[] {
    const vms = this.world.groupAt(group)?.vms.values() ?? [];
    return [...vms].map(truthOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  get vmLog(): readonly VmLogEntry[] {
    return this.world.vmLog;
  }

  get disks(): StoredResource[] {
    return this.world.resources.inventory("disks");
  }

  get addresses(): StoredResource[] {
    return this.world.resources.inventory("addresses");
  }

  get deletedDisks(): DeletedResource[] {
    return this.world.resources.deletionsOf("disks");
  }

  get deletedAddresses(): DeletedResource[] {
    return this.world.resources.deletionsOf("addresses");
  }

  addTemplate(project: string, name: string, options: TemplateOptions = {}): void {
    const ref = { ...scopeAt(project, "global"), collection: "instanceTemplates", name };
    this.world.resources.put(ref, templateResource(name, structuredClone(options)));
  }

  /** Deletes it even if a group uses it, which the API refuses to do. */
  deleteTemplate(project: string, name: string): void {
    this.world.resources.delete({ ...scopeAt(project, "global"), collection: "instanceTemplates", name });
  }

  addImage(project: string, name: string, options: ImageOptions = {}): void {
    const ref = { ...scopeAt(project, "global"), collection: "images", name };
    this.world.resources.put(ref, { ...structuredClone(options) });
  }

  /** Replaces any service of that name, so an empty list of groups frees them. */
  addBackendService(project: string, name: string, groups: string[], location = "global"): void {
    const backends = groups.map((group) => {
      const [groupProject = "", groupLocation = "", groupName = ""] = group.split("/");
      const scope = scopeAt(groupProject, groupLocation);
      return { group: urlOf(pathOf({ ...scope, collection: "instanceGroups", name: groupName })) };
    });
    this.world.resources.put({ ...scopeAt(project, location), collection: "backendServices", name }, { backends });
  }

  /** How many VMs the group's load calls for. The default is none. */
  setLoad(group: string, demand: number): void {
    setLoad(this.world, group, demand);
  }

  /** Throws a ZodError for a malformed fault, and an Error if it names a VM that does not exist. */
  addFault(fault: Fault): void {
    injectFault(this.world, faultSchema.parse(fault));
  }

  crashVm(group: string, vm: string, heal?: "autohealing" | "restart"): void {
    this.addFault({ type: "crash-vm", group, vm, heal });
  }

  setVmHealth(group: string, vm: string, healthy: boolean): void {
    this.addFault({ type: "vm-health", group, vm, healthy });
  }

  clearFaults(): void {
    this.addFault({ type: "clear" });
  }
}
