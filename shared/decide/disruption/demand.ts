import type { VmAction } from "../../manifest/types.ts";
import type { Order, Purpose } from "../../model/live-group.ts";
import type { Facts } from "../group/facts.ts";
import type { Found, Proposal } from "../group/findings.ts";
import { withLeaderLast } from "../group/roles.ts";
import type { Vm } from "../group/vm.ts";

export interface Candidate {
  vm: Vm;
  /** Names the change, so that the VM goes down once for it. */
  goal: string;
  /** For an update: the least and the most that Compute may do. */
  least?: VmAction;
  most?: VmAction;
  /** VMs that await the same command and cannot be taken yet. If this one leads, it goes after them too. */
  after?: string[];
}

/** A request to take VMs down by name, or to bring them back. */
export interface Demand {
  purpose: Purpose;
  order: Order;
  /** The VMs that show no sign of the order yet, in the order to take them. */
  candidates: Candidate[];
  /** How many of them. */
  count: number;
  /** VMs may be drained, but nothing may be sent yet. */
  onHold?: boolean;
  serves?: Proposal["serves"];
}

/** What a feature found, and what it needs done to VMs by name. */
export interface Demanding {
  demands: Demand[];
  found: Found;
}

/** The VMs in `disruption.order` come first, and a leader last; the rest keep their places. */
export function inDisruptionOrder<Named extends { name: string }>(facts: Facts, vms: Named[]): Named[] {
  const order = facts.record.intent.spec.disruption?.order ?? [];
  const places = new Map(order.map((name, index) => [name, index]));
  const ordered = vms.toSorted((a, b) => (places.get(a.name) ?? order.length) - (places.get(b.name) ?? order.length));
  return withLeaderLast(facts, ordered, ({ name }) => name);
}
