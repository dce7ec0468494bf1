import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import type { Dice } from "../dice.ts";
import { FAMILY, IMAGES } from "../templates.ts";

/** What the author of a history knows while it writes a move. */
export interface Setting {
  dice: Dice;
  name: string;
  regional: boolean;
  /** About how many VMs the group has. */
  scale: number;
  /** It was there before Drover. */
  adopted: boolean;
  forLastRelease: boolean;
  now: number;
  vms: VmTruth[];
  /** The names under `instances`. */
  named: string[];
  revision: number;
  /** For a pipeline: the groups that there are. */
  groups?: string[];
  /** How many have been sent for the group. */
  commands: number;
  /** A number that nothing else in the history uses. */
  fresh(): number;
  template(): string;
}

/** `keys` is the way to the value, with the real keys of maps and places in lists. */
type Source<Value> = (setting: Setting, keys: string[]) => Value;

const oneOf =
  <Value>(...values: Value[]): Source<Value> =>
  ({ dice }) =>
    dice.pick(values);
const isLarge = ({ scale }: Setting): boolean => scale > 50;
const vmIn = (keys: string[]): string => keys[keys.lastIndexOf("instances") + 1] ?? "";
const size: Source<number> = ({ dice, scale }) => (dice.chance(0.5) ? scale : dice.between(1, scale + 2));
const smallSize: Source<number> = ({ dice, scale }) => dice.pick([0, 0, 1, 1, 2, dice.between(0, scale + 3)]);
const limit: Source<number> = (setting) => (isLarge(setting) ? 90 : setting.dice.pick([0, 1, 3, 3, 4]));
const inMinutes =
  (from: number, to: number): Source<string> =>
  ({ dice, now }) => {
    const time = new Date(now + dice.between(from, to) * MINUTE);
    const hour = time.getUTCHours();
    return `${time.getUTCMinutes()} ${dice.chance(0.15) ? `${hour},${(hour + 1) % 24}` : hour} * * *`;
  };

/** Nearly always a VM that is there. */
function memberName(setting: Setting): string {
  const { dice, vms } = setting;
  return vms.length > 0 && dice.chance(0.9) ? dice.pick(vms).name : vmName(setting);
}

/** A VM that is there, one that is named, or a new name. */
function vmName({ dice, name, vms, named, scale }: Setting): string {
  const known = dice.chance(0.6) && named.length > 0 ? named : vms.map((vm) => vm.name);
  return known.length > 0 && dice.chance(0.8) ? dice.pick(known) : `${name}-${dice.below(Math.min(scale, 4) + 1)}`;
}

/** Mostly the name that the template's own disk has, so that naming a running VM adopts the disk that it was made with. */
function disk({ dice, regional, vms }: Setting, keys: string[]): string {
  const name = `${vmIn(keys)}-${keys.at(-2)}${dice.chance(0.1) ? "-spare" : ""}`;
  if (!regional) return name;
  const zone = vms.find((vm) => vm.name === vmIn(keys))?.zone;
  return zone ? `zones/${zone}/disks/${name}` : `regions/us-central1/disks/${name}`;
}

/** As good or as bad as a template would be. */
function image({ dice, template }: Setting): string {
  const [kind, number] = template().split("-");
  if (kind === "missing" || kind === "clashing") return `projects/debian-cloud/global/images/missing-${number}x`;
  return dice.chance(0.2) ? FAMILY : `${IMAGES}/${kind}-image-${number}`;
}

/** Now and then, a key that the all-instances config or a per-instance config may have too. */
const releasedKey: Source<string> = ({ dice }) => dice.pick(dice.chance(0.1) ? ["tag", "role"] : ["build", "channel"]);

/**
 * Values by the end of a path. Choices, flags, numbers and durations that are not here are drawn from the schema
 * alone. Text has to be here, since only a person knows what it may name.
 */
export const VALUES: Record<string, Source<unknown>> = {
  description: ({ fresh }) => `note ${fresh()}`,
  by: ({ dice }) => dice.pick(["ci", "on call"]),
  note: ({ fresh }) => `ticket ${fresh()}`,
  // Pipelines number their builds alike, so two groups' commands may share an id. The last release drops the second.
  id: ({ commands, name, forLastRelease }) => `${forLastRelease ? name : "build"}-${commands}`,

  instanceTemplate: ({ template }) => template(),
  "start.template": ({ template }) => template(),
  "template.from": ({ template }) => template(),
  image,
  machineType: ({ dice }) =>
    dice.chance(0.05) ? "n2-standard-3" : dice.pick(["n2-standard-4", "e2-medium", "e2-small"]),
  "template.metadata.*": ({ fresh }) => String(fresh()),
  "template.labels.*": ({ fresh }) => String(fresh()),
  "start.metadata.*": ({ fresh }) => String(fresh()),
  "versions.*.name": (_setting, keys) => `version-${keys.at(-2)}`,
  "manager.targetSize": (setting, keys) => (setting.dice.chance(0.03) ? 0 : size(setting, keys)),
  "targetSize.fixed": oneOf(1, 1, 2),
  "targetSize.percent": oneOf(25, 50),
  targetStoppedSize: oneOf(0, 1, 2),
  targetSuspendedSize: oneOf(0, 1),
  baseInstanceName: ({ dice, name }) => dice.pick([`${name}-vm`, `${name}-###`]),
  "namedPorts.*.name": oneOf("http", "admin"),
  port: ({ fresh }) => 8000 + fresh(),
  "targetPools.*": oneOf("front", "back"),
  healthCheck: oneOf("alive", "alive", "ready"),
  // Longer than any boot, or autohealing would fail good templates too.
  "autoHealingPolicies.*.initialDelaySec": oneOf(120, 180, 300),
  "standbyPolicy.initialDelaySec": oneOf(0, 60, 300),
  "maxSurge.fixed": limit,
  "maxUnavailable.fixed": limit,
  percent: oneOf(20, 50),
  "properties.metadata.*": ({ fresh }) => String(fresh()),
  "properties.labels.*": ({ fresh }) => String(fresh()),
  "zones.*.zone": (_setting, keys) => `us-central1-${"abc"[Number(keys.at(-2))] ?? "f"}`,
  "machineTypes.*": oneOf("n2-standard-4", "e2-small"),
  minCpuPlatform: oneOf("Intel Ice Lake"),
  workloadPolicy: oneOf("dense"),

  "autoscaler.name": ({ name }) => `${name}-scaler`,
  minNumReplicas: ({ dice, scale }) => dice.pick([0, 1, 1, 1, Math.ceil(scale / 2), scale]),
  maxNumReplicas: ({ dice, scale }) => scale + dice.between(0, 4),
  stabilizationPeriodSec: oneOf(0, 60, 600),
  timeWindowSec: oneOf(60, 600),
  "maxScaledInReplicas.fixed": oneOf(4, 100),
  utilizationTarget: oneOf(0.5, 0.8),
  singleInstanceAssignment: oneOf(10),
  metric: oneOf("custom.googleapis.com/queue"),
  filter: oneOf('metric.type = "custom.googleapis.com/queue"'),
  "scalingSchedules.*.schedule": inMinutes(0, 10),
  durationSec: oneOf(300, 900),
  minRequiredReplicas: size,

  "preservedState.metadata.*": ({ fresh }) => String(fresh()),
  source: disk,
  "disks.*.mode": oneOf("READ_WRITE", "READ_WRITE", "READ_WRITE", "READ_ONLY"),
  "internalIPs.*.ipAddress.address": (_setting, keys) => `${vmIn(keys)}-ip`,
  "externalIPs.*.ipAddress.address": (_setting, keys) => `${vmIn(keys)}-public`,
  literal: ({ fresh }) => `10.0.0.${1 + (fresh() % 250)}`,
  "instances.*.minimalAction": oneOf("NONE", "REFRESH", "RESTART", "RESTART", "RESTART", "REPLACE"),
  "edit.instances.*.minimalAction": oneOf("NONE", "REFRESH", "RESTART", "RESTART", "REPLACE", null),
  "edit.instances.*.preservedState.disks.*.mode": oneOf("READ_WRITE", "READ_WRITE", "READ_ONLY", null),
  "names.*": vmName,
  "restart.names.*": memberName,
  "replace.names.*": memberName,
  "order.*": vmName,
  "disruption.maxUnavailable": (setting) => (isLarge(setting) ? "50%" : setting.dice.pick([1, 1, 2, "25%"])),
  minReady: oneOf("30s", "2m"),
  "leader.check.webhook": oneOf("https://ops.example.com/role"),
  "stepDown.webhook": oneOf("https://ops.example.com/step-down"),
  "before.webhook": oneOf("https://ops.example.com/drain"),
  "after.webhook": oneOf("https://ops.example.com/caught-up"),
  "http.port": oneOf(8008),
  "http.path": oneOf("/state", "/nodes/${instance}?lag=16MB"),
  "http.body": oneOf('{"node": "${instance}"}'),
  contains: oneOf("state: ok"),
  authSecret: oneOf("agent-login"),
  timeout: oneOf("2m", "10m"),

  canary: ({ dice }, keys) => (keys.at(-2) === "0" ? dice.pick([1, 1, 1, 2, "25%"]) : dice.pick([3, "75%", "100%"])),
  bake: oneOf("1m", "2m", "10m"),
  deadline: oneOf("15m", "20m"),
  "checks.*.name": (_setting, keys) => `check-${keys.at(-2)}`,
  promql: ({ dice, forLastRelease }) =>
    dice.chance(forLastRelease ? 0 : 0.3)
      ? 'max by (instance_id) (error_ratio{instance_id=~"${instanceIds}"})'
      : 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})',
  prometheus: oneOf("https://ops.example.com/v1/projects/shop-prod/location/global/prometheus"),
  "checks.*.min": oneOf(0),
  "checks.*.max": oneOf(0.01, 0.05),
  minEffect: oneOf(0.5, 1),
  backendService: ({ name }) => `${name}-backend`,
  "checks.*.webhook": oneOf("https://ops.example.com/check"),
  interval: oneOf("30s", "1m", "1h"),

  "schedules.*.name": (_setting, keys) => `window-${keys.at(-2)}`,
  start: inMinutes(0, 10),
  end: inMinutes(15, 35),
  duration: oneOf("5m", "15m", "40m"),
  "freeze.*.duration": oneOf("15m", "40m", "40m"),
  lead: oneOf("1m", "5m"),
  // In January, London keeps UTC, and a window in Tokyo opens only after the run.
  timeZone: oneOf("UTC", "Europe/London", "Europe/London", "Asia/Tokyo"),
  "except.*": oneOf("2027-01-04", "2027-01-05", "2027-01-03..2027-01-04"),
  // Runs begin at noon on the 4th, so this opens at a later midnight, or is open already.
  "allDay.*": oneOf("2027-01-04", "2027-01-05..2027-01-06", "holidays/DE-BY"),
  "schedules.*.size": smallSize,
  "schedules.*.min": size,
  "schedules.*.max": smallSize,

  "initOnly.*": oneOf("manager.targetSize", "manager.instanceTemplate", "manager.updatePolicy", "manager.namedPorts"),
  policies: ({ dice }) => ["Observe", ...["Create", "Update", "Delete"].filter(() => dice.chance(0.6))],
  drift: oneOf("repair", "report", "report"),
  "timeouts.create": oneOf("10m", "30m"),
  "timeouts.update": oneOf("10m", "30m"),
  "timeouts.delete": oneOf("10m", "30m"),
  writeConnectionSecretTo: ({ name }) => `${name}-links`,

  sequence: ({ dice, fresh }) => dice.pick([1, fresh(), fresh(), 1000 + fresh()]),
  sequenceName: oneOf("deploy", "infra"),
  "promote.rollout": revisionMeant,
  "pause.rollout": revisionMeant,
  "resume.rollout": revisionMeant,
  "abort.rollout": revisionMeant,
  "retry.rollout": revisionMeant,
  "undo.rollout": revisionMeant,
  toRevision: ({ dice, revision }) => dice.between(0, revision),
  step: oneOf(1, 2, 3),
  "override.size": smallSize,
  "override.min": size,
  wake: oneOf(true),
  for: oneOf("5m", "20m", "20m", "20h"),

  "stages.*.name": (_setting, keys) => `stage-${keys.at(-2)}`,
  "promote.stage": oneOf("stage-0", "stage-1", "stage-1", "stage-2"),
  selector: ({ dice }, keys) =>
    dice.pick(
      [
        ["place=0", "!prod", "place=0", "place!=2"],
        ["prod", "place=1", "prod=yes", "place"],
        ["place=2", "prod"],
      ][Number(keys.at(-2))] ?? [],
    ),
  "stages.*.groups": ({ dice, groups = [] }) => [...new Set([dice.pick(groups), dice.pick(groups)])],
  "members.*": oneOf("shop-prod/*/*", "shop-*/us-central1*/app*", "*/*/app0"),
  maxParallel: oneOf(1, 2, 2, "50%", "100%"),
  release: oneOf(1, 1, 2),
};

function revisionMeant({ dice, revision }: Setting): number {
  return Math.max(0, revision - dice.pick([0, 0, 0, 1]));
}

/** The keys of maps. */
export const KEYS: Record<string, Source<string>> = {
  instances: vmName,
  // The last release cannot write a key that is a number.
  "preservedState.metadata": ({ dice, forLastRelease }) =>
    dice.pick(["setting", "setting", "role", forLastRelease ? "zero" : "0"]),
  "properties.metadata": oneOf("tag", "flavour"),
  "template.metadata": releasedKey,
  "start.metadata": releasedKey,
  "template.labels": oneOf("track", "track", "tier"),
  "properties.labels": oneOf("tier", "team"),
  "statefulPolicy.preservedState.disks": ({ dice }) => (dice.chance(0.05) ? "boot" : "data"),
  disks: oneOf("data", "data", "logs"),
  internalIPs: oneOf("nic0"),
  externalIPs: oneOf("nic0"),
  instanceSelections: oneOf("cheap", "fast"),
  scalingSchedules: oneOf("morning", "evening"),
};

/** How many entries a list or a map gets. The default is one or two. */
export const LENGTHS: Record<string, Source<number>> = {
  "spec.instances": ({ dice, scale }) => dice.between(1, Math.min(scale, 4) + 2),
  autoHealingPolicies: oneOf(1),
  versions: oneOf(1, 2, 2, 2),
  zones: oneOf(1, 2, 3, 3),
  steps: oneOf(1, 2, 2, 3, 3, 4),
  checks: oneOf(1, 1, 1, 2),
  freeze: oneOf(1),
  names: oneOf(1),
  "restart.names": oneOf(1, 1, 2, 3),
  "replace.names": oneOf(1, 1, 2, 3),
  stages: oneOf(1, 2, 2, 2, 2, 3),
};

const ENDPOINT: { all: string[]; pick: Source<string[]> } = {
  all: ["webhook", "http"],
  pick: ({ dice, forLastRelease }) => [forLastRelease || dice.chance(0.5) ? "webhook" : "http"],
};

/** Fields that go together, where the rules allow one set of them. The fields of the other sets are left out. */
export const FORMS: Record<string, { all: string[]; pick: Source<string[]> }> = {
  "spec.manager": forms([12, "instanceTemplate"], [1, "versions"]),
  "versions.*": { all: ["targetSize"], pick: (_setting, keys) => (keys.at(-1) === "0" ? [] : ["targetSize"]) },
  "versions.*.targetSize": forms([1, "fixed"], [1, "percent"]),
  maxSurge: forms([3, "fixed"], [1, "percent"]),
  "updatePolicy.maxUnavailable": forms([3, "fixed"], [1, "percent"]),
  maxScaledInReplicas: forms([1, "fixed"], [1, "percent"]),
  "customMetricUtilizations.*": forms([1, "metric", "utilizationTarget"], [1, "filter", "singleInstanceAssignment"]),
  ipAddress: forms([4, "address"], [1, "literal"]),
  "steps.*": {
    all: ["canary", "bake", "approve"],
    pick: ({ dice }, keys) => [
      keys.at(-1) === "0" && dice.chance(0.9) ? "canary" : dice.pick(["bake", "bake", "approve", "approve", "canary"]),
    ],
  },
  "checks.*": forms(
    [4, "promql", "max"],
    [2, "promql", "prometheus", "max"],
    [1, "promql", "min", "max"],
    [1, "promql", "worse", "minEffect"],
    [1, "backendService"],
    [1, "webhook"],
    [1, "http"],
  ),
  "leader.check": ENDPOINT,
  stepDown: ENDPOINT,
  before: ENDPOINT,
  after: ENDPOINT,
  "freeze.*": forms([3, "duration"], [1, "end"]),
  "schedules.*": forms(
    [4, "duration", "size"],
    [1, "end", "size"],
    [4, "duration", "standby", "size"],
    [1, "end", "standby"],
    [1, "duration", "min"],
    [1, "duration", "max"],
  ),
  "rollout.start": forms([10, "template"], [4, "image"], [2, "metadata"], [1, "machineType"], [1, "image", "metadata"]),
  "stages.*": forms([4, "selector"], [1, "groups"]),
  "release.start": forms([6, "template"], [4, "image"], [2, "metadata"], [1, "machineType", "metadata"]),
  "schedule.override": forms([2, "size"], [1, "min"], [1, "wake"]),
};

function forms(...weighted: [weight: number, ...fields: string[]][]): { all: string[]; pick: Source<string[]> } {
  const choices = weighted.map(([weight, ...fields]): [number, string[]] => [weight, fields]);
  return { all: choices.flatMap(([, fields]) => fields), pick: ({ dice }) => dice.weighted(choices) };
}

const alwaysIfLarge =
  (usual: number): Source<number> =>
  (setting) =>
    isLarge(setting) ? 1 : usual;

/** The chance that a field which may be left out is there. The default is a quarter. */
export const CHANCES: Record<string, number | Source<number>> = {
  "spec.manager": ({ adopted }) => (adopted ? 0.8 : 1),
  "spec.template": 0.2,
  "template.image": 0.8,
  "template.metadata": 0.5,
  "manager.targetSize": 0.75,
  // A few hundred VMs, one at a time, would take longer than a run lasts.
  updatePolicy: alwaysIfLarge(0.55),
  maxSurge: alwaysIfLarge(0.25),
  "updatePolicy.maxUnavailable": alwaysIfLarge(0.25),
  disruption: alwaysIfLarge(0.5),
  "disruption.maxUnavailable": alwaysIfLarge(0.4),
  // A leader is a wave by itself, and every VM is asked about it in every pass.
  leader: (setting) => (isLarge(setting) ? 0 : 0.25),
  stepDown: 0.7,
  "updatePolicy.type": 0.75,
  "updatePolicy.mostDisruptiveAllowedAction": 0.1,
  instanceRedistributionType: 0.6,
  autoHealingPolicies: 0.85,
  "autoHealingPolicies.*.initialDelaySec": 1,
  statefulPolicy: 0.14,
  preservedState: 0.95,
  disks: 0.65,
  "preservedState.metadata": 0.7,
  externalIPs: 0.1,
  ipAddress: 0.9,
  autoDelete: 0.6,
  "instances.*.minimalAction": 0.5,
  "instances.*.mostDisruptiveAllowedAction": 0.06,
  onRemove: 0.6,
  targetStoppedSize: 0.15,
  targetSuspendedSize: 0.06,
  standbyPolicy: 0.2,
  "standbyPolicy.mode": 0.8,
  targetSizePolicy: 0.03,
  "targetSizePolicy.mode": 1,
  instanceFlexibilityPolicy: 0.1,
  instanceSelections: 1,
  properties: 1,
  "properties.metadata": 0.6,
  "properties.labels": 0.6,
  exposeHostTopology: 0.05,
  distributionPolicy: 0.4,
  targetShape: 0.8,
  defaultActionOnFailure: 0.4,
  "spec.autoscaler": 0.35,
  minNumReplicas: 0.8,
  "autoscalingPolicy.mode": 0.15,
  scalingSchedules: 0.08,
  "spec.instances": 0.3,
  "spec.rollout": 0.85,
  steps: 0.95,
  checks: 0.5,
  onFailure: 0.5,
  freeze: 0.25,
  dryRun: 0.1,
  timeZone: 0.15,
  except: 0.06,
  allDay: 0.06,
  "schedules.*.start": 0.98,
  "freeze.*.start": 0.98,
  disabled: 0.06,
  management: 0.35,
  drift: 0.7,
  initOnly: 0.2,
  "group.apply.allowDestroy": 0.35,
  allowDestroy: 0.7,
  orphan: 0.6,
  restore: 0.4,
  revert: 0.7,
  full: 0.3,
  sequence: 0.12,
  sequenceName: 0.06,
  resetSequence: 0.04,
  id: 0.4,
  soak: 0.5,
  maxParallel: 0.5,
  "stages.*.wake": 0.4,
  replace: 0.35,
};

/** How often a change falls on a field, beside the others. The default is 1. */
export const CHANGE_WEIGHTS: Record<string, number> = {
  "spec.manager": 0,
  "manager.instanceTemplate": 60,
  "spec.template": 3,
  "template.from": 10,
  "template.image": 40,
  "template.metadata.*": 8,
  "manager.targetSize": 12,
  allInstancesConfig: 14,
  "properties.metadata.*": 5,
  "properties.labels.*": 5,
  statefulPolicy: 4,
  "spec.instances": 6,
  "spec.instances.*": 6,
  "preservedState.metadata.*": 4,
  "spec.schedules": 16,
  "schedules.*": 4,
  freeze: 8,
  policies: 4,
  management: 4,
};

/** How often each command is sent. The default is 2. */
export const COMMAND_WEIGHTS: Record<string, number> = {
  "group.apply": 30,
  "rollout.start": 12,
  "rollout.promote": 3,
  "rollout.pause": 3,
  "rollout.resume": 1,
  "rollout.retry": 1,
  "instance.put": 3,
  "schedule.override": 6,
  "schedule.clear": 1,
  "group.resume": 1,
  "group.pause": 3,
  "pipeline.apply": 1,
  "pipeline.delete": 1,
  "release.start": 7,
};
