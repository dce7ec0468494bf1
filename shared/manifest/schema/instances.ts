import type * as z from "zod";
import { SECOND } from "../../time/duration.ts";
import { block, list, map, options } from "../blocks.ts";
import { RESOURCE_NAME } from "../names.ts";
import { choice, duration, share } from "../scalars.ts";
import type { DisruptionSpec, InstanceSpec } from "../types.ts";
import { autoDelete, INTERFACE_KEY, plainKey, vmAction, vmMetadata } from "./common.ts";
import { address, disk, ipLiteral, NAME_RULE, resourceName, webhook } from "./references.ts";

const preservedDisk = block({
  source: disk.describe("The disk: a name or a link. In a regional group, zones/ZONE/disks/NAME."),
  mode: choice("READ_WRITE", "READ_ONLY").describe("Default READ_WRITE.").optional(),
  autoDelete: autoDelete.optional(),
});

const preservedAddress = options({
  ipAddress: options({
    address: address.describe("A reserved address: a name or a link."),
    literal: ipLiteral.describe("An IP address, in place of address."),
  }).describe("The address to keep."),
  autoDelete,
});

export const removalMode = choice("removeStateLater", "removeStateNow", "deleteInstance").describe(
  "What happens to the VM when its config is removed. Default removeStateLater.",
);

const instance = options({
  preservedState: options({
    metadata: vmMetadata.describe("This VM's own metadata."),
    disks: map(plainKey("device name"), preservedDisk).describe("Disks, by device name."),
    internalIPs: map(INTERFACE_KEY, preservedAddress).describe("Internal addresses, by interface."),
    externalIPs: map(INTERFACE_KEY, preservedAddress).describe("External addresses, by interface."),
  }).describe("What this VM keeps when it is recreated."),
  minimalAction: vmAction.describe("The least that a config change does to the VM. Default NONE."),
  mostDisruptiveAllowedAction: vmAction.describe("The most that a config change may do to the VM. Default REPLACE."),
  onRemove: removalMode,
});

export const instancesSchema: z.ZodType<Record<string, InstanceSpec>> = map(
  { noun: "VM name", pattern: RESOURCE_NAME, rule: NAME_RULE },
  instance,
).describe("Per-instance configs, by VM name.");

const hook = block({
  webhook: webhook.describe("The URL to call. Its host must be allowed at deployment."),
  timeout: duration(SECOND).describe("How long to keep asking. Default 10m.").optional(),
});

export const disruptionSchema: z.ZodType<DisruptionSpec> = options({
  maxUnavailable: share.describe("VMs that may be down at once, for any reason. Default 1."),
  order: list(resourceName).describe("VM names, in the order that they go down."),
  minReady: duration(0).describe("How long a VM must be back before the next one goes."),
  before: hook.describe("Called before a VM goes down."),
  after: hook.describe("Called when a VM is back."),
});
