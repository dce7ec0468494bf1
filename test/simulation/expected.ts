import { isObject, omit, valueAt } from "../../sandbox/compute/core/json.ts";
import type { Json, VmTruth } from "../../sandbox/compute/core/types.ts";
import { outcomeOf } from "../../shared/decide/views/outcome.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import { serverDefault } from "../../shared/manifest/server-defaults.ts";
import type { InstanceSpec } from "../../shared/manifest/types.ts";
import type { InstanceConfig } from "../../shared/model/compute.ts";
import { type Asked, demandAt, fixedSize, isInitOnly, isStateful, permits } from "./asked.ts";
import type { Scene } from "./invariants/watch.ts";
import { awake, members } from "./live.ts";
import { COLLEAGUES_TEMPLATE, FAMILY } from "./templates.ts";

// Each function gives the first way in which the simulator's group differs from what was asked for, if it does.

const SIZES = ["targetSize", "targetStoppedSize", "targetSuspendedSize"];
/** Maps whose keys must go when they leave the manifest. */
const CLEARED = [
  "allInstancesConfig.properties.metadata",
  "allInstancesConfig.properties.labels",
  "statefulPolicy.preservedState.disks",
];

/**
 * What holds whatever the clock and the VMs do: the group's fields, its template and its configs. The updater may be
 * kept off for a reason, unless status `claims` that all is as asked.
 */
export function settingsShortfall(scene: Scene, claims: boolean): string | undefined {
  const { subject, live } = scene;
  const { asked } = subject;
  const { manager } = live;
  if (!manager) return "the group does not exist";
  const fields = omit((asked.spec?.manager ?? {}) as Json, [...SIZES, "instanceTemplate", "versions"]);
  if (!claims && mustKeepUpdaterOff(scene)) fields.updatePolicy = omit(fields.updatePolicy as Json, ["type"]);
  const policy = omit((asked.spec?.autoscaler?.autoscalingPolicy ?? {}) as Json, [
    "mode",
    "minNumReplicas",
    "maxNumReplicas",
  ]);
  return (
    difference(asked, "manager", fields, manager) ??
    difference(asked, "autoscaler.autoscalingPolicy", policy, live.autoscaler?.autoscalingPolicy) ??
    leftover(scene, manager) ??
    templateShortfall(scene, claims) ??
    valuesShortfall(scene) ??
    configShortfall(scene)
  );
}

/** The updater would take a VM that no step names: one whose config nobody asked to apply, or a stateful one in standby. */
function mustKeepUpdaterOff({ subject: { asked }, live, vms }: Scene): boolean {
  const { manager, configs, templates } = live;
  const isHeld = asked.spec?.manager?.updatePolicy?.type === "PROACTIVE" && manager?.updatePolicy?.type !== "PROACTIVE";
  if (!asked.spec?.rollout || !isHeld) return false;
  const isLeftPending = ({ name, status }: InstanceConfig): boolean =>
    !!status?.startsWith("UNAPPLIED") &&
    !asked.instances[name] &&
    (asked.removed[name] ?? "removeStateLater") === "removeStateLater";
  const hasState = isStateful(asked) || live.isStateful;
  const isParkedBehind = ({ name, pool, template }: VmTruth): boolean =>
    pool !== "running" &&
    (manager?.standbyPolicy?.mode === "SCALE_OUT_POOL" ? configs.some((one) => one.name === name) : hasState) &&
    (!templates.includes(template) || manager?.status?.allInstancesConfig?.effective === false);
  return configs.some(isLeftPending) || members(vms.values()).some(isParkedBehind);
}

function difference(asked: Asked, path: string, wanted: unknown, actual: unknown): string | undefined {
  if (isInitOnly(asked, path)) return undefined;
  if (isObject(wanted)) {
    // A count stands in for a percentage that Compute refuses.
    if ("percent" in wanted && valueAt(actual, "fixed") !== undefined) return undefined;
    const parts = Object.entries(wanted).map(([key, part]) =>
      difference(asked, `${path}.${key}`, part, valueAt(actual, key)),
    );
    return parts.find(Boolean);
  }
  // Compute leaves some defaults out of its answers.
  if (actual === undefined && (wanted === serverDefault(path, 1) || wanted === "GAUGE")) return undefined;
  const held = [actual ?? []].flat();
  const matches = (item: unknown, other: unknown): boolean => !difference(asked, path, item, other);
  const holds = Array.isArray(wanted)
    ? wanted.every((item) => held.some((other) => matches(item, other))) &&
      held.every((other) => wanted.some((item) => matches(item, other)))
    : nameOf(String(wanted || "")) === nameOf(String(actual || ""));
  return holds ? undefined : `${path} is ${JSON.stringify(actual)}, not ${JSON.stringify(wanted)}`;
}

/** What Drover set, and was never told to leave to others, goes when the manifest drops it. */
function leftover({ subject }: Scene, manager: object): string | undefined {
  const history = subject.timeline.slice(1);
  if (!history.every((one) => one.spec?.manager && permits(one, "Update") && !one.ending)) return undefined;
  const keysAt = (root: unknown, path: string): string[] => Object.keys(valueAt(root, path) ?? {});
  for (const path of CLEARED) {
    const dropped = history.flatMap(({ spec }) => keysAt(spec?.manager, path));
    const stays = keysAt(manager, path).find(
      (key) => dropped.includes(key) && !keysAt(subject.asked.spec?.manager, path).includes(key),
    );
    if (stays) return `manager.${path}.${stays} was not cleared`;
  }
  return undefined;
}

function templateShortfall({ subject, live, failed }: Scene, claims: boolean): string | undefined {
  const { asked } = subject;
  if (isInitOnly(asked, "manager.instanceTemplate") || !asked.spec?.manager) return undefined;
  const wanted = asked.spec.manager.versions?.map(({ instanceTemplate }) => instanceTemplate) ?? [asked.template];
  const { templates } = live;
  if (wanted.some((template) => template === undefined || failed.has(template))) {
    // Calling off the release that was to end a manifest's split leaves the split.
    const wasCalledOff = [...subject.receipts.values()].some(({ message }) =>
      message.includes("release was called off"),
    );
    const keepsSplit = !claims && wasCalledOff && subject.timeline.some(({ spec }) => spec?.manager?.versions);
    return templates.length > 1 && !keepsSplit ? `the group has ${templates.join(" and ")}` : undefined;
  }
  return String(templates.toSorted()) === String(wanted.toSorted())
    ? undefined
    : `the group has ${templates}, not ${wanted}`;
}

/** A family's image is left out, since it depends on when the release began. */
function valuesShortfall({ subject, live, failed }: Scene): string | undefined {
  const { values } = subject.asked;
  const [template] = live.templates;
  if (!values || !template || failed.size > 0 || isInitOnly(subject.asked, "manager.instanceTemplate"))
    return undefined;
  // A release that was accepted unread is dropped if it meets a pause or a hotfix, and its sender is told so.
  const release = subject.timeline.find((one) => one.values === values)?.by;
  const receipt = release && subject.receipts.get(release.command.id);
  if (receipt && /^(HotfixUnderWay|RolloutPaused)$/.test(outcomeOf(subject.record, receipt).reason)) return undefined;
  const { properties } = live.template(template) ?? {};
  const metadata = Object.fromEntries((properties?.metadata?.items ?? []).map(({ key, value }) => [key, value]));
  const actual = { ...properties, metadata, image: properties?.disks?.[0]?.initializeParams?.sourceImage };
  const named = Object.entries(values).filter(
    ([key, value]) => key !== "from" && value !== undefined && value !== FAMILY,
  );
  return difference(subject.asked, template, Object.fromEntries(named), actual);
}

/** Of the VMs in `only`, if that is given. */
export function configShortfall({ subject, vms, live }: Scene, only?: string[]): string | undefined {
  const { instances, removed } = subject.asked;
  const counts = ([name]: [string, unknown]): boolean => only?.includes(name) ?? true;
  const configs = new Map(live.configs.map((config) => [config.name, config]));
  for (const [name, spec] of Object.entries(instances).filter(counts)) {
    const vm = vms.get(name);
    if (!vm) return `${name} does not exist`;
    if (configs.get(name)?.status?.includes("DELET")) return `the config of ${name} is being removed`;
    const problem = difference(subject.asked, `${name}`, spec.preservedState ?? {}, configs.get(name)?.preservedState);
    if (problem ?? (vm.status === "RUNNING" && lacks(vm, spec))) return problem ?? `${name} lacks ${lacks(vm, spec)}`;
  }
  for (const [name, removal] of Object.entries(removed).filter(counts)) {
    const status = configs.get(name)?.status;
    if (status && removal === "deleteInstance") return `${name} was not deleted`;
    if (status && !status.includes("DELET") && !wasWrittenSince(subject, name))
      return `the config of ${name} was not removed`;
  }
  return undefined;
}

/** A colleague's config that may have landed after the VM's removal is theirs. */
function wasWrittenSince(subject: Scene["subject"], name: string): boolean {
  const removal = subject.asked.statements.findLast(({ vm, kind }) => vm === name && kind === "remove");
  return subject.wasConfiguredAfter(removal?.at ?? Infinity, name);
}

function lacks(vm: VmTruth, { preservedState = {} }: InstanceSpec): string | undefined {
  const { metadata = {}, disks = {} } = preservedState;
  const key = Object.keys(metadata).find((one) => vm.metadata[one] !== metadata[one]);
  const device = Object.keys(disks).find((one) => vm.disks[one] !== nameOf(disks[one]?.source ?? ""));
  return key === undefined ? device && `its disk ${device}` : `its metadata ${key}`;
}

/**
 * Whether the running VMs have the group's template and all-instances config. Under an opportunistic policy they need
 * not, unless status `claims` that they do.
 */
export function vmShortfall({ subject, vms, live }: Scene, claims: boolean): string | undefined {
  const { asked } = subject;
  if (!asked.spec?.manager || !permits(asked, "Update")) return undefined;
  const { templates, manager } = live;
  const isProactive = manager?.updatePolicy?.type === "PROACTIVE" && !manager.updatePolicy.mostDisruptiveAllowedAction;
  const running = awake(vms.values()).filter(({ status }) => status === "RUNNING");
  const { metadata = {}, labels = {} } = asked.spec.manager.allInstancesConfig?.properties ?? {};
  const differs = (wanted: Record<string, string>, actual: Record<string, string>): boolean =>
    Object.keys(wanted).some((key) => actual[key] !== wanted[key]);
  const lacking = running.find((vm) => differs(metadata, vm.metadata) || differs(labels, vm.labels));
  if (lacking && (claims || isProactive)) return `${lacking.name} lacks the all-instances config`;
  if (isInitOnly(asked, "manager.instanceTemplate")) return undefined;
  // Repair restarts nothing, so a VM that took a colleague's template may keep it. The group may not.
  const behind = running.find(({ template }) => !templates.includes(template) && template !== COLLEAGUES_TEMPLATE);
  const isAlwaysStepped = subject.timeline.slice(1).every((one) => one.spec?.rollout && !one.ending);
  const hasOwnStart =
    !subject.wasAdopted &&
    !subject.timeline.some(({ spec }) => spec?.manager?.standbyPolicy?.mode === "MANUAL") &&
    !subject.edits.some((edit) => edit.kind === "start" && edit.vm === behind?.name);
  return behind && (claims || isProactive || (isAlwaysStepped && hasOwnStart))
    ? `${behind.name} runs ${behind.template}`
    : undefined;
}

/** For a group that has been left alone for an hour. */
export function sizeShortfall({ subject, vms, live, run }: Scene): string | undefined {
  const { asked } = subject;
  const demand = demandAt(asked, run.scheduler.now);
  const running = awake(vms.values()).length;
  const bounds = asked.spec?.autoscaler?.autoscalingPolicy;
  const stateful = isStateful(asked) || live.isStateful;
  const isWrong = (size: number): string | undefined =>
    running === size ? undefined : `${running} VMs run, not ${size}`;
  if (demand?.size !== undefined) return stateful && running < demand.size ? undefined : isWrong(demand.size);
  if (demand)
    return running < (demand.min ?? 0) && !stateful && bounds?.mode === undefined
      ? isWrong(demand.min ?? 0)
      : undefined;

  const { targetStoppedSize = 0, targetSuspendedSize = 0 } = asked.spec?.manager ?? {};
  const asleep = members(vms.values()).length - running;
  const ownsPools =
    !subject.wasAdopted && subject.timeline.slice(1).every((one) => permits(one, "Update") && !one.ending);
  if (ownsPools && asleep !== targetStoppedSize + targetSuspendedSize) return `${asleep} VMs are in standby`;
  if (bounds) {
    const policy = live.autoscaler?.autoscalingPolicy;
    const mayStayOff =
      bounds.mode === undefined &&
      subject.timeline.some(({ ending, spec }) => ending || spec?.autoscaler?.autoscalingPolicy.mode);
    const { mode = mayStayOff ? policy?.mode : "ON", minNumReplicas = policy?.minNumReplicas, maxNumReplicas } = bounds;
    const isAsAsked =
      mode?.slice(0, 3) === (policy?.mode ?? "ON").slice(0, 3) &&
      minNumReplicas === policy?.minNumReplicas &&
      maxNumReplicas === policy?.maxNumReplicas;
    return isAsAsked ? undefined : `the autoscaler is ${JSON.stringify(policy)}`;
  }
  const size = fixedSize(asked);
  return size === undefined || live.isScaling ? undefined : isWrong(size);
}
