import { groupId } from "../../manifest/group-id.ts";
import { isFamily } from "../../manifest/image-link.ts";
import { nameOf, zoneOf } from "../../manifest/links.ts";
import { metadataFindings } from "../../manifest/rules/template.ts";
import { isFields, valueAt } from "../../manifest/values.ts";
import type { Cause } from "../../model/cause.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { TemplateValues } from "../../model/releases.ts";
import { bootDiskIn, type Image, type Lookup, type TemplateProperties } from "../../model/template.ts";
import { describeKey } from "../../model/template-changes.ts";
import { listOf } from "../../model/wording.ts";
import { isWithin } from "../fields/paths.ts";
import type { Snapshot } from "../group/observed.ts";
import { machineTypePaths } from "./recipe.ts";

// Why a release cannot be made, each with its fix.

const REDEPLOY = "if Drover was upgraded, deploy it again so that its role has the permission";

const projectOf = (path: string): string => path.split("/")[1] ?? "";

export function unreadableBase(from: string, lookup: Lookup | undefined): Cause {
  if (lookup?.kind !== "denied") {
    const fix = "check its name and create it if need be, or name another template";
    return { reason: "UnknownTemplate", message: `the base template ${from} does not exist; ${fix}` };
  }
  const fix = `grant Drover's service account compute.instanceTemplates.get in ${projectOf(from)}`;
  return { reason: "BaseNotReadable", message: `may not read ${from}; ${fix}. Compute said: ${lookup.message}` };
}

export function grantToUse(image: string): string {
  const who = "Drover's service account and the Google APIs service agent of the group's project";
  return `grant roles/compute.imageUser in ${projectOf(image)} to ${who}`;
}

/** `pinnedFor` is the manifest's link, if this is the image that it was resolved to. */
export function unreadableImage(path: string, lookup: Lookup | undefined, pinnedFor?: string): Cause {
  const project = projectOf(path);
  if (lookup?.kind === "denied") {
    const fix = `check the project's id, and ${grantToUse(path)}`;
    return { reason: "ImageNotUsable", message: `may not use ${path}; ${fix}. Compute said: ${lookup.message}` };
  }
  if (pinnedFor && isFamily(pinnedFor)) {
    const gone = `image ${path}, which the manifest's family was resolved to, no longer exists`;
    return {
      reason: "UnknownImage",
      message: `${gone}; release the family with drover rollout start --image ${pinnedFor}`,
    };
  }
  const list = `gcloud compute images list --project ${project} --no-standard-images lists them`;
  const message = isFamily(path)
    ? `image family ${path} does not exist, or has only deprecated images; ${list}`
    : `image ${path} does not exist; ${list}, and a family is written .../images/family/NAME`;
  return { reason: "UnknownImage", message };
}

export function unusableImage(image: Image, properties: TemplateProperties): Cause | undefined {
  const { name, status = "READY", deprecated: { state, replacement } = {}, diskSizeGb } = image;
  const refuse = (why: string): Cause => ({ reason: "ImageNotUsable", message: `image ${name} ${why}` });
  if (status !== "READY") return refuse(`is ${status}; release it once it is READY`);
  if (state === "OBSOLETE" || state === "DELETED") {
    return refuse(`is ${state}, so Compute makes no VM from it; use ${replacement ?? "a newer one"}`);
  }
  if (isCustomersKey(image.imageEncryptionKey)) {
    return refuse("has a customer-supplied key, which a template cannot hold; use one with a Cloud KMS key");
  }
  const diskGb = bootDiskIn(properties)?.initializeParams?.diskSizeGb;
  if (!(Number(diskSizeGb) > Number(diskGb))) return undefined;
  return refuse(`needs ${diskSizeGb} GB, but the base's boot disk has ${diskGb} GB; use a base with a larger one`);
}

function isCustomersKey(key: unknown): boolean {
  return isFields(key) && !key.kmsKeyName && !!(key.sha256 ?? key.rawKey ?? key.rsaEncryptedKey);
}

/** `properties` are the copy's. */
export function unfaithfulCopy(
  { group }: ReadonlyRecord,
  from: string,
  properties: TemplateProperties,
  values: TemplateValues,
): Cause | undefined {
  const refuse = (why: string): Cause => ({ reason: "CannotCopy", message: `template ${nameOf(from)} ${why}` });
  const { disks = [] } = properties;
  if (disks.length === 0) return refuse("shows no disks, so it cannot be copied; use a base that lists its own");
  const parts = [properties, ...disks, ...disks.map((disk) => disk.initializeParams ?? {})];
  const [secret] =
    parts.flatMap(Object.entries).find(([key, part]) => /EncryptionKey$/.test(key) && isCustomersKey(part)) ?? [];
  if (secret) return refuse(`has a customer-supplied ${secret}, which Compute never gives back; use a Cloud KMS key`);

  const boot = bootDiskIn(properties);
  if (values.image && (!boot || boot.source)) {
    const has = boot ? `boots from the existing disk ${nameOf(boot.source ?? "")}` : "has no boot disk";
    return refuse(`${has}, so it cannot take an image; use a base that makes its boot disk from one`);
  }
  if (projectOf(from) === groupId(group).project) return undefined;
  const sources = disks.flatMap(({ source, initializeParams: made }) => [
    source,
    made?.sourceImage,
    made?.sourceSnapshot,
  ]);
  const local = sources.find((link) => link !== undefined && !link.includes("projects/"));
  const fix = "use a base that gives the full link, or one in the group's project";
  return local ? refuse(`names ${local} with no project, which means something else in a copy; ${fix}`) : undefined;
}

/** The base's own metadata counts too. */
export function tooMuchMetadata({ metadata }: TemplateProperties): Cause | undefined {
  const items = (metadata?.items ?? []).map(({ key, value = "" }) => [key, value]);
  const [first] = metadataFindings(Object.fromEntries(items), []);
  return first && { reason: "MetadataTooLarge", message: `with the base's, the metadata ${first.message}` };
}

export function unknownMachineType(
  record: ReadonlyRecord,
  { manager, lookups }: Pick<Snapshot, "manager" | "lookups">,
  machineType: string,
): Cause | undefined {
  const { paths, inEvery } = machineTypePaths(record, manager, machineType);
  const lacking = paths.filter((path) => lookups?.[path]?.kind !== "found");
  if (lacking.length < (inEvery ? 1 : paths.length)) return undefined;
  const [denial] = lacking.flatMap((path) => (lookups?.[path]?.kind === "denied" ? lookups[path].message : []));
  if (denial) {
    const message = `could not look for machine type ${machineType}; ${REDEPLOY}. Compute said: ${denial}`;
    return { reason: "UnknownMachineType", message };
  }
  const zones = lacking.map((path) => zoneOf(path) ?? "");
  const fix = `gcloud compute machine-types list --zones ${zones[0]} lists those that do`;
  return {
    reason: "UnknownMachineType",
    message: `machine type ${machineType} does not exist in ${listOf(zones)}; ${fix}`,
  };
}

/** A value that would not reach every VM, since something else lies over the template's. */
export function overridden(
  record: ReadonlyRecord,
  snapshot: Pick<Snapshot, "manager" | "vms">,
  key: string,
): Cause | undefined {
  const by = overriderOf(record, snapshot, key);
  const fix = "remove it there first, or change it there instead";
  return by
    ? { reason: "NoEffect", message: `${describeKey(key)} would have no effect, since ${by}; ${fix}` }
    : undefined;
}

function overriderOf(
  { intent }: ReadonlyRecord,
  { manager, vms }: Pick<Snapshot, "manager" | "vms">,
  key: string,
): string | undefined {
  const isLeaving = (retired: readonly string[], path: string): boolean => retired.some((one) => isWithin(path, one));
  const willHave = (path: string): boolean =>
    has(intent.spec.manager, path) || (has(manager, path) && !isLeaving(intent.retired, `manager.${path}`));
  if (key === "machineType") {
    const path = "instanceFlexibilityPolicy.instanceSelections";
    return willHave(path) ? `manager.${path} chooses it` : undefined;
  }
  if (willHave(`allInstancesConfig.properties.${key}`)) return "manager.allInstancesConfig sets it";

  const path = `preservedState.${key}`;
  const named = Object.entries(intent.instances).filter(([, one]) => isWanted(one) && has(one.spec, path));
  const others = vms.filter(({ name, config }) => !own(intent.instances, name) && has(config, path));
  const names = [...named.map(([name]) => name), ...others.map(({ name }) => name)];
  return names.length > 0 ? `the per-instance config of ${listOf(names)} sets it` : undefined;
}

function has(root: unknown, path: string): boolean {
  const value = valueAt(root, path.split("."));
  return isFields(value) ? Object.keys(value).length > 0 : value !== undefined;
}
