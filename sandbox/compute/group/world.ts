import { Clock } from "../core/clock.ts";
import { FaultSet } from "../core/faults.ts";
import { IpAddresses } from "../core/ip-addresses.ts";
import { scopeAt } from "../core/links.ts";
import { Operations } from "../core/operations.ts";
import { Random } from "../core/random.ts";
import { Resources } from "../core/resources.ts";
import { ScopedMap } from "../core/scoped-map.ts";
import { defaultSwitches, type Switches } from "../core/switches.ts";
import type { SimulatorOptions, VmLogEntry } from "../core/types.ts";
import type { Autoscaler } from "./autoscaler.ts";
import type { Group } from "./group.ts";
import type { Vm } from "./vm.ts";

const HOUR = 3_600_000;

/** All of the simulator's state. */
export class World {
  readonly seed: number;
  readonly operationSeconds: number;
  readonly switches: Switches;
  readonly onAuditEntry: SimulatorOptions["onAuditEntry"];
  readonly onVmChange: SimulatorOptions["onVmChange"];
  readonly onUpdaterMove: SimulatorOptions["onUpdaterMove"];

  readonly clock: Clock;
  readonly random: Random;
  readonly addresses: IpAddresses;
  readonly faults = new FaultSet();
  readonly resources: Resources;
  readonly operations: Operations;
  readonly groups = new ScopedMap<Group>();
  readonly autoscalers = new ScopedMap<Autoscaler>();
  /** Members of groups, whether or not their instances exist, and abandoned VMs. */
  readonly vms = new ScopedMap<Vm>();
  readonly vmLog: VmLogEntry[] = [];

  /** Demand in VMs, by group key. It may be set before the group exists. */
  readonly loads = new Map<string, number>();
  /** Instances by `project/region`. */
  readonly instanceCounts = new Map<string, number>();
  /** When the last operation on each resource path will be done. */
  readonly busyUntil = new Map<string, number>();
  /** Calls by `project/region` in the current minute. */
  rateWindow = { minute: 0, calls: new Map<string, number>() };
  readonly projectsByNumber = new Map<string, string>();
  auditEntriesWritten = 0;

  constructor(options: SimulatorOptions) {
    this.seed = options.seed ?? 1;
    this.operationSeconds = options.operationSeconds ?? 2;
    this.switches = { ...defaultSwitches, ...options.switches };
    this.onAuditEntry = options.onAuditEntry;
    this.onVmChange = options.onVmChange;
    this.onUpdaterMove = options.onUpdaterMove;
    this.clock = new Clock(options.startTime);
    this.random = new Random(this.seed);
    this.addresses = new IpAddresses(this.random, options.loopback ?? false);
    this.resources = new Resources(this.clock, this.random, this.addresses, options.strict ?? false);
    const keptFor = this.switches.operationsExpireEarly ? HOUR : 14 * 24 * HOUR;
    this.operations = new Operations(this.clock, this.random, keptFor);
  }

  groupAt(key: string): Group | undefined {
    const [project = "", location = "", name = ""] = key.split("/");
    return this.groups.get({ ...scopeAt(project, location), name });
  }
}
