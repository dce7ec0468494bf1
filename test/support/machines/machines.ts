import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import type { Cloud } from "../cloud.ts";
import { type Guest, makeGuestFolder, type Program, startGuest } from "./guest.ts";
import { type LoopbackRange, takeLoopbackRange } from "./loopback.ts";
import { Machine } from "./machine.ts";

const TURN_MS = 25;
/** Shorter than any step in a simulated VM's life, so that none is missed. */
const MAX_STEP_MS = SECOND;

export interface Boot {
  vm: VmTruth;
  address: string;
  /** Stands for the VM's `data` disk, or its boot disk if it has none. It is the program's working folder. */
  folder: string;
}

export interface MachinesOptions {
  /** `project/location/name`. The group need not exist yet. */
  group: string;
  /** What a VM runs each time that it boots. */
  program(boot: Boot, machines: Machines): Program;
  /** The group's health check. A VM is also unhealthy until its template's `bootSeconds` are over. */
  healthCheck: { port: number; path: string };
  /** How long, in real time, probes must pass before a VM is healthy. By default one is enough. */
  healthyAfterMs?: number;
}

export interface Pace {
  /** Simulated seconds in each real one, except while a process starts or stops. The default is 1. */
  speed?: number;
  /** In real time. */
  limitMs?: number;
}

/** Runs `work` with a real process behind each of a group's VMs. No process or file is left, however it ends. */
export async function withMachines<T>(
  cloud: Cloud,
  options: MachinesOptions,
  work: (machines: Machines) => Promise<T>,
): Promise<T> {
  const machines = new Machines(cloud, options, await takeLoopbackRange());
  try {
    return await work(machines);
  } finally {
    await machines.close();
  }
}

/** Processes follow their VMs only while `runUntil` moves the clock. */
export class Machines {
  /** What every process printed, with the real time and its name. */
  readonly log: string[] = [];

  private readonly cloud: Cloud;
  private readonly options: MachinesOptions;
  private readonly range: LoopbackRange;
  private readonly root = mkdtempSync(join(tmpdir(), "drover-machines-"));
  private readonly byName = new Map<string, Machine>();
  private readonly guests: Guest[] = [];
  /** The instance that last had each disk. */
  private readonly diskUsers = new Map<string, string>();
  private readonly reportedHealth = new Map<string, string>();

  constructor(cloud: Cloud, options: MachinesOptions, range: LoopbackRange) {
    this.cloud = cloud;
    this.options = options;
    this.range = range;
    chmodSync(this.root, 0o755);
  }

  /** The loopback address of a VM or a service. Compute knows it only if it is reserved and given to the VM. */
  addressOf(name: string): string {
    return this.range.addressOf(name);
  }

  /** The machines whose process is alive, by name. */
  get running(): Machine[] {
    const alive = [...this.byName.values()].filter(({ guest }) => guest.isAlive);
    return alive.sort((a, b) => a.vm.name.localeCompare(b.vm.name));
  }

  /** Starts a program that is no part of the group, with an address and a folder of its own. */
  startService(name: string, program: (place: Omit<Boot, "vm">) => Program): Guest {
    const folder = makeGuestFolder(join(this.root, name));
    return this.start(name, program({ address: this.addressOf(name), folder }), folder);
  }

  /** Kills all of a VM's processes at once. Nothing runs there until Compute boots it again. */
  kill(name: string): Promise<void> {
    const machine = this.byName.get(name);
    if (!machine?.guest.isAlive) throw new Error(`Nothing runs on ${name}`);
    return machine.guest.powerOff();
  }

  async runUntil(isDone: () => boolean | Promise<boolean>, { speed = 1, limitMs = 5 * MINUTE }: Pace = {}) {
    const began = performance.now();
    let last = began;
    while (!(await isDone())) {
      if (last - began > limitMs) throw new Error(`Timed out waiting for ${isDone}`);
      await sleep(TURN_MS);
      const realMs = Math.round(performance.now() - last);
      last += realMs;
      await this.advance(realMs);
      // Only the simulator's and Drover's waits are cut short: no timeout runs fast against a process that is busy.
      for (let owedMs = TURN_MS * (speed - 1); owedMs > 0 && !this.isBusy(); owedMs -= MAX_STEP_MS) {
        await this.advance(Math.min(owedMs, MAX_STEP_MS));
      }
    }
  }

  note(name: string, line: string): void {
    this.log.push(`${new Date().toISOString().slice(11, 23)} ${name}: ${line}`);
  }

  async close(): Promise<void> {
    await Promise.all(this.guests.map((guest) => guest.powerOff()));
    await rm(this.root, { recursive: true });
    this.range.release();
  }

  private isBusy(): boolean {
    return this.running.some((machine) => !machine.isHealthy);
  }

  private async advance(ms: number): Promise<void> {
    for (let leftMs = ms; leftMs > 0; leftMs -= MAX_STEP_MS) {
      await this.cloud.advance(Math.min(leftMs, MAX_STEP_MS));
      this.followVms();
    }
  }

  /** For a test that moves the clock itself, by a second or so at a time. */
  followVms(): void {
    const vms = this.cloud.simulator.vmsOf(this.options.group);
    for (const [name, machine] of this.byName) {
      const vm = vms.find((one) => one.name === name);
      const isSameBoot = vm?.status === "RUNNING" && vm.startedAt === machine.vm.startedAt;
      if (!isSameBoot && !machine.isStopping) this.shutDown(machine);
      if (machine.isStopping && !machine.guest.isAlive) this.byName.delete(name);
    }
    for (const vm of vms) {
      if (vm.status === "RUNNING" && !this.byName.has(vm.name)) this.boot(vm);
      this.reportHealth(vm, this.byName.get(vm.name)?.isHealthy ?? false);
    }
  }

  private shutDown(machine: Machine): void {
    this.note(machine.vm.name, "shutting down");
    machine.isStopping = true;
    void machine.guest.shutDown();
  }

  private boot(vm: VmTruth): void {
    const { program, healthCheck, healthyAfterMs = 0 } = this.options;
    const [address, folder] = [this.addressOf(vm.name), this.mountDisk(vm)];
    this.note(vm.name, `booting from ${vm.template}`);
    const machine = new Machine(vm, address, this.start(vm.name, program({ vm, address, folder }, this), folder));
    this.byName.set(vm.name, machine);
    void machine.watchHealth(`http://${address}:${healthCheck.port}${healthCheck.path}`, healthyAfterMs);
  }

  private start(name: string, program: Program, folder: string): Guest {
    const guest = startGuest(program, folder, (line) => this.note(name, line));
    this.guests.push(guest);
    return guest;
  }

  /** A new instance finds the folder empty, unless Compute has kept the disk. */
  private mountDisk(vm: VmTruth): string {
    const { disks, deletedDisks } = this.cloud.simulator;
    const disk = vm.disks.data ?? vm.name;
    const folder = join(this.root, `${disk}.${deletedDisks.filter(({ name }) => name === disk).length}`);
    const isKept = this.diskUsers.get(disk) === vm.id || disks.some(({ name }) => name === disk);
    if (!isKept) rmSync(folder, { recursive: true, force: true });
    this.diskUsers.set(disk, vm.id);
    return makeGuestFolder(folder);
  }

  /** The simulator forgets a VM's health when it moves to another template. */
  private reportHealth({ name, id, template }: VmTruth, isHealthy: boolean): void {
    const report = `${id} ${template} ${isHealthy}`;
    if (this.reportedHealth.get(name) === report) return;
    this.reportedHealth.set(name, report);
    this.cloud.simulator.setVmHealth(this.options.group, name, isHealthy);
  }
}
