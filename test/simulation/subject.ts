import { groupKey } from "../../shared/manifest/group-id.ts";
import type { InstanceSpec, Manifest, RolloutSpec, ScheduleSpec, Spec } from "../../shared/manifest/types.ts";
import type { IntentCommand } from "../../shared/model/commands.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import type { Dice } from "./dice.ts";

export const PROJECT = "shop-prod";
export const FIRST_TEMPLATE = "good-0";
export const COLLEAGUES_TEMPLATE = "good-by-hand";

/** `sick` templates fail their health check. `buggy` ones pass it, and serve errors. */
export const isBad = (template: string): boolean => !template.startsWith("good-");

/** With the boot disk that the sandbox gives the first template, a template replaces no VM. */
export const FIRST_DISKS = [
  {
    boot: true,
    autoDelete: true,
    initializeParams: { sourceImage: `projects/sandbox-images/global/images/${FIRST_TEMPLATE}` },
  },
];

/** What stays the same about a group for a whole run. */
export interface Shape {
  name: string;
  location: string;
  regional: boolean;
  stateful: boolean;
  autoscaled: boolean;
  /** Refuses two versions, and so is rolled out in order. */
  balanced: boolean;
  /** Its templates share an image, and its VMs restart to take one. */
  inPlace: boolean;
  /** Stopped VMs that the group keeps for itself. */
  pool: number;
  /** Asks for a `maxSurge` in percent. */
  surgesByPercent: boolean;
  hooks: boolean;
  minReady: boolean;
  maxUnavailable: number;
  /** The VMs in the first step, which is as far as a bad template may get. */
  canary: number;
  rollout: RolloutSpec;
}

/** What the operator last wrote in the manifest. */
export interface Draft {
  template: string;
  size: number;
  port: number;
  schedules: ScheduleSpec[];
  freeze?: RolloutSpec["freeze"];
  /** Each named VM's `setting`, a number that no other change uses. */
  settings: Record<string, number>;
}

export interface SentCommand {
  command: IntentCommand & { id: string };
  at: number;
  /** For an apply, what it held. */
  draft?: Draft;
}

export const templateIn = ({ command, draft }: SentCommand): string | undefined =>
  command.type === "rollout.start" ? command.template : draft?.template;

/** A group under test, and all that has been asked of it. */
export class Subject {
  readonly shape: Shape;
  readonly key: string;
  readonly sent: SentCommand[] = [];
  /** In the order in which Drover accepted them, each with what its receipt said. */
  readonly accepted: (SentCommand & { answer: string })[] = [];
  /** When each VM last began to run. */
  readonly bootedAt = new Map<string, number>();
  /** Drover's record as last saved. It decides which incidents are tried, and never a verdict. */
  record: GroupRecord | undefined;
  draft: Draft;
  /** A VM of this group was made to fail, or a hook said no, so even a good release may be turned back. */
  hadIllHealth = false;
  /** The autoscaler's load, in VMs. */
  load = 0;

  /** The last release mishandles updates in place, standby pools and percentages, so its seeds have none. */
  constructor(dice: Dice, name: string, onlyToday: boolean) {
    const shape = drawShape(dice, name);
    this.shape = onlyToday
      ? { ...shape, surgesByPercent: !shape.stateful && shape.maxUnavailable > 1 }
      : { ...shape, inPlace: false, pool: 0, surgesByPercent: false };
    this.key = groupKey({ project: PROJECT, location: this.shape.location, name });
    const size = dice.between(3, this.shape.stateful ? 4 : 6);
    const names = this.shape.stateful ? Array.from({ length: size }, (_, index) => `${name}-${index}`) : [];
    const settings = Object.fromEntries(names.map((vm) => [vm, 0]));
    this.draft = { template: FIRST_TEMPLATE, size, port: 8000, schedules: [], settings };
  }

  hasAccepted(type: IntentCommand["type"]): boolean {
    return this.accepted.some(({ command }) => command.type === type);
  }

  manifest(draft: Draft = this.draft): Manifest {
    const { name, location, stateful, autoscaled, balanced, hooks, minReady, maxUnavailable, rollout } = this.shape;
    const spec: Spec = {
      manager: {
        instanceTemplate: draft.template,
        targetSize: stateful || autoscaled ? undefined : draft.size,
        namedPorts: [{ name: "http", port: draft.port }],
        autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 180 }],
        // No group here reaches ten VMs, so Drover must keep a count in its place.
        ...(this.shape.surgesByPercent && { updatePolicy: { maxSurge: { percent: 20 } } }),
        ...(balanced && {
          distributionPolicy: { targetShape: "BALANCED" },
          updatePolicy: { instanceRedistributionType: "NONE" },
        }),
      },
      rollout: { ...rollout, freeze: draft.freeze },
      disruption: {
        maxUnavailable,
        minReady: minReady ? "1m" : undefined,
        before: hooks ? { webhook: "https://ops.example.com/drain", timeout: "10m" } : undefined,
        after: hooks ? { webhook: "https://ops.example.com/caught-up", timeout: "10m" } : undefined,
      },
      schedules: draft.schedules.length > 0 ? draft.schedules : undefined,
    };
    if (this.shape.inPlace) {
      const updatePolicy = { ...spec.manager?.updatePolicy, minimalAction: "RESTART" as const };
      spec.manager = { ...spec.manager, updatePolicy };
    }
    if (this.shape.pool > 0) {
      spec.manager = { ...spec.manager, targetStoppedSize: this.shape.pool, standbyPolicy: { initialDelaySec: 300 } };
    }
    if (autoscaled) spec.autoscaler = { autoscalingPolicy: { minNumReplicas: draft.size, maxNumReplicas: 8 } };
    if (stateful) {
      const instances = Object.entries(draft.settings).map(([vm, setting]) => [vm, this.instance(vm, setting)]);
      spec.instances = Object.fromEntries(instances);
    }
    return { apiVersion: "drover/v1", kind: "Group", metadata: { name, project: PROJECT, location }, spec };
  }

  /** Its disk and address die with the VM, so that a wrong delete loses them. */
  instance(vm: string, setting: number): InstanceSpec {
    const autoDelete = "ON_PERMANENT_INSTANCE_DELETION";
    const disk = this.shape.regional ? `regions/us-central1/disks/${vm}-data` : `${vm}-data`;
    return {
      minimalAction: vm.endsWith("-1") ? "NONE" : "RESTART",
      onRemove: "deleteInstance",
      preservedState: {
        metadata: { setting: String(setting) },
        disks: { data: { source: disk, mode: "READ_WRITE", autoDelete } },
        internalIPs: { nic0: { ipAddress: { address: `${vm}-ip` }, autoDelete } },
      },
    };
  }
}

function drawShape(dice: Dice, name: string): Omit<Shape, "surgesByPercent"> {
  const stateful = dice.chance(0.5);
  const regional = dice.chance(0.5);
  const canary = dice.pick([1, 1, 2]);
  const middle = dice.pick([[], [{ approve: true as const }], [{ canary: "75%" }, { bake: "1m" }]]);
  const promql = 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})';
  return {
    name,
    location: regional ? "us-central1" : "us-central1-a",
    regional,
    stateful,
    autoscaled: !stateful && dice.chance(0.35),
    balanced: !stateful && regional && dice.chance(0.25),
    inPlace: dice.chance(0.3),
    pool: !stateful && !regional ? dice.pick([0, 0, 1, 2]) : 0,
    hooks: dice.chance(stateful ? 0.4 : 0.15),
    minReady: dice.chance(stateful ? 0.4 : 0.1),
    maxUnavailable: dice.pick([1, 1, 1, 2]),
    canary,
    rollout: {
      steps: [{ canary }, { bake: "2m" }, ...middle],
      checks: dice.chance(0.5) ? [{ name: "errors", promql, max: 0.01 }] : undefined,
      onFailure: dice.pick(["rollback", "rollback", "pause"] as const),
      deadline: "15m",
    },
  };
}
