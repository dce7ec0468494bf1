import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { ApiRequest } from "../../../shared/google/http/transport.ts";
import type { SentCommand, Subject } from "../subject.ts";
import type { Invariant } from "../violation.ts";

/** Drover's latest call that named a VM. */
export interface Order {
  /** Whether the sender's last listing showed the VM as down. */
  sawDown(vm: string): boolean;
}

/** What an invariant may know of one group: the simulator's VMs, and the calls and commands that were sent. */
export interface Scene {
  subject: Subject;
  /** While `happened` runs, as they were just before. */
  vms: Map<string, VmTruth>;
  /** Named VMs that a colleague deleted, until they are made again. */
  deletedByHand: Set<string>;
  violate(invariant: Invariant, detail: string): void;
}

export interface Watch {
  accepted?(sent: SentCommand, time: number): void;
  /** One of Drover's mutations has reached Compute. */
  called?(request: ApiRequest, time: number): void;
  /** `order` is set when Drover's call for that VM is the cause. */
  happened?(entry: VmLogEntry, order: Order | undefined): void;
  changed?(name: string, vm: VmTruth | undefined, time: number): void;
}

export const takesDown = ({ kind }: VmLogEntry): boolean =>
  ["restarted", "recreated", "deleted", "stopped", "suspended"].includes(kind);
