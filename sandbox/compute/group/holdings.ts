import { inUse, invalid } from "../core/errors.ts";
import { imageBehind } from "../core/images.ts";
import { objectsIn, valueAt } from "../core/json.ts";
import { lastPart, linkTo, parseLink, pathOf, type Ref, regionOf, scopeAt } from "../core/links.ts";
import type { PreservedState } from "./config.ts";
import type { Template } from "./template.ts";
import type { Vm } from "./vm.ts";

type Kind = "disks" | "internalIPs" | "externalIPs";

type Origin = { sourceImage: string } | { sourceSnapshot: string };

/** A disk or an address that a VM has. One set of rules covers both. */
export interface Holding {
  kind: Kind;
  /** The device or network interface name. */
  device: string;
  /** Absent for an address that is not reserved. */
  ref?: Ref | undefined;
  address?: string | undefined;
  boot?: boolean;
  /** What a disk was made from. It never changes. */
  origin?: Origin | undefined;
  mode?: string;
  /** Set while a per-instance config names it, and then it overrides the stateful policy. */
  configRule?: string;
  /** Deleted with the instance when nothing preserves it. */
  throwaway: boolean;
}

const slotOf = ({ kind, device }: Holding): string => `${kind}/${device}`;
const ipKinds = ["internalIPs", "externalIPs"] as const;

export function policyRule(vm: Vm, { kind, device }: Holding): string | undefined {
  return vm.group.spec.statefulPolicy?.preservedState?.[kind]?.[device]?.autoDelete;
}

const ruleFor = (vm: Vm, holding: Holding): string | undefined => holding.configRule ?? policyRule(vm, holding);

/** A disk names the image that a family had at the time, never the family. */
function originIn({ group, ref }: Vm, fields: unknown): Origin | undefined {
  const [image, snapshot] = [valueAt(fields, "sourceImage"), valueAt(fields, "sourceSnapshot")];
  const newest = (): string => imageBehind(group.world.resources, String(image), ref.project).name;
  if (image) return { sourceImage: String(image).replace(/family\/.+$/, newest) };
  return snapshot ? { sourceSnapshot: String(snapshot) } : undefined;
}

function fromTemplate(vm: Vm, { properties }: Template): Holding[] {
  const disks = objectsIn(properties.disks).map((disk): Holding => {
    const shared = typeof disk.source === "string" ? lastPart(disk.source) : undefined;
    return {
      kind: "disks",
      device: String(disk.deviceName),
      ref: shared === undefined ? undefined : { ...vm.ref, collection: "disks", name: shared },
      boot: disk.boot === true,
      origin: shared === undefined ? originIn(vm, disk.initializeParams) : undefined,
      mode: String(disk.mode),
      throwaway: shared === undefined && disk.autoDelete !== false,
    };
  });
  const addresses = objectsIn(properties.networkInterfaces).flatMap((nic) => {
    const kinds = objectsIn(nic.accessConfigs).length > 0 ? ipKinds : (["internalIPs"] as const);
    return kinds.map((kind): Holding => ({ kind, device: String(nic.name), throwaway: true }));
  });
  return [...disks, ...addresses];
}

// A template that exists only because it was named cannot list the policy's devices, so the policy adds them.
function fromPolicy(vm: Vm): Holding[] {
  const policy = vm.group.spec.statefulPolicy?.preservedState;
  return (["disks", ...ipKinds] as const).flatMap((kind) =>
    Object.keys(policy?.[kind] ?? {}).map((device) => ({ kind, device, throwaway: true })),
  );
}

function fromConfig(state: PreservedState): Holding[] {
  const disks = Object.entries(state.disks ?? {}).map(([device, { source, mode, autoDelete }]): Holding => {
    return {
      kind: "disks",
      device,
      ref: parseLink(source, "disks", ""),
      mode,
      configRule: autoDelete,
      throwaway: false,
    };
  });
  const addresses = ipKinds.flatMap((kind) =>
    Object.entries(state[kind] ?? {}).map(([device, { ipAddress, autoDelete }]): Holding => {
      const ref = ipAddress?.address ? parseLink(ipAddress.address, "addresses", "") : undefined;
      return { kind, device, ref, address: ipAddress?.literal, configRule: autoDelete, throwaway: false };
    }),
  );
  return [...disks, ...addresses];
}

/** What the VM should hold, by slot. Throws if a named disk or address is gone, out of reach or taken. */
export function planHoldings(vm: Vm, template: Template): Map<string, Holding> {
  const plan = new Map<string, Holding>();
  for (const holding of [...fromTemplate(vm, template), ...fromConfig(vm.intended.preserved)]) {
    plan.set(slotOf(holding), { ...plan.get(slotOf(holding)), ...holding });
  }
  for (const holding of fromPolicy(vm)) {
    if (!plan.has(slotOf(holding))) plan.set(slotOf(holding), holding);
  }
  for (const { ref, mode } of plan.values()) {
    if (!ref) continue;
    if (ref.location !== vm.ref.location && ref.location !== regionOf(vm.ref)) {
      throw invalid("preservedState", `'${pathOf(ref)}' cannot be used in ${vm.ref.location}.`);
    }
    const other = [...vm.group.world.resources.named(ref).users].find((user) => user !== linkTo(vm.ref));
    if (other && mode !== "READ_ONLY") throw inUse(pathOf(ref), other);
  }
  return plan;
}

/** Gives the VM what the plan says. A slot the plan leaves open keeps what it has, or gets something new. */
export function takeHoldings(vm: Vm, plan: Map<string, Holding>, isNewInstance: boolean): void {
  const before = vm.holdings;
  for (const [slot, wanted] of plan) {
    const held = before.get(slot);
    if (wanted.ref) wanted.origin = originOf(vm, wanted.ref, held);
    if (!held || wanted.ref || wanted.address) continue;
    // An address that a config lent goes back. A disk stays on the device, and is from now on the template's.
    if (held.kind !== "disks" && held.configRule && !ruleFor(vm, wanted)) continue;
    if (isNewInstance && !ruleFor(vm, wanted)) held.throwaway = wanted.throwaway;
    else Object.assign(wanted, { ref: held.ref, address: held.address, origin: held.origin });
  }

  const kept = new Set([...plan.values()].map(({ ref }) => ref && pathOf(ref)));
  for (const held of before.values()) {
    if (held.ref && kept.has(pathOf(held.ref))) continue;
    release(vm, held, isNewInstance && held.throwaway && !policyRule(vm, held));
  }
  vm.holdings = plan;
  for (const holding of plan.values()) fill(vm, holding);
}

function originOf(vm: Vm, ref: Ref, held: Holding | undefined): Origin | undefined {
  if (held?.ref && pathOf(held.ref) === pathOf(ref)) return held.origin;
  return originIn(vm, vm.group.world.resources.named(ref).body);
}

/** Applies a changed stateful policy, which needs no update. */
export function applyPolicy(vm: Vm): void {
  if (!vm.instance) return;
  for (const holding of fromPolicy(vm)) {
    if (!vm.holdings.has(slotOf(holding))) vm.holdings.set(slotOf(holding), holding);
  }
  for (const holding of vm.holdings.values()) fill(vm, holding);
}

/** The VM is gone for good, so the delete rules apply. */
export function releaseHoldings(vm: Vm): void {
  for (const holding of vm.holdings.values()) {
    const rule = ruleFor(vm, holding);
    release(vm, holding, rule ? rule === "ON_PERMANENT_INSTANCE_DELETION" : holding.throwaway);
  }
  vm.holdings = new Map();
}

function release(vm: Vm, { ref }: Holding, destroy: boolean): void {
  const { resources } = vm.group.world;
  const resource = ref && resources.of(ref.collection).get(ref);
  if (!resource) return;
  resource.users.delete(linkTo(vm.ref));
  if (destroy) resources.delete(resource.ref);
}

/** Makes the disk or address if there is none yet. Only one that is preserved becomes a resource of its own. */
function fill(vm: Vm, holding: Holding): void {
  const { resources, addresses } = vm.group.world;
  const { kind, device } = holding;
  const isPreserved = ruleFor(vm, holding) !== undefined;
  const internal = kind === "internalIPs";
  if (kind === "disks") {
    holding.ref ??= { ...vm.ref, collection: "disks", name: holding.boot ? vm.ref.name : `${vm.ref.name}-${device}` };
  } else if (isPreserved && !holding.ref && !(holding.configRule && holding.address)) {
    const name = `${vm.ref.name}-${device}-${internal ? "internal" : "external"}`;
    holding.ref = { ...scopeAt(vm.ref.project, regionOf(vm.ref)), collection: "addresses", name };
  }

  let resource = holding.ref && resources.of(holding.ref.collection).get(holding.ref);
  if (kind !== "disks") holding.address ??= resource ? String(resource.body.address) : addresses.next(internal);
  if (holding.ref && isPreserved && !resource) {
    const fields =
      kind === "disks"
        ? { ...holding.origin }
        : { address: holding.address, addressType: internal ? "INTERNAL" : "EXTERNAL" };
    resource = resources.put(holding.ref, fields);
  }
  resource?.users.add(linkTo(vm.ref));
}
