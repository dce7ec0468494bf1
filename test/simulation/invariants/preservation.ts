import { valueAt } from "../../../sandbox/compute/core/json.ts";
import type { VmLogEntry } from "../../../sandbox/compute/core/types.ts";
import { nameOf } from "../../../shared/manifest/links.ts";
import { type Asked, isInitOnly } from "../asked.ts";
import type { Call, Scene, Watch } from "./watch.ts";

const KINDS = ["disks", "internalIPs", "externalIPs"] as const;

type State = Partial<Record<(typeof KINDS)[number], object>>;

function slotsIn(...states: (State | undefined)[]): string[] {
  return states.flatMap((state) =>
    KINDS.flatMap((kind) => Object.keys(state?.[kind] ?? {}).map((key) => `${kind}.${key}`)),
  );
}

/** The first of these states that has the slot decides. */
function isDoomed(states: (State | undefined)[], slot: string): boolean {
  const rule = valueAt(states.map((state) => valueAt(state, slot)).find(Boolean), "autoDelete");
  return rule === "ON_PERMANENT_INSTANCE_DELETION";
}

/** A zonal disk and a regional one may have one name. */
function isNamesake(asked: string, held = ""): boolean {
  return nameOf(asked) === nameOf(held) && asked.includes("regions/") !== held.includes("regions/");
}

/** Deleting a VM loses nothing that the manifest deletes with it, and releases no address that a config names. */
function slotsAsked(asked: Asked, vm: string, isDeleted: boolean): string[] {
  const policy = isInitOnly(asked, "manager.statefulPolicy") ? undefined : asked.spec?.manager?.statefulPolicy;
  const states = [asked.instances[vm]?.preservedState, policy?.preservedState];
  const isNamedAddress = (slot: string): boolean => !slot.startsWith("disks.") && slotsIn(states[0]).includes(slot);
  return slotsIn(...states).filter((slot) => !isDeleted || !(isDoomed(states, slot) || isNamedAddress(slot)));
}

/** When Drover, or the updater that it set going, replaces or deletes a VM, Compute preserves all that was asked for. */
export class PreservationWatch implements Watch {
  private readonly configChanges = new Map<string, Call>();

  constructor(private readonly scene: Scene) {}

  called(call: Call): void {
    const written = (call.body.perInstanceConfigs ?? []) as { name: string }[];
    const removed = call.verb === "deletePerInstanceConfigs" ? (call.body.names as string[]) : [];
    for (const vm of [...written.map(({ name }) => name), ...removed]) this.configChanges.set(vm, call);
  }

  /** Writing or removing a VM's config gives a running updater work, as a patch does. */
  private latestCause({ vm, cause }: VmLogEntry, call: Call): Call {
    const change = cause === "updater" ? this.configChanges.get(vm) : undefined;
    return change && change.decidedAt > call.decidedAt ? change : call;
  }

  happened(entry: VmLogEntry, behind: Call | undefined): void {
    const { vm, kind, cause } = entry;
    const call = behind && this.latestCause(entry, behind);
    if (!call || (kind !== "recreated" && kind !== "deleted")) return;
    const { live, subject, vms, violate } = this.scene;
    // The updater was given back with nothing to do, and this work is a colleague's.
    if (cause === "updater" && call.asked.ending === "orphan" && subject.wasConfiguredAfter(call.decidedAt, vm)) return;
    const stillAsked = slotsAsked(subject.asked, vm, kind === "deleted");
    const asked = slotsAsked(call.asked, vm, kind === "deleted").filter((slot) => stillAsked.includes(slot));
    // A VM that was made after the call has held nothing that the call could have known of.
    if (asked.length === 0 || !call.look?.vms.some(({ name }) => name === vm)) return;
    // One that is being removed still preserves, until an update erases it. A deletion is no update.
    const isErased = (status = ""): boolean =>
      status === "DELETING" || (kind !== "deleted" && status.includes("DELET"));
    const config = live.configs.find(({ name, status }) => name === vm && !isErased(status));
    const states = [config?.preservedState, live.manager?.statefulPolicy?.preservedState];
    // A config that the manifest does not name answers for its own delete rules.
    const rules = call.asked.instances[vm] ? states : states.slice(1);
    const held = slotsIn(...states).filter((slot) => kind !== "deleted" || !isDoomed(rules, slot));
    // The manifest's disk is not at stake while the VM has another in its place.
    const hasAnother = ([device, { source = "" }]: [string, { source?: string }]): boolean =>
      source !== "" &&
      ((vms.get(vm)?.disks[device] ?? nameOf(source)) !== nameOf(source) ||
        isNamesake(source, config?.preservedState?.disks?.[device]?.source));
    const swapped = Object.entries(call.asked.instances[vm]?.preservedState?.disks ?? {}).filter(hasAnother);
    const lost = asked.find((slot) => !held.includes(slot) && !swapped.some(([device]) => slot === `disks.${device}`));
    if (lost) violate("state is preserved before its VM goes", `${vm} was ${kind} by ${cause} without its ${lost}`);
  }
}
