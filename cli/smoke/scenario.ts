import { nameOf } from "../../shared/manifest/links.ts";
import type { SentToGroup } from "../../shared/model/commands.ts";
import type { Manager } from "../../shared/model/compute.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { shortTime } from "../terminal/words.ts";
import { auditEntryLost, diagnoseDrover, type Projects } from "./diagnosis.ts";
import type { DroverClient, Progress } from "./drover-client.ts";
import { Failure } from "./failure.ts";
import { configWithDisk, manifestFor, prerequisites, type Scratch, type VmSettings } from "./scratch.ts";
import type { UserCompute } from "./user-compute.ts";
import { differences, readVm, type Vm } from "./vms.ts";
import type { Waiter } from "./waiter.ts";

/** A step takes two VMs down and up in turn, which on Google Cloud is some minutes each. */
const STEP_LIMIT_MS = 15 * MINUTE;
/** A log sink delivers 99% of entries within one minute. */
const AUDIT_LIMIT_MS = 5 * MINUTE;
/** Compute keeps trying to make a VM, and one failed try means little. */
const VM_ERROR_LIMIT_MS = 2 * MINUTE;
const VM_ERRORS = ["NoCapacity", "VmFailed"];

export interface ScenarioPorts {
  drover: DroverClient;
  compute: UserCompute;
  waiter: Waiter;
  onProgress(message: string): void;
}

/** In words, what Compute does not show yet. */
type Check = () => Promise<string[]>;

/** The steps, each of which builds on the last. Each throws a `Failure`, or says what Compute showed. */
export class Scenario {
  private readonly scratch: Scratch;
  private readonly projects: Projects;
  private readonly ports: ScenarioPorts;
  private diskId?: string;
  private config = "first";
  private lastReceipt!: Receipt;

  constructor(scratch: Scratch, projects: Projects, ports: ScenarioPorts) {
    this.scratch = scratch;
    this.projects = projects;
    this.ports = ports;
  }

  async prepare(settings: VmSettings): Promise<string> {
    const { compute, waiter } = this.ports;
    for (const [path, fields] of prerequisites(this.scratch, settings)) {
      waiter.throwIfStopped();
      await compute.create(path, fields);
    }
    this.diskId = (await compute.get<{ id: string }>(this.scratch.disk)).id;
    return "Made two templates and a disk with your own credentials.";
  }

  async create(): Promise<string> {
    const mayCreate = manifestFor(this.scratch, { management: {} });
    for (const manifest of [mayCreate, manifestFor(this.scratch)]) {
      await this.carryOut({ type: "group.apply", manifest }, () => this.checkVms());
    }
    return "Both VMs run the first template, and one has the disk.";
  }

  async release(): Promise<string> {
    const { key: group, newTemplate: template } = this.scratch;
    await this.carryOut({ type: "rollout.start", group, template }, () => this.checkVms("RUNNING", template));
    return "Both VMs run the second template.";
  }

  async undo(): Promise<string> {
    await this.carryOut({ type: "rollout.undo", group: this.scratch.key }, () => this.checkVms());
    return "Both VMs are back on the first template.";
  }

  async changeConfig(): Promise<string> {
    const { key: group, vms } = this.scratch;
    const [withDisk, other] = vms;
    const [changedBefore, otherBefore] = [await this.readVm(withDisk), await this.readVm(other)];
    this.config = "second";
    const instances = { [withDisk]: configWithDisk(this.scratch, this.config) };
    await this.carryOut({ type: "instance.put", group, instances }, async () => [
      ...(await this.checkVms()),
      ...((await this.readVm(withDisk)).startedAt === changedBefore.startedAt ? [`${withDisk} was not recreated`] : []),
      ...differences(other, await this.readVm(other), otherBefore),
    ]);
    return `One VM was recreated with new metadata and the same disk (id ${this.diskId}). The other kept running.`;
  }

  /** The window opens in a minute or two, so only a timer or the tick can begin the sleep. */
  async sleep(): Promise<string> {
    const opens = new Date((await this.ports.waiter.now()) + 2 * MINUTE);
    const start = `${opens.getUTCMinutes()} ${opens.getUTCHours()} * * *`;
    const manifest = manifestFor(this.scratch, {
      schedules: [{ name: "sleep", start, duration: "12h", standby: "stop" }],
    });
    this.ports.onProgress(`a schedule will stop the VMs at ${shortTime(opens.toISOString())}`);
    await this.carryOut({ type: "group.apply", manifest }, () => this.checkVms("TERMINATED"));
    return "A schedule stopped both VMs.";
  }

  async wake(): Promise<string> {
    const command: SentToGroup = { type: "schedule.override", group: this.scratch.key, wake: true, for: "12h" };
    await this.carryOut(command, () => this.checkVms());
    return "An override started both VMs, with the same config and disk.";
  }

  async repair(): Promise<string> {
    const { compute, waiter } = this.ports;
    const { group } = this.scratch;
    await compute.patch(group, { listManagedInstancesResults: "PAGELESS" });
    const checkField: Check = async () => {
      const { listManagedInstancesResults: found } = await compute.get<Manager>(group);
      return found === "PAGINATED" ? [] : [`the group's listManagedInstancesResults is ${found}, not PAGINATED`];
    };
    // The scan repairs drift too, in the end, but only an audit entry can tell Drover which method caused it.
    const { by } = await waiter.until(AUDIT_LIMIT_MS, async () => {
      const progress = await this.readProgress();
      if (progress instanceof Failure) return progress;
      const drift = progress.view?.status.drift;
      return drift?.method ? drift : auditEntryLost(drift?.repairedAt !== undefined, this.projects);
    });
    await this.awaitOutcome(async () => [...(await checkField()), ...(await this.checkVms())]);
    return `The audit log told Drover of an edit by ${by ?? "you"}, and Drover put the field back.`;
  }

  async delete(): Promise<string> {
    const { key, group, vms } = this.scratch;
    await this.carryOut({ type: "group.delete", group: key, allowDestroy: true }, async () => {
      const left = vms.map(async (name) => differences(name, await this.readVm(name), { status: "ABSENT" }));
      const problems = (await Promise.all(left)).flat();
      if (await this.ports.compute.find(group)) problems.push("the group still exists");
      return [...problems, ...(await this.checkDisk())];
    });
    return "The group and its VMs are gone, and the disk was kept.";
  }

  private async carryOut(command: SentToGroup, check: Check): Promise<void> {
    this.lastReceipt = await this.ports.drover.sendAccepted(command);
    await this.awaitOutcome(check);
  }

  /** Drover must call the last command done, and Compute must agree. */
  private async awaitOutcome(check: Check): Promise<void> {
    const { waiter, onProgress } = this.ports;
    let vmErrorSince: number | undefined;
    let lastRetry: string | undefined;
    await waiter.until(STEP_LIMIT_MS, async () => {
      const now = await waiter.now();
      const progress = await this.readProgress();
      if (progress instanceof Failure) return progress;
      const { outcome, view } = progress;

      const vmError = vmErrorIn(view);
      vmErrorSince = vmError && (vmErrorSince ?? now);
      if (vmError && now - (vmErrorSince ?? now) >= VM_ERROR_LIMIT_MS) throw diagnoseDrover(vmError, this.projects);
      if (outcome.state === "working") {
        onProgress(outcome.message);
        // While a call is being tried again, status no longer says what was wrong with it.
        if (outcome.reason === "Retrying") lastRetry = outcome.message;
        const earlier = lastRetry && lastRetry !== outcome.message ? `; earlier, ${lastRetry}` : "";
        return diagnoseDrover(vmError ?? { reason: "Timeout", message: outcome.message + earlier }, this.projects);
      }

      const problems = await check();
      if (problems.length === 0) return undefined;
      const message = `Drover has nothing left to do, but in Compute ${problems.join("; ")}.`;
      const fix = "Run `drover doctor`, which checks the tick. If it finds nothing, this is a fault in Drover.";
      return new Failure("ComputeDisagrees", message, fix);
    });
  }

  /** Throws once the last command has ended in anything but success. */
  private async readProgress(): Promise<Progress | Failure> {
    const progress = await this.ports.drover.progressOf(this.scratch.key, this.lastReceipt);
    if (progress instanceof Failure || ["working", "done"].includes(progress.outcome.state)) return progress;
    throw diagnoseDrover(progress.outcome, this.projects);
  }

  private async checkVms(status = "RUNNING", template = this.scratch.oldTemplate): Promise<string[]> {
    const { vms, disk } = this.scratch;
    const [withDisk, other] = vms;
    const both = { status, template: nameOf(template) };
    return [
      ...differences(withDisk, await this.readVm(withDisk), { ...both, config: this.config, dataDisk: nameOf(disk) }),
      ...differences(other, await this.readVm(other), { ...both, config: "first" }),
      ...(await this.checkDisk()),
    ];
  }

  /** A disk that was deleted and made again has the same name, but another id. */
  private async checkDisk(): Promise<string[]> {
    const disk = await this.ports.compute.find<{ id: string }>(this.scratch.disk);
    if (!disk) return ["the disk is gone"];
    return disk.id === this.diskId ? [] : [`the disk's id is ${disk.id}, not ${this.diskId}`];
  }

  private readVm(name: string): Promise<Vm> {
    return readVm(this.ports.compute, this.scratch, name);
  }
}

function vmErrorIn(view?: GroupView): GroupView["status"]["conditions"][number] | undefined {
  return view?.status.conditions.find(({ type, reason }) => type === "Ready" && VM_ERRORS.includes(reason));
}
