import * as z from "zod";
import { SECOND } from "../../time/duration.ts";
import { block, type KeyRule, list, map, options, patchOf } from "../blocks.ts";
import { RESOURCE_NAME } from "../names.ts";
import { choice, duration, share } from "../scalars.ts";
import type { DisruptionSpec, InstancePatch, InstanceSpec } from "../types.ts";
import { autoDelete, INTERFACE_KEY, METADATA_KEY, metadataValue, plainKey, vmAction, vmMetadata } from "./common.ts";
import { endpointFields } from "./endpoint.ts";
import { address, disk, ipLiteral, NAME_RULE, resourceName } from "./references.ts";

const VM_NAME: KeyRule = { noun: "VM name", pattern: RESOURCE_NAME, rule: NAME_RULE };
const DEVICE_NAME = plainKey("device name");

const source = disk.describe("The disk: a name or a link. In a regional group, zones/ZONE/disks/NAME.");
const mode = choice("READ_WRITE", "READ_ONLY").describe("Default READ_WRITE.");
const preservedDisk = block({ source, mode: mode.optional(), autoDelete: autoDelete.optional() });

const addressForms = {
  address: address.describe("A reserved address: a name or a link."),
  literal: ipLiteral.describe("An IP address, in place of address."),
};
const preservedAddress = options({ ipAddress: options(addressForms).describe("The address to keep."), autoDelete });

export const removalMode = choice("removeStateLater", "removeStateNow", "deleteInstance").describe(
  "What happens to the VM when its config is removed. Default removeStateLater.",
);

const instanceSettings = {
  minimalAction: vmAction.describe("The least that a config change does to the VM. Default NONE."),
  mostDisruptiveAllowedAction: vmAction.describe("The most that a config change may do to the VM. Default REPLACE."),
  onRemove: removalMode,
};

const instance = options({
  preservedState: options({
    metadata: vmMetadata.describe("This VM's own metadata."),
    disks: map(DEVICE_NAME, preservedDisk).describe("Disks, by device name."),
    internalIPs: map(INTERFACE_KEY, preservedAddress).describe("Internal addresses, by interface."),
    externalIPs: map(INTERFACE_KEY, preservedAddress).describe("External addresses, by interface."),
  }).describe("What this VM keeps when it is recreated."),
  ...instanceSettings,
});

export const instancesSchema: z.ZodType<Record<string, InstanceSpec>> = map(VM_NAME, instance).describe(
  "Per-instance configs, by VM name.",
);

const addressPatches = map(
  INTERFACE_KEY,
  patchOf({ ipAddress: patchOf(addressForms).describe("The address to keep."), autoDelete }).nullable(),
);

const instancePatch = patchOf({
  preservedState: patchOf({
    metadata: map(METADATA_KEY, metadataValue.nullable()).describe("Changes to metadata, by key."),
    disks: map(DEVICE_NAME, patchOf({ source, mode, autoDelete }).nullable()).describe(
      "Changes to disks, by device name.",
    ),
    internalIPs: addressPatches.describe("Changes to internal addresses, by interface."),
    externalIPs: addressPatches.describe("Changes to external addresses, by interface."),
  }).describe("Changes to what this VM keeps when it is recreated."),
  ...instanceSettings,
});

/** A block would take null for an empty patch, though its sender means to remove the config. */
function refuseNull(typed: unknown, context: z.core.ParsePayload): unknown {
  const message = "is null, but an edit cannot remove a whole config; use instance.remove";
  if (typed === null) context.issues.push({ code: "custom", input: typed, message });
  return typed;
}

export const instancePatchesSchema: z.ZodType<Record<string, InstancePatch>> = map(
  VM_NAME,
  z.preprocess(refuseNull, instancePatch),
).describe("JSON merge patches of per-instance configs, by VM name. Null removes a key.");

const hook = block({
  ...endpointFields,
  timeout: duration(SECOND).describe("How long to keep asking. Default 10m.").optional(),
});

const leader = block({
  check: block(endpointFields).describe("Asked of each VM: 200 if it leads, 503 if it follows."),
  stepDown: hook.describe("Tells the leader to hand over, before it goes down.").optional(),
});

export const disruptionSchema: z.ZodType<DisruptionSpec> = options({
  maxUnavailable: share.describe("VMs that may be down at once, for any reason. Default 1."),
  order: list(resourceName).describe("VM names, in the order that they go down."),
  minReady: duration(0).describe("How long a VM must be back before the next one goes."),
  leader: leader.describe("For a cluster: whichever VM leads goes down last."),
  before: hook.describe("Called before a VM goes down."),
  after: hook.describe("Called when a VM is back."),
});
