import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { invalid, parseBody } from "../core/errors.ts";
import { withoutEmpties, withoutNulls } from "../core/json.ts";
import { linkTo, parseLink } from "../core/links.ts";
import type { Common, Group } from "./group.ts";
import { deleteRule } from "./spec.ts";
import type { Vm } from "./vm.ts";

const disk = z.object({
  source: z.string(),
  mode: z.enum(["READ_WRITE", "READ_ONLY"]).default("READ_WRITE"),
  autoDelete: deleteRule,
});
const ip = z.object({
  ipAddress: z.object({ address: z.string().optional(), literal: z.ipv4().optional() }).optional(),
  autoDelete: deleteRule,
});
const preservedStateSchema = z.object({
  metadata: z.record(z.string(), z.string()).optional(),
  disks: z.record(z.string(), disk).optional(),
  internalIPs: z.record(z.string(), ip).optional(),
  externalIPs: z.record(z.string(), ip).optional(),
});

export type PreservedState = z.output<typeof preservedStateSchema>;

/** A per-instance config. */
export interface Config {
  preservedState: PreservedState;
  fingerprint: string;
  status: "UNAPPLIED" | "APPLYING" | "EFFECTIVE" | "UNAPPLIED_DELETION" | "DELETING";
}

export function isEmpty(state: PreservedState | undefined): boolean {
  return Object.keys(state ?? {}).length === 0;
}

/** Checks a config's preserved state, names the disks and addresses in it, and gives their links the full form. */
export function preservedStateFrom(group: Group, value: unknown): PreservedState {
  const state = parseBody(preservedStateSchema, withoutNulls(value ?? {}));
  const fullLink = (link: string, collection: string): string =>
    linkTo(group.world.resources.named(parseLink(link, collection, group.ref.project)).ref);

  for (const device of Object.values(state.disks ?? {})) {
    device.source = fullLink(device.source, "disks");
    if (device.mode === "READ_ONLY" && device.autoDelete !== "NEVER") {
      throw invalid("preservedState.disks", "A read-only disk cannot be deleted automatically.");
    }
  }
  for (const { ipAddress } of [...Object.values(state.internalIPs ?? {}), ...Object.values(state.externalIPs ?? {})]) {
    if (ipAddress?.address) ipAddress.address = fullLink(ipAddress.address, "addresses");
  }
  checkNoOverlap(state, group.common);
  return withoutEmpties(state);
}

export function checkNoOverlap(state: PreservedState, common: Common): void {
  const key = Object.keys(state.metadata ?? {}).find((candidate) => Object.hasOwn(common.metadata ?? {}, candidate));
  if (key) throw invalid("metadata", `'${key}' cannot be in both a per-instance and the all-instances configuration.`);
}

export function writeConfig(vm: Vm, preservedState: PreservedState): void {
  const fingerprint = vm.group.world.random.fingerprint();
  vm.config = { preservedState, fingerprint, status: "UNAPPLIED" };
  if (!isDeepStrictEqual(preservedState, vm.intended.preserved)) return;
  vm.config.status = "APPLYING";
  if (vm.action === "NONE" || vm.action === "VERIFYING") finishApplying(vm);
}

export function deleteConfig(vm: Vm): void {
  if (!vm.config || vm.config.status === "DELETING") return;
  if (isEmpty(vm.intended.preserved)) vm.config = undefined;
  else vm.config.status = "UNAPPLIED_DELETION";
}

export function awaitsUpdate({ config }: Vm): boolean {
  return config?.status === "UNAPPLIED" || config?.status === "UNAPPLIED_DELETION";
}

/** The state that the VM's next update gives it. */
export function wantedState({ config }: Vm): PreservedState {
  const deleted = config?.status === "UNAPPLIED_DELETION" || config?.status === "DELETING";
  return config && !deleted ? config.preservedState : {};
}

export function startApplying({ config }: Vm): void {
  if (config?.status === "UNAPPLIED") config.status = "APPLYING";
  if (config?.status === "UNAPPLIED_DELETION") config.status = "DELETING";
}

export function finishApplying(vm: Vm): void {
  if (vm.config?.status === "APPLYING") vm.config.status = "EFFECTIVE";
  if (vm.config?.status === "DELETING") vm.config = undefined;
}
